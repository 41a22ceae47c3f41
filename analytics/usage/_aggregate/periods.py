"""From a series' readings to its rows. Only the set of readings matters, never how they came."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from analytics.usage._aggregate.calculations import find_calculation
from analytics.usage._aggregate.handover import completed, from_one_host, rises
from analytics.usage._aggregate.readings import ChargeMethod, Reading, ReadingLabels, RowLabels
from analytics.usage._aggregate.steps import Step, hold
from analytics.usage._exact import SECOND, amount_of
from analytics.usage.calculation import Calculation, Foldable, Part, Subtotal
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import WEEK

# The longest silence that the ledger bridges. It must keep samples this long to do so.
REACH = 2 * WEEK * SECOND

Finder = Callable[[str], Calculation]


class UsageAggregate(NamedTuple):
    """One row's figures. With no amount, its quantity is unknown."""

    samples: int = 0
    covered: int = 0
    amount: int | None = None
    weight: int = 0

    def finished(self, calculation: Calculation) -> int | None:
        if self.amount is None:
            return None
        return calculation.finish(Subtotal(self.amount, self.weight))


def methods_of(readings: Iterable[Reading]) -> set[ChargeMethod]:
    return {method for labels in {r.labels for r in readings} for method in labels.methods}


def is_foldable(method: ChargeMethod) -> bool:
    return isinstance(find_calculation(method.calculation), Foldable)


def merged(aggregates: Iterable[UsageAggregate], calculation: Calculation) -> UsageAggregate:
    """Several rows as one. Of those that cannot merge the highest counts, an upper bound."""
    merge = calculation.merge if isinstance(calculation, Foldable) else max
    samples = covered = 0
    total: Subtotal | None = None
    for aggregate in aggregates:
        samples, covered = samples + aggregate.samples, covered + aggregate.covered
        if aggregate.amount is not None:
            subtotal = Subtotal(aggregate.amount, aggregate.weight)
            total = subtotal if total is None else merge(total, subtotal)
    return UsageAggregate(samples, covered, *(total or ()))


def aggregate_periods(
    series: SeriesKey,
    readings: Sequence[Reading],
    method: ChargeMethod,
    bounds: Sequence[int],
    find: Finder = find_calculation,
    reach: float = REACH,
) -> dict[tuple[RowLabels, int], UsageAggregate]:
    """The rows between these bounds, by their start in seconds. The readings are `distinct`."""
    calculation = find(method.calculation)
    readings = completed(readings)
    steps: Iterator[Step]
    if calculation.of_counter:
        steps = rises(readings, reach)
    else:
        readings = from_one_host(readings)
        steps = (s for a, b in pairwise(readings) if b.time - a.time <= reach for s in hold(a, b))
    parts = _Parts(series, method, bounds)
    parts.add_samples(readings)
    parts.add_steps(steps)
    return {
        (line, bounds[index]): UsageAggregate(
            len(part.samples), part.covered, *(calculation.measure(part) or ())
        )
        for (line, index), part in parts.found.items()
    }


class _Parts:
    def __init__(self, series: SeriesKey, method: ChargeMethod, bounds: Sequence[int]) -> None:
        self.found: dict[tuple[RowLabels, int], Part] = {}
        self._series = series
        self._method = method
        self._bounds = [bound * SECOND for bound in bounds]
        self._latest: tuple[ReadingLabels, Part] | None = None

    def add_samples(self, readings: Iterable[Reading]) -> None:
        first, last = self._bounds[0], self._bounds[-1]
        for time, value, labels, _ in readings:
            if first <= time < last and self._method in labels.methods:
                self._at(time, labels).samples.append((time, amount_of(value)))

    def add_steps(self, steps: Iterable[Step]) -> None:
        first, last = self._bounds[0], self._bounds[-1]
        for step in steps:
            if self._method not in step.labels.methods or (step.total is None and not step.covered):
                continue
            start = step.start if step.start > first else first
            stop = step.end if step.end < last else last
            while start < stop:
                part = self._at(start, step.labels)
                end = stop if stop < part.end else part.end
                part.accrued += step.between(start, end)
                part.known += end - start
                part.covered += end - start if step.covered else 0
                start = end

    def _at(self, time: int, labels: ReadingLabels) -> Part:
        if self._latest and self._latest[0] is labels:
            part = self._latest[1]
            if part.start <= time < part.end:
                return part
        index = bisect_right(self._bounds, time) - 1
        key = labels.line(self._method), index
        if key not in self.found:
            self.found[key] = Part(self._series, self._bounds[index], self._bounds[index + 1])
        self._latest = labels, self.found[key]
        return self.found[key]
