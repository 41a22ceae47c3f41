"""From a series' readings to its rows. Only the set of readings matters, never how they came."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from analytics.profiling import UNSUPPORTED
from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.calculation import Calculation, Foldable, Part, Subtotal
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.marks import Mark
from analytics.usage.rules.calculations import Hourly, find_calculation
from analytics.usage.rules.counters import rises
from analytics.usage.rules.events import Event
from analytics.usage.rules.handover import completed, from_one_host
from analytics.usage.rules.hourly import hourly_aggregates
from analytics.usage.rules.lifetimes import Lifetime
from analytics.usage.rules.readings import (
    ChargeMethod,
    Reading,
    ReadingLabels,
    RowLabels,
    relabelled,
)
from analytics.usage.rules.release_010 import first_holds, first_rises
from analytics.usage.rules.steps import Step
from analytics.usage.rules.units import in_one_unit
from ceilometer_tiered.core import Kind, SeriesKey

Finder = Callable[[str], Calculation]

_LATEST = 1 << 40


class UsageAggregate(NamedTuple):
    """One row's figures. With no amount, its quantity is unknown."""

    samples: int = 0
    covered: int = 0
    amount: int | None = None
    weight: int = 0
    # The microseconds for which the resource lived. Release 0.1.0 did not record them.
    lifetime: int | None = None
    marks: int = 0

    def finished(self, calculation: Calculation) -> int | None:
        if self.amount is None:
            return None
        return calculation.finish(Subtotal(self.amount, self.weight))


# Rows by their labels and their start in seconds.
Aggregates = dict[tuple[RowLabels, int], UsageAggregate]


@cache
def is_foldable(method: ChargeMethod) -> bool:
    return isinstance(find_calculation(method.calculation), Foldable)


def true_kind(meter: str, kind: str) -> str:
    """Trove and Designate send the length of each audit period, typed as cumulative."""
    return Kind.DELTA if kind == Kind.CUMULATIVE and meter.endswith(".exists") else kind


def merged(aggregates: Iterable[UsageAggregate], calculation: Calculation) -> UsageAggregate:
    """Several rows as one. Of those that cannot merge the highest counts, an upper bound."""
    merge = calculation.merge if isinstance(calculation, Foldable) else max
    samples = covered = marks = 0
    lifetime: int | None = None
    total: Subtotal | None = None
    for each in aggregates:
        samples, covered, marks = samples + each.samples, covered + each.covered, marks | each.marks
        if each.lifetime is not None:
            lifetime = (lifetime or 0) + each.lifetime
        if each.amount is not None:
            subtotal = Subtotal(each.amount, each.weight)
            total = subtotal if total is None else merge(total, subtotal)
    amount, weight = total or (None, 0)
    return UsageAggregate(samples, covered, amount, weight, lifetime, marks)


@dataclass(frozen=True)
class Timeline:
    """A series' `distinct` readings and its resource's events. Nothing is held past the horizon."""

    series: SeriesKey
    readings: Sequence[Reading]
    events: Sequence[Event]
    horizon: int

    def at_closing(self, month: int) -> "Timeline":
        """As it was when this month closed."""

        def then(labels: ReadingLabels) -> ReadingLabels:
            return labels._replace(voided=None) if (labels.voided or 0) > month else labels

        readings = relabelled((r for r in self.readings if r.labels.closed_until <= month), then)
        events = [event for event in self.events if event.closed_until <= month]
        return Timeline(self.series, readings, events, self.horizon)

    @cached_property
    def lifetime(self) -> Lifetime:
        return Lifetime(self.series, self.events, self.horizon * SECOND)

    @cached_property
    def label_sets(self) -> set[ReadingLabels]:
        return {reading.labels for reading in self.readings}

    def extent(self) -> tuple[int, int | None]:
        """The time up to which there are rows, and the next at which the clock alone adds any."""
        last, due = self.readings[-1].time, None
        if self.events:
            end, due = self.lifetime.extent(from_one_host(self.in_month(_LATEST, _LATEST)))
            last = max(last, end - 1)
        return last, due

    def methods(self) -> set[ChargeMethod]:
        """All by which any reading is or was charged."""
        found = {method for labels in self.label_sets for method in labels.methods}
        revised = (terms for labels in self.label_sets for _, terms in labels.revised)
        return found.union(*(terms.methods for terms in revised))

    def in_month(self, start: int, end: int) -> Sequence[Reading]:
        """The readings that count, under the terms and in the units that hold in a month."""
        readings, label_sets, meter = self.readings, self.label_sets, self.series.meter

        def effective(labels: ReadingLabels) -> ReadingLabels:
            terms = [terms for month, terms in labels.revised if month <= start]
            changes = terms[-1]._asdict() if terms else {}
            return labels._replace(kind=true_kind(meter, labels.kind), **changes)

        if any(e.voided is not None or e.revised for e in label_sets) or meter.endswith(".exists"):
            readings = relabelled((r for r in readings if r.labels.voided is None), effective)
            label_sets = {reading.labels for reading in readings}
        if len({(each.methods, each.unit) for each in label_sets}) > 1:
            # The month's last reading sets the units, and no late one changes them.
            known = [r.labels for r in readings if r.time < end * SECOND and r.labels.methods]
            if known := [each for each in known if each.closed_until <= start] or known:
                readings = in_one_unit(readings, known[-1])
        return completed(readings)


