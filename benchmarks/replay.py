#!/usr/bin/env python3
"""Time `tierctl learn` and `tierctl replay` on a history, and print the replay's figures.

Each command runs once to warm the file cache and numba's, and is then timed as a whole process.
Run this with the Python of the environment that has tierctl.
"""

import argparse
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

TIERCTL = Path(sysconfig.get_path("scripts"), "tierctl")
# Linux counts peak memory in KiB, and macOS in bytes.
MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def run(arguments: list[str]) -> Run:
    started = time.perf_counter()
    with subprocess.Popen([TIERCTL, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        # Unlike getrusage, this gives the peak of the one child.
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: tierctl {shlex.join(arguments)}")
    seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return Run(seconds, cpu_seconds, usage.ru_maxrss * MEMORY_UNIT, output)


def measure(arguments: list[str], count: int) -> str:
    """Print the command's time and memory, and return its output."""
    print(f"tierctl {shlex.join(arguments)}", flush=True)
    run(arguments)
    runs = [run(arguments) for _ in range(count)]
    seconds = [each.seconds for each in runs]
    print(
        f"  wall time {statistics.median(seconds):.1f} s "
        f"(median of {count}, {min(seconds):.1f} to {max(seconds):.1f}), "
        f"CPU time {statistics.median(each.cpu_seconds for each in runs):.1f} s, "
        f"peak memory {max(each.peak_bytes for each in runs) >> 20} MiB"
    )
    return runs[-1].output


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = ("ceilometer-tiered", "numpy", "numba", "pyarrow")
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, load {os.getloadavg()[0]:.1f}\n"
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", nargs="+", metavar="HISTORY")
    parser.add_argument("--split", required=True, metavar="TIME")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each (default: 3)")
    for name in ("--budget", "--preset"):
        parser.add_argument(name, help="passed to both commands")
    for name in ("--sampling", "--storage", "--yardstick", "--default-interval"):
        parser.add_argument(name, help="passed to replay")
    parser.add_argument("--watch", action="store_true", help="passed to replay")
    parser.add_argument("--log", help="keep replay's log here; it is written either way")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be 1 or more")
    if not TIERCTL.exists():
        parser.error(f"{TIERCTL} is missing. Use the Python that has tierctl: .venv/bin/python")

    def given(*names: str) -> list[str]:
        values = {name: getattr(args, name.replace("-", "_")) for name in names}
        return [f"--{name}={value}" for name, value in values.items() if value]

    print(describe_machine())
    common = [*args.history, *given("budget", "preset"), "--quiet"]
    with tempfile.TemporaryDirectory() as scratch:
        measure(["learn", *common, "--until", args.split, "-o", f"{scratch}/plan.json"], args.runs)
        options = [*given("split", "sampling", "storage", "yardstick", "default-interval")]
        options += ["-f", "json", *["--watch"] * args.watch]
        log = args.log or f"{scratch}/log.parquet"
        figures = json.loads(measure(["replay", *common, *options, "--log", log], args.runs))
    for name, value in figures.items():
        print(f"  {name:<20} {round(value, 6)}")


if __name__ == "__main__":
    main()
