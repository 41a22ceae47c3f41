"""The whole data path beside stock's, with real daemons in one run. docs/gnocchi.md has the method.

    python -m benchmarks.pipeline bitbrains.parquet --split 2013-08-22T00:00:00Z

Run it from the top of the repository, with the live tests' Python and packages.
"""

import argparse
import contextlib
import json
import logging
import os
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from gnocchi import utils

from benchmarks.pipeline import history, reads
from benchmarks.pipeline.fleet import COUNTERS, as_sent, load_fleet, plan_aggregated
from benchmarks.pipeline.site import COSTS, Site
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, parse_time
from gnocchi_tiered import frames, series
from gnocchi_tiered.level import RECENT_POINTS
from gnocchi_tiered.log import READINGS_A_LOG
from tests.live.stack.ceph import Ceph
from tests.live.stack.ports import LOOPBACK
from tests.live.stack.servers import Servers

# Logs are half full when the measuring begins, and again when it ends.
HALF_A_LOG = READINGS_A_LOG // 2
BEGAN = time.monotonic()


def parse_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks.pipeline", description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--split", type=parse_time, required=True, help="when the run begins")
    parser.add_argument("--instances", type=int, default=125, help="default: %(default)s")
    parser.add_argument("--days", type=float, default=30, help="at rest; default: %(default)s")
    parser.add_argument("--no-add-on", action="store_true", help="batches into a stock Gnocchi")
    parser.add_argument("--storage", choices=("conservative", "aggregated"), default="conservative")
    parser.add_argument("--driver", choices=("file", "ceph"), default="file")
    parser.add_argument("--host-size", type=int, default=25, help="the measured host's instances")
    parser.add_argument("--ticks", type=int, default=8, help="measured, where there is no add-on")
    parser.add_argument("--rounds", type=int, default=5, help="of reading")
    parser.add_argument("--json", action="store_true")
    return parser.parse_args()


def say(what):
    print(f"{time.monotonic() - BEGAN:4.0f} s  {what}", file=sys.stderr, flush=True)


def schedule(site, fleet, ticks):
    """The ticks that warm a site up, and those that are measured."""
    warm, measured = (HALF_A_LOG, READINGS_A_LOG) if site.with_add_on else (2, ticks)
    end = len(fleet.seconds)
    return range(end - measured - warm, end - measured), range(end - measured, end)


def start(site, fleet):
    """With a tick that creates every resource and metric."""
    site.start()
    first = fleet.values[np.arange(len(fleet.keys)), (~np.isnan(fleet.values)).argmax(axis=1)]
    opening = replace(
        fleet, seconds=fleet.seconds[:1] - fleet.step, values=np.nan_to_num(first)[:, None]
    )
    site.deliver(opening.batch("opening", range(len(fleet.instances)), 0))
    site.settle()


def fill(site, fleet, host, first_live):
    """Load all that is not going to be sent."""
    metrics, times, live = site.metrics(), fleet.nanoseconds, fleet.rows_of(host)
    for row, key in enumerate(fleet.keys):
        end = first_live if row in live else len(times) - HALF_A_LOG * site.with_add_on
        # In use, metrics are at every stage of filling their recent chunk.
        recent = (row * 37) % RECENT_POINTS if site.with_add_on else 0
        for part in (slice(max(0, end - recent)), slice(max(0, end - recent), end)):
            measures = history.measures_of(times[part], fleet.values[row, part])
            history.load(site.driver, metrics[key], measures, fleet.step, key.meter in COUNTERS)
    for tick in range(-HALF_A_LOG, 0) if site.with_add_on else ():
        for number in range(host.stop, len(fleet.instances)):
            append(site, metrics, fleet, f"host-{number}", range(number, number + 1), tick)


