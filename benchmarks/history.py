"""Time `tierctl history show` on a large CSV file, beside another release's.

    python -m benchmarks.history [--series 1500] [--weeks 8] [--against OTHER/bin/tierctl]

The file is in the plain form and in order of time, as an export is. The programs take turns, and
must print the same series.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ceilometer_tiered.core.times import DAY

START, STEP = 1_704_067_200, 300
METERS = ("cpu_util", "memory.usage", "disk.read.rate", "disk.write.rate", "network.rate")


def write_csv(path: Path, series: int, weeks: int) -> None:
    random = np.random.default_rng(0)
    owners = pa.array(str(uuid.UUID(bytes=random.bytes(16))) for _ in range(series))
    ticks, numbers = np.divmod(np.arange(DAY // STEP * series), series)
    with path.open("wb") as file:
        file.write(b"timestamp,resource_id,meter,value\n")
        for day in range(7 * weeks):
            times = pa.array(np.arange(0, DAY, STEP) + START + day * DAY, pa.timestamp("s"))
            columns = [
                pc.strftime(times, "%Y-%m-%dT%H:%M:%SZ").take(ticks),
                owners.take(numbers // len(METERS)),
                pa.array(METERS).take(numbers % len(METERS)),
                random.lognormal(3, 1, len(numbers)).round(4),
            ]
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns, list("trmv")), file, options)


def show(program: Path, path: Path) -> tuple[dict[str, float], object]:
    began = time.perf_counter()
    command = [program, "history", "show", path, "-f", "json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{program} failed")
    cost = {
        "seconds": round(time.perf_counter() - began, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mib": usage.ru_maxrss >> 10,
    }
    return cost, json.loads(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--series", type=int, default=1500)
    parser.add_argument("--weeks", type=int, default=8)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--against", type=Path, metavar="TIERCTL")
    args = parser.parse_args()
    programs = {"ours": Path(sys.executable).with_name("tierctl"), "other": args.against}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "history.csv")
        # In a process of its own, since a child's peak memory starts from its parent's.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_csv, (path, args.series, args.weeks))
        print(json.dumps({"series": args.series, "csv_mib": path.stat().st_size >> 20}))
        for _ in range(args.runs):
            runs = {name: show(program, path) for name, program in programs.items() if program}
            if any(shown != runs["ours"][1] for _, shown in runs.values()):
                sys.exit("The two read different series")
            print(json.dumps({name: cost for name, (cost, _) in runs.items()}), flush=True)


if __name__ == "__main__":
    main()
