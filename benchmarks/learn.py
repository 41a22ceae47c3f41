#!/usr/bin/env python3
"""Time `tierctl learn` on a large fleet, against the libraries that it could have been built from.

The fleet is made of shifted and scaled copies of a history, or of the demo's synthetic fleet, in
a temporary folder. Run this with the Python of the environment that has tierctl.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
import uuid
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ruptures
from scipy.special import ndtri
from skimage.metrics import structural_similarity

from analytics.common.arrays import Floats
from analytics.common.parallel import in_threads
from analytics.history.grid import regularise
from analytics.history.series import History, between, span
from analytics.history.shards import as_shards
from analytics.history.sources import read_history
from analytics.learning.change_points import Fpop
from analytics.learning.presets import Settings, load_preset
from analytics.learning.tolerances import find_tolerances
from analytics.report.demo import generate_fleet
from benchmarks.replay import MEMORY_UNIT, TIERCTL, describe_machine
from ceilometer_tiered.core import Kind, SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, WEEK

SERIES_A_FILE = 500
ROWS_A_GROUP = 1 << 20
# A child starts with its parent's peak memory as its own, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    peak_bytes: int


@dataclass(frozen=True)
class Signal:
    """A series' levels in tolerances, without its gaps."""

    levels: Floats
    step: int


def copies(seed: History) -> Iterator[tuple[int, int]]:
    """Without end: the number of a copy, and of a series in it."""
    return ((copy, index) for copy in count() for index in range(len(seed)))


def copy_of(seed: History, copy: int, index: int) -> tuple[SeriesKey, Floats]:
    """Each copy is scaled, and its steps are moved round in time. Siblings stay siblings."""
    series, random = seed[index], np.random.default_rng(copy)
    shift, scale = int(random.integers(len(series.values))), random.uniform(0.7, 1.3)
    values = series.values * scale
    if series.kind is Kind.CUMULATIVE:
        values = np.round(np.cumsum(np.roll(np.diff(values, prepend=values[0]).clip(0), shift)))
    else:
        values = np.roll(values, shift)
    resource, meter = series.key
    owner = owner_of(resource)
    renamed = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{copy} {owner}"))
    return SeriesKey(resource.replace(owner, renamed), meter), values


def write_fleet(seed: History, size: int, by_time: bool, folder: Path) -> int:
    """Write `size` series, a file for each few hundred or for each few hours. Gives the rows."""
    members = list(islice(copies(seed), size))
    parts = [members[at : at + SERIES_A_FILE] for at in range(0, size, SERIES_A_FILE)]

    def write(number: int) -> int:
        table = table_of(seed, parts[number])
        if by_time:
            table = table.sort_by("timestamp")
        path = folder / f"series-{number:05}.parquet"
        rows = len(table) // len(parts) + 1 if by_time else ROWS_A_GROUP
        pq.write_table(table, path, rows, use_dictionary=["resource_id", "meter", "type"])
        return len(table)

    folder.mkdir()
    rows = sum(in_threads(write, range(len(parts)), "writing the fleet"))
    if by_time:
        transpose(folder)
    return rows


def table_of(seed: History, members: list[tuple[int, int]]) -> pa.Table:
    keys, values = zip(*(copy_of(seed, *member) for member in members), strict=True)
    originals = [seed[index] for _, index in members]
    rows = np.repeat(np.arange(len(keys)), [len(each) for each in values])

    def repeated(labels: list[str]) -> pa.Array:
        return pa.array(labels).dictionary_encode().take(rows)

    times = np.concatenate([series.times for series in originals])
    return pa.table(
        {
            "timestamp": pa.array(times, pa.timestamp("s", "UTC")),
            "resource_id": repeated([key.resource_id for key in keys]),
            "meter": repeated([key.meter for key in keys]),
            "value": np.concatenate(values),
            "type": repeated([str(series.kind) for series in originals]),
        }
    )


def transpose(folder: Path) -> None:
    """From files of a few series, each with a row group for each time, to a file for each time."""
    paths = sorted(folder.iterdir())
    files = [pq.ParquetFile(path) for path in paths]
    for group in range(max(file.num_row_groups for file in files)):
        slices = [file.read_row_group(group) for file in files if group < file.num_row_groups]
        table = pa.concat_tables(slices).unify_dictionaries().combine_chunks().sort_by("timestamp")
        pq.write_table(table, folder / f"time-{group:05}.parquet", ROWS_A_GROUP)
    for path in paths:
        path.unlink()


def run_learn(folder: Path, options: list[str]) -> Run:
    plan = folder.with_suffix(".json")
    command = [str(TIERCTL), "learn", str(folder), "--correlate", "--expires", "never", *options]
    command += ["-o", str(plan), "--scratch", str(folder.parent), "--quiet"]
    done = subprocess.run([sys.executable, "-c", MEASURE, *command], stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"failed: {shlex.join(command)}")
    wall, cpu, peak = map(float, done.stdout.split())
    return Run(wall, cpu, int(peak) * MEMORY_UNIT)


def draw_signals(seed: History, settings: Settings, size: int) -> list[Signal]:
    steps = as_shards(seed).steps
    levels = [regularise(series, steps[series.key.meter]).levels() for series in seed]
    tolerances = find_tolerances([s.key.meter for s in seed], levels, settings.tolerances)
    signals: list[Signal] = []
    for index in np.random.default_rng(0).permutation(len(seed)).tolist():
        known, step = levels[index][~np.isnan(levels[index])], steps[seed[index].key.meter]
        if len(known) * step >= WEEK and len(signals) < size:
            signals.append(Signal((known - np.median(known)) / (tolerances[index] or 1), step))
    if not signals:
        raise SystemExit("no series has a week of history")
    return signals


