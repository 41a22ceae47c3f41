"""Gnocchi's filled answers against the control group's true readings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from datetime import datetime
from itertools import pairwise
from statistics import median
from time import sleep
from typing import Any

from gnocchiclient import exceptions

from analytics.rollout._doctor.add_on import heartbeat_resources
from analytics.rollout._doctor.archives import decode_archive_policy
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR, as_timestamp
from gnocchi_tiered import (
    BYTES_AT_REST,
    CONTROL_METRIC,
    RAW_MEASURES,
    SENT_METRIC,
    STORED_POINTS,
    TOLERANCE_METRIC,
    UNBROKEN_RUNS,
)

Series = Mapping[float, float]

# An API worker keeps the ticks that it has read for a second.
_SECONDS_TO_SETTLE = 2


@dataclass(frozen=True)
class Verification:
    """Counts over the control group. `worst` is the largest error, as a share of its tolerance."""

    series: int = 0
    readings: int = 0
    missing: int = 0
    wrong: int = 0
    samples_sent: float = 0
    points_stored: int = 0
    stock_points: int = 0
    bytes_stored: float = 0
    stock_bytes: float = 0
    worst: float = 0

    @property
    def faults(self) -> int:
        return self.missing + self.wrong

    def __add__(self, other: "Verification") -> "Verification":
        sums: list[Any] = [a + b for a, b in zip(astuple(self), astuple(other), strict=True)]
        return Verification(*sums[:-1], worst=max(self.worst, other.worst))  # type: ignore[misc]


def _control_series(gnocchi: Any) -> list[tuple[str, Mapping[str, str]]]:
    """Each series of the control group as METER@RESOURCE, with its heartbeat's metrics."""
    return [
        (name.removeprefix(CONTROL_METRIC), resource["metrics"])
        for resource in heartbeat_resources(gnocchi)
        for name in resource["metrics"]
        if name.startswith(CONTROL_METRIC)
    ]


def verify(gnocchi: Any, start: int, stop: int) -> dict[str, Verification]:
    """By meter. A series with no true reading in the range, or no longer there, is left out."""

    def check(name: str, metrics: Mapping[str, str]) -> Verification | None:
        try:
            return _verify_series(gnocchi, name, metrics, start, stop)
        except exceptions.NotFound:
            return None

    first_round = [(each, check(*each)) for each in _control_series(gnocchi)]
    # A tick that is just being stored looks like a missing one, so faults are checked again.
    if any(result and result.faults for _, result in first_round):
        sleep(_SECONDS_TO_SETTLE)
    results: dict[str, Verification] = defaultdict(Verification)
    for (name, metrics), first in first_round:
        if result := check(name, metrics) if first and first.faults else first:
            results[name.partition("@")[0]] += result
    if not results:
        raise TieredError(
            "Gnocchi has no control group for that time",
            "Run 'tierctl doctor'. On a small cloud, raise [tiered] control_share on the agents",
        )
    return dict(sorted(results.items()))


def _verify_series(
    gnocchi: Any, name: str, metrics: Mapping[str, str], start: int, stop: int
) -> Verification | None:
    meter, _, resource = name.partition("@")
    control = metrics[CONTROL_METRIC + name]
    policy = gnocchi.metric.get(control)["archive_policy"]
    if "mean" not in policy["aggregation_methods"]:
        raise TieredError(f"the archive policy of {meter} keeps no mean", "Use one that does")
    granularity = decode_archive_policy(policy).granularities[0]

    def read(metric: str | None, since: float, part: str = "", until: float = stop) -> Series:
        query = {"start": as_timestamp(int(since)) + part, "stop": as_timestamp(until)}
        path, query["granularity"] = f"v1/metric/{metric}/measures", str(granularity)
        points = gnocchi.api.get(path, params=query).json() if metric else []
        return {datetime.fromisoformat(time).timestamp(): value for time, _, value in points}

    # Measure by measure, since a bucket may also hold another host's, or one of a lost tick.
    truth = read(control, start, RAW_MEASURES)
    if not truth:
        return None
    # Only while this host watched the series.
    first, until = min(truth), max(truth) + 1
    real = gnocchi.metric.get(meter, resource_id=resource)["id"]
    answers = read(real, first, RAW_MEASURES, until)
    buckets = read(real, first, until=until)
    is_counter = any(length < 0 for length in read(real, first, UNBROKEN_RUNS, until).values())
    tolerances = read(metrics.get(TOLERANCE_METRIC + name), first - 2 * HOUR - granularity)
    errors = list(_errors(truth, answers, tolerances, is_counter))
    stock_buckets = read(control, first, until=until)
    return Verification(
        series=1,
        readings=len(truth),
        missing=max(len(truth.keys() - answers), len(stock_buckets.keys() - buckets)),
        wrong=sum(error > 1 for error in errors),
        samples_sent=sum(read(metrics.get(SENT_METRIC + name), first).values()),
        points_stored=len(read(real, first, STORED_POINTS, until)),
        stock_points=len(stock_buckets),
        bytes_stored=sum(read(real, first, BYTES_AT_REST, until).values()),
        stock_bytes=sum(read(control, first, BYTES_AT_REST, until).values()),
        worst=max(errors, default=0),
    )


def _errors(
    truth: Series, answers: Series, tolerances: Series, is_counter: bool
) -> Iterator[float]:
    """Each reading's error as a share of its tolerance. A counter is judged by its rate."""
    offsets = [(time, answers[time] - value) for time, value in truth.items() if time in answers]
    if is_counter:
        # As the watch does, take no tick for shorter than the interval, however late the last ran.
        interval = median([b - a for a, b in pairwise(truth)] or [1])
        # Filled points are rounded to whole numbers, which may move a rise by one.
        offsets = [
            (t, max(0, abs(b - a) - 1) / max(interval, t - s))
            for (s, a), (t, b) in pairwise(offsets)
        ]
    times = sorted(tolerances)
    for time, offset in offsets:
        tolerance = tolerances[times[max(0, bisect_right(times, time) - 1)]] if times else 0
        yield abs(offset) / tolerance if tolerance else float("inf") if offset else 0