class MonthUsage:
    """Works out one series' rows in one month. `first_rules` is for those that 0.1.0 closed."""

    def __init__(
        self,
        timeline: Timeline,
        calendar: BillingCalendar,
        moment: int,
        find: Finder = find_calculation,
        first_rules: bool = False,
    ) -> None:
        self._series, self._lifetime = timeline.series, timeline.lifetime
        self._calendar = calendar
        self._find = find
        self._first_rules = first_rules
        self._readings = timeline.in_month(*calendar.around(Period.MONTH, moment))
        if first_rules:
            self._readings = completed([r for r in timeline.readings if _counts(r)])
        self._label_sets = {reading.labels for reading in self._readings}
        self._kinds = {labels.kind for labels in self._label_sets}

    def methods(self) -> set[ChargeMethod]:
        return {method for labels in self._label_sets for method in labels.methods}

    def rows(self, bounds: Sequence[int], methods: Iterable[ChargeMethod]) -> Aggregates:
        """The rows of the periods between these bounds."""
        found: Aggregates = {}
        for method in methods:
            calculation = self._find(method.calculation)
            if isinstance(calculation, Hourly):
                found |= self._hourly_rows(method, calculation, bounds)
            else:
                found |= self._rows(method, calculation, bounds)
        return found

    @cached_property
    def _levels(self) -> Sequence[Reading]:
        return from_one_host(self._readings)

    @cached_property
    def _alive(self) -> Sequence[Reading]:
        return self._levels if self._first_rules else self._lifetime.alive(self._levels)

    @cached_property
    def _holds(self) -> list[Step]:
        if self._first_rules:
            return list(first_holds(self._levels))
        return list(self._lifetime.holds(self._levels, self._alive))

    @cached_property
    def _rises(self) -> list[Step]:
        if self._first_rules:
            return [step for step in first_rises(self._readings) if step.total is not None]
        return list(rises(self._readings, self._lifetime))

    def _gains(self) -> dict[tuple[int, int], tuple[ReadingLabels, int]]:
        """What a counter gained in each wait between two readings."""
        gains: dict[tuple[int, int], tuple[ReadingLabels, int]] = {}
        for step in self._rises:
            if step.total is not None:
                _, earlier = gains.get((step.since, step.until), (None, 0))
                gain = earlier + step.between(step.start, step.end)
                gains[step.since, step.until] = step.labels, gain
        return gains

    def _rows(
        self, method: ChargeMethod, calculation: Calculation, bounds: Sequence[int]
    ) -> Aggregates:
        parts = _Parts(self._series, method, bounds)
        is_new = not self._first_rules
        if is_new and calculation.of_counter and self._kinds == {Kind.DELTA}:
            # Deltas are rises already.
            calculation = find_calculation("sum")
        is_rate = is_new and method.calculation == "p95" and self._kinds == {Kind.CUMULATIVE}
        if calculation.of_counter or is_rate:
            parts.add_samples(self._readings)
            parts.add_steps(self._rises)
        else:
            parts.add_samples(self._alive)
            parts.add_steps(self._holds)
        if is_rate:
            parts.replace_samples(
                (since, labels, gain * SECOND // (until - since))
                for (since, until), (labels, gain) in self._gains().items()
                if until - since >= SECOND
            )
        rows = parts.rows(calculation)
        if self._first_rules:
            return {key: row._replace(lifetime=None, marks=0) for key, row in rows.items()}
        return rows

    def _hourly_rows(
        self, method: ChargeMethod, calculation: Hourly, bounds: Sequence[int]
    ) -> Aggregates:
        hours = self._calendar.bounds(Period.HOUR, bounds[0], bounds[-1])
        parts = _Parts(self._series, method, hours)
        rule, is_counter = calculation.rule, self._kinds == {Kind.CUMULATIVE}
        gains = None
        if is_counter and (rule.is_change or rule.method.startswith("rate:")):
            gains = sorted((until, gain) for (_, until), (_, gain) in self._gains().items())
        charged = [reading for reading in self._levels if method in reading.labels.methods]
        parts.add_samples(charged)
        parts.add_steps(self._holds if gains is None else self._rises)
        levels = [(reading.time, amount_of(reading.value)) for reading in charged]
        starts = [hour * SECOND for hour in hours]
        # An hour is rated once, under the labels of its last sample.
        lasts = {
            hour: charged[place]
            for hour, (start, end) in enumerate(pairwise(starts))
            if (place := bisect_left(levels, (end,)) - 1) >= 0 and levels[place][0] >= start
        }
        parts.replace_samples(
            (lasts[hour].time, lasts[hour].labels, value)
            for hour, value in hourly_aggregates(rule, levels, gains, starts).items()
            if hour in lasts
        )
        grouped = defaultdict(list)
        for (line, hour), row in parts.rows(calculation).items():
            grouped[line, bounds[max(bisect_right(bounds, hour) - 1, 0)]].append(row)
        return {key: merged(rows, calculation) for key, rows in grouped.items()}


def _counts(reading: Reading) -> bool:
    """Whether release 0.1.0's rules take it: they never saw what was not charged."""
    return bool(reading.labels.methods) and reading.labels.voided is None


@dataclass(slots=True)
class _Row:
    part: Part
    samples: int = 0
    lifetime: int = 0
    marks: int = 0


class _Parts:
    def __init__(self, series: SeriesKey, method: ChargeMethod, bounds: Sequence[int]) -> None:
        self._found: dict[tuple[RowLabels, int], _Row] = {}
        self._series = series
        self._method = method
        self._bounds = [bound * SECOND for bound in bounds]
        self._latest: tuple[ReadingLabels, _Row] | None = None

    def add_samples(self, readings: Iterable[Reading]) -> None:
        first, last = self._bounds[0], self._bounds[-1]
        for time, value, labels, _ in readings:
            if first <= time < last and self._method in labels.methods:
                row = self._at(time, labels)
                row.part.samples.append((time, amount_of(value)))
                row.samples += 1

    def replace_samples(self, points: Iterable[tuple[int, ReadingLabels, int]]) -> None:
        """Give the calculation these times and amounts in place of the readings."""
        for row in self._found.values():
            row.part.samples.clear()
        for time, labels, amount in points:
            if self._bounds[0] <= time < self._bounds[-1] and self._method in labels.methods:
                self._at(time, labels).part.samples.append((time, amount))

    def add_steps(self, steps: Iterable[Step]) -> None:
        first, last = self._bounds[0], self._bounds[-1]
        for step in steps:
            if step.end <= first or self._method not in step.labels.methods:
                continue
            start = step.start if step.start > first else first
            stop = step.end if step.end < last else last
            while start < stop:
                row = self._at(start, step.labels)
                part = row.part
                end = stop if stop < part.end else part.end
                row.lifetime += end - start
                row.marks |= step.marks
                part.covered += end - start if step.covered else 0
                if step.total is not None:
                    part.accrued += step.between(start, end)
                    part.known += end - start
                if step.level is not None:
                    part.held.append((start, step.level))
                start = end

    def rows(self, calculation: Calculation) -> Aggregates:
        always = Mark.UNSUPPORTED if self._method.calculation == UNSUPPORTED else 0
        found: Aggregates = {}
        for (line, _), row in self._found.items():
            part = row.part
            is_empty = not (row.samples or part.known or part.samples)
            amount, weight = (None if is_empty else calculation.measure(part)) or (None, 0)
            found[line, part.start // SECOND] = UsageAggregate(
                row.samples, part.covered, amount, weight, row.lifetime, int(row.marks | always)
            )
        return found

    def _at(self, time: int, labels: ReadingLabels) -> _Row:
        if self._latest and self._latest[0] is labels:
            row = self._latest[1]
            if row.part.start <= time < row.part.end:
                return row
        index = bisect_right(self._bounds, time) - 1
        key = labels.line(self._method), index
        if key not in self._found:
            self._found[key] = _Row(
                Part(self._series, self._bounds[index], self._bounds[index + 1])
            )
        self._latest = labels, self._found[key]
        return self._found[key]
