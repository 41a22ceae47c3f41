"""From a series' readings to its rows. Only the set of readings matters, never how they came."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from analytics.profile_sources.charges import UNSUPPORTED
from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.calculation import Calculation, Foldable, Part, Subtotal
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.marks import KEPT_IN, Mark
from analytics.usage.resource_types import Meaning, shipped_types
from analytics.usage.rules.calculations import Additive, Hourly, find_calculation, hourly_aggregates
from analytics.usage.rules.counters import rises
from analytics.usage.rules.events import Event, State
from analytics.usage.rules.gauges import Gauges
from analytics.usage.rules.handover import completed, from_one_host
from analytics.usage.rules.lifetimes import LONGEST_SILENCE, Lifetime
from analytics.usage.rules.readings import (
    ChargeMethod,
    Reading,
    ReadingLabels,
    RowLabels,
    label_sets_of,
    relabelled,
)
from analytics.usage.rules.release_010 import first_holds, first_rises
from analytics.usage.rules.release_020 import SecondLifetime
from analytics.usage.rules.sizes import Sizes, is_size
from analytics.usage.rules.steps import Step
from analytics.usage.rules.units import in_one_unit
from ceilometer_tiered.core import Kind, SeriesKey

Finder = Callable[[str], Calculation]

_LATEST = 1 << 40


class Edition(Enum):
    """A closed month keeps the rules of the release that closed it."""

    FIRST = "0.1.0"
    SECOND = "0.2.0"
    CURRENT = "current"


class Extent(NamedTuple):
    """How far a series' rows reach, in microseconds."""

    end: int
    # The next time at which the clock alone adds any.
    due: int | None = None
    # When it was last heard of, if a mark follows that the next poll's listing could lift.
    silent_since: int | None = None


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
            if any(voided <= month < undone for voided, undone in labels.unvoided):
                return labels._replace(voided=month)
            return labels._replace(voided=None) if (labels.voided or 0) > month else labels

        readings = relabelled((r for r in self.readings if r.labels.closed_until <= month), then)
        events = [event for event in self.events if event.closed_until <= month]
        return Timeline(self.series, readings, events, self.horizon)

    @cached_property
    def lifetime(self) -> Lifetime:
        return Lifetime(self.series, self.events, self.horizon * SECOND)

    @cached_property
    def label_sets(self) -> set[ReadingLabels]:
        return label_sets_of(self.readings)

    def extent(self) -> Extent:
        end, due, silent_since = self.readings[-1].time, None, None
        if not self.events:
            return Extent(end)
        readings = _with_meanings(self.series, self.in_month(_LATEST, _LATEST))
        limit, doubted = self.lifetime.limit, None
        for step in levels_of(self.lifetime, readings).unbounded_after():
            end = max(end, min(step.end, limit) - 1 if step.start < limit else 0)
            due = max(step.start, limit) if step.end > limit and due is None else due
            doubted = step if step.marks and step.start < limit else doubted
        if doubted:
            is_silent = doubted.marks & Mark.SILENT
            silent_since = doubted.until - LONGEST_SILENCE if is_silent else doubted.since
        return Extent(end, due, silent_since)

    def methods(self) -> set[ChargeMethod]:
        """All by which any reading is or was charged."""
        found = {method for labels in self.label_sets for method in labels.methods}
        revised = (terms for labels in self.label_sets for terms in labels.revised)
        return found.union(*(each.terms.methods for each in revised))

    def in_month(self, start: int, end: int) -> Sequence[Reading]:
        """The readings that count, under the terms and in the units that hold in a month."""
        readings, label_sets, meter = self.readings, self.label_sets, self.series.meter

        def effective(labels: ReadingLabels) -> ReadingLabels:
            for each in labels.revised:
                if each.month <= start:
                    metadata = labels.metadata if each.metadata is None else each.metadata
                    labels = labels._replace(metadata=metadata, **each.terms._asdict())
            return labels._replace(kind=true_kind(meter, labels.kind))

        if any(e.voided is not None or e.revised for e in label_sets) or meter.endswith(".exists"):
            readings = relabelled((r for r in readings if r.labels.voided is None), effective)
            label_sets = label_sets_of(readings)
        if len({(each.methods, each.unit) for each in label_sets}) > 1:
            # The month's last reading sets the units, and no late one changes them.
            known = [r.labels for r in readings if r.time < end * SECOND and r.labels.methods]
            known = [each for each in known if not each.is_transfer]
            if known := [each for each in known if each.closed_until <= start] or known:
                readings = in_one_unit(readings, known[-1])
        return completed(readings)


