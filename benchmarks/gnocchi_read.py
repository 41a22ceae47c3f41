"""Time reading history from a real Gnocchi, against a loop over gnocchiclient's `get_measures`.

It starts the live tests' Gnocchi, so run it from the top of the repository with their Python:

    python -m benchmarks.gnocchi_read

The two readers take turns, list the resources themselves, and must return the same points.
"""

import argparse
import contextlib
import os
import platform
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from analytics.history.sources import HistorySource
from ceilometer_tiered.core.times import DAY, format_time
from tests.live.stack.ports import LOOPBACK
from tests.live.stack.servers import Servers

STEP = 300
# The meters that are polled and stored for an instance with one disk and one interface. Sizes,
# states and counts of faults are constant here. The rest change at every point, the costliest case.
CONSTANT = (
    *("vcpus", "power.state", "memory.available", "memory.swap.in", "memory.swap.out"),
    *("disk.root.size", "disk.ephemeral.size", "disk.device.capacity"),
    *(f"network.{way}.packets.{x}" for way in ("incoming", "outgoing") for x in ("drop", "error")),
)
CHANGING = (
    *("cpu", "memory.usage", "memory.resident", "disk.device.allocation", "disk.device.usage"),
    *(
        f"disk.device.{way}.{x}"
        for way in ("read", "write")
        for x in ("bytes", "requests", "latency")
    ),
    *(f"network.{way}.{x}" for way in ("incoming", "outgoing") for x in ("bytes", "packets")),
)


def fill(gnocchi: Any, instances: int, times: range) -> None:
    policy = gnocchi.archive_policy(STEP)
    stamps = [format_time(each) for each in times]
    random = np.random.default_rng(0)
    for number in range(instances):
        metrics = {meter: {"archive_policy_name": policy} for meter in CONSTANT + CHANGING}
        resource = {"id": str(uuid.UUID(int=number + 1)), "metrics": metrics}
        for meter, metric in gnocchi.client.resource.create("generic", resource)["metrics"].items():
            values = random.normal(800, 50 * (meter in CHANGING), len(times)).tolist()
            measures = [{"timestamp": t, "value": v} for t, v in zip(stamps, values, strict=True)]
            gnocchi.client.metric.add_measures(metric, measures)
            # This waits until the measures are processed, so that no reader competes with that.
            gnocchi.client.metric.get_measures(metric, start=stamps[-1], refresh=True)


def loop(client: Any, meters: Sequence[str], start: int) -> dict[tuple[str, str], list[Any]]:
    return {
        (resource["original_resource_id"], meter): client.metric.get_measures(
            metric, start=format_time(start), granularity=STEP, aggregation="mean"
        )
        for resource in client.resource.list()
        for meter, metric in resource["metrics"].items()
        if meter in meters
    }


def timed(read: Callable[[], Any], seconds: list[float]) -> Any:
    started = time.perf_counter()
    result = read()
    seconds.append(time.perf_counter() - started)
    return result


def compare(servers: Any, meters: Sequence[str], times: range, rounds: int, cache: Path) -> None:
    gnocchi, session = servers.gnocchi, servers.keystone.session
    plain = HistorySource(["gnocchi:"], session=lambda: session, meters=meters)
    cached = HistorySource(["gnocchi:"], session=lambda: session, meters=meters, cache=cache)
    cached.read(times.start, None)
    seconds: dict[str, list[float]] = {"get_measures loop": [], "no cache": [], "warm cache": []}
    for _ in range(rounds):
        expected = timed(
            lambda: loop(gnocchi.client, meters, times.start), seconds["get_measures loop"]
        )
        points = {key: [(t.timestamp(), v) for t, _, v in rows] for key, rows in expected.items()}
        if {len(rows) for rows in points.values()} != {len(times)}:
            raise SystemExit("Gnocchi does not have every point that was sent")
        del expected
        for name, source in (("no cache", plain), ("warm cache", cached)):
            history = timed(lambda source=source: source.read(times.start, None), seconds[name])
            if points != {s.key: list(zip(s.times, s.values, strict=True)) for s in history}:
                raise SystemExit(f"with {name}, the points differ from get_measures'")
    print(f"{len(points)} metrics of {len(times)} points, median of {rounds} rounds")
    slowest = statistics.median(seconds["get_measures loop"])
    for name, each in seconds.items():
        middle = statistics.median(each)
        spread = f"({min(each):.2f} to {max(each):.2f})"
        print(f"{name:18} {middle:6.2f} s {spread:18} {slowest / middle:5.1f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--instances", type=int, default=2, help="each has 27 metrics")
    parser.add_argument("--days", type=int, default=28)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="of Gnocchi's API")
    args = parser.parse_args()
    os.environ["no_proxy"] = LOOPBACK
    end = int(time.time()) // STEP * STEP
    times = range(end - args.days * DAY, end, STEP)
    with contextlib.closing(Servers()) as servers, tempfile.TemporaryDirectory() as cache:
        servers.gnocchi.workers = args.workers
        gnocchi = servers.wait_for("gnocchi")
        fill(gnocchi, args.instances, times)
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
        for title, meters in (("Every meter", CONSTANT + CHANGING), ("Changing only", CHANGING)):
            print(f"\n{title}: ", end="")
            compare(servers, meters, times, args.rounds, Path(cache))


if __name__ == "__main__":
    main()
