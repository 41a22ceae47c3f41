"""Each hour's aggregate of a series, as Gnocchi would give it to CloudKitty."""

import statistics
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

from analytics.profiling import HourlyRule
from analytics.usage.amounts import ONE, SECOND

Points = Sequence[tuple[int, int]]

_METHODS: dict[str, Callable[[list[int]], int | None]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "count": lambda values: len(values) * ONE,
    "mean": lambda values: round(Fraction(sum(values), len(values))),
    "median": lambda values: _percentile(values, 50),
    "std": lambda values: round(statistics.stdev(values)) if len(values) > 1 else None,
}


def hourly_aggregates(
    rule: HourlyRule, levels: Points, gains: Points | None, bounds: Sequence[int]
) -> dict[int, int]:
    """By the hour's place among the bounds. `gains` are a counter's, with its resets taken out."""
    method, points = rule.method.removeprefix("rate:"), levels
    if rule.method != method:
        points = gains if gains is not None else [(t, b - a) for (_, a), (t, b) in pairwise(levels)]
    elif rule.is_change and gains is not None:
        risen = list(accumulate((gain for _, gain in gains), initial=0))
        times = [time for time, _ in gains]
        points = [(time, risen[bisect_right(times, time)]) for time, _ in levels]
    # A change needs the hour before the first.
    starts = [2 * bounds[0] - bounds[1], *bounds]
    buckets: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for time, value in points:
        if starts[0] <= time < starts[-1]:
            hour = bisect_right(starts, time) - 1
            buckets[hour - 1][(time - starts[hour]) // (rule.granularity * SECOND)].append(value)
    found = {}
    for hour, each in buckets.items():
        if (aggregate := _aggregate(method, each[min(each)])) is not None:
            found[hour] = aggregate
    if rule.is_change:
        return {hour: found[hour] - found[hour - 1] for hour in found if hour - 1 in found}
    return {hour: aggregate for hour, aggregate in found.items() if hour >= 0}


def _aggregate(method: str, values: list[int]) -> int | None:
    if method in _METHODS:
        return _METHODS[method](values)
    return _percentile(values, int(method.removesuffix("pct")))


def _percentile(values: list[int], percent: int) -> int:
    """Gnocchi interpolates between ranks."""
    ordered = sorted(values)
    rank, part = divmod((len(values) - 1) * percent, 100)
    return ordered[rank] + ((ordered[rank + 1] - ordered[rank]) * part // 100 if part else 0)