def levels_of(lifetime: Lifetime, readings: Sequence[Reading]) -> Sizes | Gauges:
    readings = from_one_host(readings)
    holds = any(is_size(labels, lifetime) for labels in label_sets_of(readings))
    return Sizes(lifetime, readings) if holds else Gauges(lifetime, readings)


def _with_meanings(series: SeriesKey, readings: Sequence[Reading]) -> Sequence[Reading]:
    """Readings that an earlier release stored get what the shipped table says of their meter."""
    if all(each.meaning for each in label_sets_of(readings)):
        return readings
    resource_type, meaning = shipped_types().of_meter(series.meter)
    if not meaning:
        return readings

    def known(labels: ReadingLabels) -> ReadingLabels:
        if labels.meaning:
            return labels
        by_state = labels.by_state
        if labels.while_running and meaning == Meaning.SIZE and resource_type.on_hypervisor:
            by_state = (("", ()), (State.RUNNING, labels.methods))
        return labels._replace(
            meaning=meaning,
            on_hypervisor=resource_type.on_hypervisor,
            state=resource_type.state_in(dict(labels.matched)),
            by_state=by_state,
        )

    return relabelled(readings, known)


class MonthUsage:
    """Works out one series' rows in one month."""

    def __init__(
        self,
        timeline: Timeline,
        calendar: BillingCalendar,
        moment: int,
        find: Finder = find_calculation,
        rules: Edition = Edition.CURRENT,
    ) -> None:
        self._series, self._timeline = timeline.series, timeline
        self._calendar = calendar
        self._find = find
        self._rules = rules
        self.readings = timeline.in_month(*calendar.around(Period.MONTH, moment))
        if rules is Edition.FIRST:
            self.readings = completed([r for r in timeline.readings if _counts(r)])
        elif rules is Edition.CURRENT:
            self.readings = _with_meanings(self._series, self.readings)
        self._label_sets = label_sets_of(self.readings)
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

    def is_of_rises(self, method: ChargeMethod) -> bool:
        """Whether a method's quantity rests on a counter's rises, and not on levels."""
        calculation, is_counter = find_calculation(method.calculation), self._is_counter
        if isinstance(calculation, Hourly):
            rule = calculation.rule
            return is_counter and (rule.is_change or rule.method.startswith("rate:"))
        if self._rules is Edition.FIRST:
            return calculation.of_counter
        # Deltas are rises already.
        is_rise = calculation.of_counter and self._kinds != {Kind.DELTA}
        return is_rise or (is_counter and method.calculation == "p95")

    @property
    def _is_counter(self) -> bool:
        return self._kinds == {Kind.CUMULATIVE}

    @cached_property
    def on_one_host(self) -> Sequence[Reading]:
        return from_one_host(self.readings)

    @cached_property
    def levels(self) -> Sizes | Gauges:
        return levels_of(self._timeline.lifetime, self.readings)

    @cached_property
    def _second(self) -> SecondLifetime:
        return SecondLifetime(self._series, self._timeline.events, self._timeline.horizon * SECOND)

    @cached_property
    def samples(self) -> Sequence[Reading]:
        """The readings that count as levels."""
        if self._rules is Edition.CURRENT:
            return self.levels.samples()
        is_first = self._rules is Edition.FIRST
        return self.on_one_host if is_first else self._second.alive(self.on_one_host)

    @cached_property
    def holds(self) -> list[Step]:
        if self._rules is Edition.CURRENT:
            return list(self.levels.steps())
        if self._rules is Edition.FIRST:
            return list(first_holds(self.on_one_host))
        return list(self._second.holds(self.on_one_host, self.samples))

    @cached_property
    def rises(self) -> list[Step]:
        if self._rules is Edition.FIRST:
            return [step for step in first_rises(self.readings) if step.total is not None]
        is_current = self._rules is Edition.CURRENT
        return list(rises(self.readings, self._timeline.lifetime if is_current else self._second))

    def _gains(self) -> dict[tuple[int, int], tuple[ReadingLabels, int]]:
        """What a counter gained in each wait between two readings."""
        gains: dict[tuple[int, int], tuple[ReadingLabels, int]] = {}
        for step in self.rises:
            if step.total is not None:
                _, earlier = gains.get((step.since, step.until), (None, 0))
                gain = earlier + step.between(step.start, step.end)
                gains[step.since, step.until] = step.labels, gain
        return gains

    def _rows(
        self, method: ChargeMethod, calculation: Calculation, bounds: Sequence[int]
    ) -> Aggregates:
        parts = _Parts(self._series, method, bounds, self._calendar)
        if of_rises := self.is_of_rises(method):
            parts.add_samples(self.readings)
            parts.add_steps(self.rises)
        else:
            calculation = find_calculation("sum") if calculation.of_counter else calculation
            parts.add_samples(self.samples)
            parts.add_steps(self.holds)
            if self._rules is Edition.CURRENT and isinstance(calculation, Additive):
                parts.add_free(self.levels.failures())
        if of_rises and method.calculation == "p95":
            parts.replace_samples(
                (since, labels, gain * SECOND // (until - since))
                for (since, until), (labels, gain) in self._gains().items()
                if until - since >= SECOND
            )
        rows = parts.rows(calculation)
        if self._rules is Edition.FIRST:
            return {key: row._replace(lifetime=None, marks=0) for key, row in rows.items()}
        return rows

    def _hourly_rows(
        self, method: ChargeMethod, calculation: Hourly, bounds: Sequence[int]
    ) -> Aggregates:
        hours = self._calendar.bounds(Period.HOUR, bounds[0], bounds[-1])
        parts = _Parts(self._series, method, hours, self._calendar)
        rule, gains = calculation.rule, None
        if self.is_of_rises(method):
            gains = sorted((until, gain) for (_, until), (_, gain) in self._gains().items())
        charged = [r for r in self.on_one_host if method in r.labels.methods]
        if self._rules is Edition.CURRENT and isinstance(self.levels, Sizes):
            # CloudKitty's rules are written for the values as they came, status codes too.
            billed = {r.time for r in self.samples if method in r.labels.methods}
            charged = [r for r in charged if r.time in billed and not r.labels.is_transfer]
        parts.add_samples(charged)
        parts.add_steps(self.holds if gains is None else self.rises)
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
        totals = {key: merged(rows, calculation) for key, rows in grouped.items()}
        for period in KEPT_IN:
            for (line, start), row in totals.items():
                if bounds[bisect_right(bounds, start)] >= self._calendar.end(period, start) and (
                    start == self._calendar.start(period, start)
                ):
                    totals[line, start] = row._replace(marks=row.marks & KEPT_IN[period])
        return totals


def _counts(reading: Reading) -> bool:
    """Whether release 0.1.0's rules take it: they never saw what was not charged."""
    return bool(reading.labels.methods) and reading.labels.voided is None


@dataclass(slots=True)
class _Row:
    part: Part
    samples: int = 0
    lifetime: int = 0
    marks: int = 0
    # Its resource is known to have been free, so its quantity is zero and not unknown.
    is_free: bool = False


class _Parts:
    def __init__(
        self,
        series: SeriesKey,
        method: ChargeMethod,
        bounds: Sequence[int],
        calendar: BillingCalendar,
    ) -> None:
        self._calendar = calendar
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

    def add_free(self, readings: Iterable[Reading]) -> None:
        for time, _, labels, _ in readings:
            if self._bounds[0] <= time < self._bounds[-1] and self._method in labels.methods:
                self._at(time, labels).is_free = True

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
                if step.marks:
                    row.marks |= self._marks_of(step, part)
                part.covered += end - start if step.covered else 0
                if step.total is not None:
                    part.accrued += step.between(start, end)
                    part.known += end - start
                if step.level is not None:
                    part.held.append((start, step.level))
                start = end

    def _marks_of(self, step: Step, part: Part) -> int:
        """A rise that is shared marks the periods that have only a part of it."""
        if not step.marks & Mark.GAP_IN_DAY:
            return step.marks
        others, since = step.marks & KEPT_IN[Period.DAY], step.since // SECOND
        if part.start <= step.since and step.until <= part.end:
            return others
        for period, mark in ((Period.DAY, Mark.GAP_IN_DAY), (Period.MONTH, Mark.GAP_IN_MONTH)):
            if step.until <= self._calendar.end(period, since) * SECOND:
                return others | mark
        return others | Mark.GAP

    def rows(self, calculation: Calculation) -> Aggregates:
        always = Mark.UNSUPPORTED if self._method.calculation == UNSUPPORTED else 0
        found: Aggregates = {}
        for (line, _), row in self._found.items():
            part = row.part
            is_empty = not (row.samples or part.known or part.samples)
            nothing = 0 if row.is_free and not always else None
            amount, weight = (None if is_empty else calculation.measure(part)) or (nothing, 0)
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
