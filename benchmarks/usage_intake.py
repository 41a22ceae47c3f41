"""The CPU time in which the ledger takes samples in and folds them, beside another checkout's.

    python -m benchmarks.usage_intake [--beside CHECKOUT ITS_PYTHON]

The two run in turn on the same samples, each on SQLite in a process of its own. The least time of
each counts, since other work on the machine only ever adds to it. `benchmarks.usage` has the
rate on RabbitMQ and PostgreSQL.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from ceilometer.publisher.utils import meter_message_from_counter

from benchmarks.usage import PROFILES, poll
from tests.support.service.usage import configured

# A worker reads 200 messages at a time, of 50 samples each.
BATCH = 10_000
STAGES = ("take a backlog", "fold it", "take one more poll", "fold that")


def measure(resources: int, polls: int) -> list[float]:
    """The seconds of each stage, in the checkout that is the working folder."""
    rounds = [range(polls), range(polls, polls + 1)]
    made = [
        [meter_message_from_counter(s, "") for n in r for s in poll(resources, n)] for r in rounds
    ]
    # As off the bus, no two samples share an object.
    received = json.loads(json.dumps(made))
    # As in the worker.
    gc.freeze()
    gc.set_threshold(100_000)
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        books, _ = configured(Path(folder), PROFILES.partition("\n")[2])
        maintenance = books.maintenance
        for samples in received:
            began = time.process_time()
            for start in range(0, len(samples), BATCH):
                maintenance.intake().take([{"payload": samples[start : start + BATCH]}])
            taken = time.process_time()
            maintenance.fold()
            seconds += [taken - began, time.process_time() - taken]
        if (folded := sum(total["samples"] for total in books.totals())) != sum(map(len, received)):
            raise SystemExit(f"only {folded} samples are in the totals")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--resources", type=int, default=1000)
    parser.add_argument("--polls", type=int, default=12, help="of every series, in the backlog")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--beside", nargs=2, metavar=("CHECKOUT", "PYTHON"))
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.once:
        print(json.dumps(measure(args.resources, args.polls)))
        return
    sides = {"this": (Path.cwd(), sys.executable)} | ({"other": args.beside} if args.beside else {})
    sizes = ["--once", f"--resources={args.resources}", f"--polls={args.polls}"]
    runs = defaultdict(list)
    for _ in range(args.runs):
        for side, (checkout, python) in sides.items():
            own = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
            # With -P, this file's folder does not hide the checkout's modules.
            said = subprocess.check_output([python, "-P", __file__, *sizes], cwd=checkout, env=own)
            runs[side].append(json.loads(said.splitlines()[-1]))
    least = {side: list(map(min, zip(*each, strict=True))) for side, each in runs.items()}
    for place, stage in enumerate((*STAGES, "all")):
        times = [[*each, sum(each)][place] for each in least.values()]
        beside = f", beside {times[1]:.3f} s: {times[0] / times[1]:.0%}" if args.beside else ""
        print(f"{stage}: {times[0]:.3f} s{beside}")


if __name__ == "__main__":
    main()