def kernel_starts(levels: Floats, penalty: float) -> list[int]:
    return list(ruptures.KernelCPD("linear", min_size=1).fit(levels).predict(pen=penalty)[:-1])


def total_cost(levels: Floats, starts: list[int], penalty: float) -> float:
    errors = sum(float(part.var() * len(part)) for part in np.split(levels, starts))
    return errors + penalty * len(starts)


def compare_change_points(signals: list[Signal], penalty: float) -> None:
    # Learning makes no search of a constant series, and timing one would flatter it.
    searched = [signal.levels for signal in signals if np.ptp(signal.levels)]
    Fpop().fit_predict(searched[0], penalty)
    started = time.process_time()
    ours = [Fpop().fit_predict(levels, penalty)[:-1] for levels in searched]
    between_them = time.process_time()
    theirs = [kernel_starts(levels, penalty) for levels in searched]
    own, rival = between_them - started, time.process_time() - between_them
    excess = max(
        total_cost(levels, one, penalty) - total_cost(levels, other, penalty)
        for levels, one, other in zip(searched, ours, theirs, strict=True)
    )
    if excess > 1e-6:
        raise SystemExit(f"the change points cost {excess:g} more than KernelCPD's")
    print(
        f"change points, on {len(searched)} series that are not constant, in CPU time a series:\n"
        f"  ours {1000 * own / len(searched):.2f} ms, KernelCPD {1000 * rival / len(searched):.1f} "
        f"ms: {rival / own:.0f} times as fast, and never at a higher cost"
    )


def time_plain_loop(signals: list[Signal], settings: Settings) -> float:
    """CPU seconds a series to find change points, encode, and compare each week with each centre.

    It reads nothing, is given its centres, and makes no tiers, so it does less than `learn`.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from tslearn.piecewise import SymbolicAggregateApproximation

    shape, top = (7, DAY // settings.slot), settings.alphabet - 1
    centres = np.random.default_rng(0).uniform(0, top, (settings.most_tiers, *shape))
    sax = SymbolicAggregateApproximation(shape[0] * shape[1], settings.alphabet, scale=False)

    def study(signal: Signal) -> None:
        levels, ticks = signal.levels, WEEK // signal.step
        starts = kernel_starts(levels, settings.change_points.penalty)
        means = [levels[first:last].mean() for first, last in pairwise([0, *starts, len(levels)])]
        activity = np.zeros(len(levels))
        activity[starts] = np.abs(np.diff(means))
        weeks = activity[: len(levels) // ticks * ticks].reshape(-1, ticks, 1)
        for week in sax.fit_transform(ndtri(np.clip(weeks, 1e-9, 1 - 1e-9))):
            image = week.reshape(shape).astype(float)
            for centre in centres:
                structural_similarity(image, centre, win_size=3, data_range=top)

    study(signals[0])
    started = time.process_time()
    for signal in signals:
        study(signal)
    return (time.process_time() - started) / len(signals)


def seed_from(paths: list[Path], weeks: int) -> History:
    if not paths:
        return generate_fleet(weeks)
    history = read_history(paths)
    return between(history, None, span(history)[0] + weeks * WEEK)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", nargs="*", type=Path, metavar="HISTORY", help="files or folders")
    parser.add_argument(
        "--series",
        type=int,
        nargs="+",
        default=[1500, 15_000],
        metavar="N",
        help="the fleets' sizes (default: 1500 15000)",
    )
    parser.add_argument("--weeks", type=int, default=4, help="of the history (default: 4)")
    parser.add_argument(
        "--sample", type=int, default=100, help="series to time the libraries on (default: 100)"
    )
    parser.add_argument("--by-time", action="store_true", help="order rows by time, not by series")
    parser.add_argument("--scratch", type=Path, metavar="FOLDER", help="default: TMPDIR")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="passed to tierctl learn")
    args = parser.parse_args()
    if min(*args.series, args.weeks, args.sample) < 1:
        parser.error("--series, --weeks and --sample must be 1 or more")
    return args


def main() -> None:
    args, settings = parse_arguments(), load_preset()
    print(describe_machine())
    seed = seed_from(args.history, args.weeks)
    signals = draw_signals(seed, settings, args.sample)
    compare_change_points(signals, settings.change_points.penalty)
    loop = time_plain_loop(signals, settings)
    print(f"plain loop, timed on {len(signals)} series: {1000 * loop:.1f} ms of CPU a series")

    options = ["--scheduler", args.scheduler] if args.scheduler else []
    runs: dict[int, Run] = {}
    for size in sorted(args.series):
        with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
            folder = Path(scratch, "fleet")
            rows = write_fleet(seed, size, args.by_time, folder)
            if not runs:
                run_learn(folder, options)  # It fills numba's cache.
            run = runs[size] = run_learn(folder, options)
        least, looped = min(runs), loop * size
        print(
            f"tierctl learn --correlate, {size:,} series, {rows:,} samples:\n"
            f"  wall time {run.wall:.1f} s, CPU {run.cpu:.1f} s, peak {run.peak_bytes >> 20} MiB\n"
            f"  the loop, scaled up from its sample, would take {looped:.0f} s: "
            f"{looped / run.wall:.1f} times the wall time, {looped / run.cpu:.1f} times the CPU",
            flush=True,
        )
        if size > least:
            growth = run.wall / runs[least].wall
            print(f"  {size / least:.3g} times the series in {growth:.1f} times the time")


if __name__ == "__main__":
    main()
