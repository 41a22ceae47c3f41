"""Time `tierctl report` on large exports, and measure its peak memory.

    python -m benchmarks.report [HISTORY] --sizes 150x8 1500x8 10000x4 [--form jsonl]

Each size is series x weeks. An export is made of shifted and scaled copies of a history, or of the
demo's fleet, with its rows in order of time, which is the harder order to read.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.history.sources import HistorySource
from analytics.learning.sample import by_owner
from analytics.report.demo import START, generate_fleet
from benchmarks.replay import MEMORY_UNIT, TIERCTL, describe_machine
from ceilometer_tiered.core.times import DAY, format_time

STEP = 300
TICKS_A_DAY = DAY // STEP
# The text round each of a row's timestamp, resource, meter and value.
FORMS = {
    "csv": ("", ",", ",", ",", "\n"),
    "jsonl": ('{"timestamp":"', '","resource_id":"', '","meter":"', '","value":', "}\n"),
}


def copies(owners, count):
    """Each series' resource, meter and values. The copies of one owner are shifted together."""
    random, made = np.random.default_rng(0), []
    for number in range(count):
        name = str(uuid.UUID(bytes=random.bytes(16)))
        shift, scale = TICKS_A_DAY * int(random.integers(7)), random.uniform(0.8, 1.25)
        siblings = {each.key.meter: each for each in owners[number % len(owners)]}
        made += [(name, meter, each.values, shift, scale) for meter, each in siblings.items()]
        if len(made) >= count:
            break
    return made[:count]


def write_export(locations, count, weeks, form, path):
    if locations:
        history = HistorySource(locations, session=None).read(None, None)
    else:
        history = generate_fleet(weeks=weeks + 1)
    resources, meters, values, shifts, scales = zip(*copies(by_owner(history), count), strict=True)
    series = np.tile(np.arange(count), TICKS_A_DAY)
    names = pa.array(resources).take(series), pa.array(meters).take(series)
    with path.open("wb") as file:
        file.write(b"timestamp,resource_id,meter,value\n" if form == "csv" else b"")
        for day in range(7 * weeks):
            ticks = np.arange(day * TICKS_A_DAY, (day + 1) * TICKS_A_DAY)
            cells = [v.take(ticks + by, mode="wrap") for v, by in zip(values, shifts, strict=True)]
            numbers = pa.array((np.array(cells).T * scales).round(2).ravel()).cast(pa.string())
            stamps = pa.array([format_time(START + STEP * tick) for tick in ticks.tolist()])
            columns = stamps.take(np.repeat(np.arange(TICKS_A_DAY), count)), *names, numbers, ""
            parts = [part for pair in zip(FORMS[form], columns, strict=True) for part in pair]
            lines = pc.binary_join_element_wise(*parts, "")
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def measure(export, folder):
    """Seconds by the wall clock and of CPU, and peak memory in bytes."""
    command = [TIERCTL, "-q", "report", export, "-o", folder / "report.html", "--scratch", folder]
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit("tierctl report failed")
    wall = time.perf_counter() - started
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MEMORY_UNIT


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("history", nargs="*", metavar="HISTORY")
    parser.add_argument("--sizes", nargs="+", default=["150x8", "1500x8"], metavar="SERIESxWEEKS")
    parser.add_argument("--form", choices=list(FORMS), default="csv")
    parser.add_argument("--scratch", type=Path, metavar="FOLDER", help="allow 120 bytes a sample")
    args = parser.parse_args()
    print(describe_machine())
    print("| Series x weeks | Export | Time | CPU | Peak memory |\n|---|---|---|---|---|")
    for size in args.sizes:
        count, weeks = map(int, size.split("x"))
        with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
            export = Path(folder, f"export.{args.form}")
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_export, args.history, count, weeks, args.form, export).result()
            wall, cpu, peak = measure(export, Path(folder))
            cells = f"{export.stat().st_size / 2**30:.1f} GiB | {wall:.0f} s | {cpu:.0f} s"
            print(f"| {count:,} x {weeks} | {cells} | {peak / 2**30:.2f} GiB |", flush=True)


if __name__ == "__main__":
    main()