def append(site, metrics, fleet, host, instances, tick):
    rows = [row for row in fleet.rows_of(instances) if not np.isnan(fleet.values[row, tick])]
    chosen = {metrics[fleet.keys[row]].id: metrics[fleet.keys[row]] for row in rows}
    kinds = (frames.CUMULATIVE * (fleet.keys[row].meter in COUNTERS) for row in rows)
    readings = frames.Frame(
        *(int(fleet.nanoseconds[tick]), 0, tick % len(fleet.seconds), fleet.step // 5, fleet.step),
        [each.bytes + bytes([kind]) for each, kind in zip(chosen, kinds, strict=True)],
        fleet.values[rows, tick].tolist(),
    )
    site.driver.logs.append(host, [readings], False, lambda ids: map(chosen.get, ids))


def costs_a_reading(site, fleet, host, ticks):
    warm, measured = schedule(site, fleet, ticks)
    readings = 0
    for tick in (*warm, *measured):
        if tick == measured[0]:
            site.settle()
            before, readings = site.costs(), 0
        site.deliver(batch := fleet.batch("compute-1", host, tick))
        readings += batch.readings()
        # The logs are full, and real ticks would be five minutes apart.
        if site.with_add_on and tick + 1 == warm[0] + READINGS_A_LOG:
            site.settle()
    site.settle()
    return dict(zip(COSTS, ((site.costs() - before) / readings).tolist(), strict=True))


def compare(stock, ours, fleet, get_plan):
    """Every point of every metric, through the drivers that the two APIs use."""
    answers, differences, errors = 0, 0, {}
    metrics = [site.metrics() for site in (stock, ours)]
    for key in fleet.keys:
        for aggregation in metrics[0][key].archive_policy.aggregations:
            expected, found = (
                site.driver.get_aggregated_measures({own[key]: [aggregation]})[own[key]][
                    aggregation
                ].ts
                for site, own in zip((stock, ours), metrics, strict=True)
            )
            shared, one, other = np.intersect1d(
                series.times(expected), series.times(found), return_indices=True
            )
            unmatched = len(expected) + len(found) - 2 * len(shared)
            wanted, given = expected["values"][one], found["values"][other]
            wrong = unmatched + int((wanted.view("i8") != given.view("i8")).sum())
            answers, differences = answers + len(shared) + unmatched, differences + wrong
            if wrong:
                error = np.inf if unmatched else np.abs(wanted - given).max()
                errors[key] = max(errors.get(key, 0), error)
    worst = 0.0
    for key, error in errors.items():
        # A counter's tolerance is of its rate.
        tolerance = get_plan().series[key].tolerance * (fleet.step if key.meter in COUNTERS else 1)
        worst = max(worst, float(error / tolerance))
    return {"answers": answers, "differences": differences, "worst_error": worst}


def run(args, servers, folder):
    servers.begin({"postgres", "rabbitmq"})
    trace = load_fleet(args.trace, args.instances)
    true = trace.during(args.split, args.split + args.days * DAY)
    host = range(min(args.host_size, len(true.instances)))
    if len(true.seconds) > args.ticks:
        # Stock is measured on few ticks, and one that most instances missed would mislead.
        true = true.ending_in_full_ticks(host, args.ticks)
    if len(true.seconds) <= max(READINGS_A_LOG + HALF_A_LOG, args.ticks + 2):
        raise TieredError("too few ticks follow the split", "Give an earlier one, or more --days")
    plans = []

    def get_plan():
        if not plans:
            plans.append(plan_aggregated(trace.during(0, args.split)))
        return plans[0]

    sent = as_sent(true, get_plan()) if args.storage == "aggregated" else true
    servers.wait_for("postgres")
    ceph = None
    if args.driver == "ceph":
        (folder / "ceph").mkdir()
        ceph = Ceph(servers.supervisor, folder / "ceph")
        ceph.start()
    stock = Site(servers, folder / "stock", ceph, takes_batches=False, with_add_on=False)
    ours = Site(servers, folder / "ours", ceph, takes_batches=True, with_add_on=not args.no_add_on)
    sides = ((stock, true), (ours, sent))

    say("starting")
    with ThreadPoolExecutor() as threads:
        list(threads.map(start, *zip(*sides, strict=True)))
    for site, fleet in sides:
        say(f"loading {len(true.keys):,} series into {site.gnocchi.name}")
        fill(site, fleet, host, schedule(site, fleet, args.ticks)[0][0])
    costs = []
    for (site, fleet), (other, _) in zip(sides, reversed(sides), strict=True):
        say(f"sending ticks to {site.gnocchi.name}")
        # Ceph counts the operations of both.
        with other.paused():
            costs.append(costs_a_reading(site, fleet, host, args.ticks))
    for each, (site, _) in zip(costs, sides, strict=True):
        each["cpu"] = each["agent"] + each["metricd"] + each["api"]
        each["bytes_at_rest"] = site.bytes_at_rest() / np.count_nonzero(~np.isnan(true.values))
    say("comparing answers")
    result = compare(stock, ours, true, get_plan)

    say("timing reads")
    spread, metrics = range(host.stop, len(true.instances)), ours.metrics()

    def refresh_logs():
        """A repeated batch changes no answer, but the API must fetch and parse the log again."""
        hosts = {"compute-1": host} | {f"host-{n}": range(n, n + 1) for n in spread}
        for name, instances in hosts.items() if ours.with_add_on else ():
            append(ours, metrics, sent, name, instances, -1)

    asked = [reads.queries(site, fleet, spread) for site, fleet in sides]
    timings, differing = reads.time_reads((stock, ours), asked, args.rounds, refresh_logs)
    if args.storage != "aggregated":
        result["differences"] += len(differing)
    for name in ("bus_bytes", "cpu", "storage_operations", "bytes_written", "bytes_at_rest"):
        result[name] = costs[1][name] / costs[0][name]
    result["reads"] = {name: t["seconds"][1] / t["seconds"][0] for name, t in timings.items()}
    return result | {"a_reading": {"stock": costs[0], "ours": costs[1]}, "read_timings": timings}


def show(result):
    print(f"{result['differences']:,} of {result['answers']:,} answers differ", end="")
    print(f", by {result['worst_error']:.2f} tolerances at most\n")
    print(f"{'For a reading':24}{'Stock':>12}{'Ours':>12}{'Share':>9}")
    stock, ours = result["a_reading"].values()
    for name in stock:
        is_cpu = name in ("agent", "metricd", "api", "cpu")
        label, scale = (f"{name}, ms", 1000) if is_cpu else (name, 1)
        row = (
            f"{stock[name] * scale:12.3f}{ours[name] * scale:12.3f}{ours[name] / stock[name]:9.1%}"
        )
        print(f"{label:24}{row}")
    print(f"\n{'A read, ms':24}{'Stock':>12}{'Ours':>12}{'Share':>9}{'Of CPU':>9}")
    for name, timing in result["read_timings"].items():
        (one, other), (used, spent) = timing.values()
        print(
            f"{name:24}{one * 1000:12.1f}{other * 1000:12.1f}{other / one:9.0%}{spent / used:9.0%}"
        )


def main():
    args = parse_arguments()
    logging.disable(logging.WARNING)
    # By default this would end the run with no teardown, and orphan the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["no_proxy"] = LOOPBACK
    # Only for this process, which loads and compares.
    utils.parallel_map.MAX_WORKERS = 1
    try:
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(Servers()) as servers:
            result = run(args, servers, Path(folder))
    except TieredError as error:
        sys.exit(str(error))
    if args.json:
        print(json.dumps(result))
    else:
        show(result)


if __name__ == "__main__":
    main()
