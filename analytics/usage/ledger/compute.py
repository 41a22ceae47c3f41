"""Quantities from captured samples and recorded history, with no database."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analytics.common.parallel import progress
from analytics.history.files.folders import files_at
from analytics.history.files.forms import records_in
from analytics.history.files.reader import Samples
from analytics.history.series import SeriesHistory, usual_step
from analytics.usage.amounts import SECOND
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.history import readings_of, samples_of
from analytics.usage.ledger.listings import Listings, unlisted_after
from analytics.usage.ledger.samples import SampleReader, Unreadable
from analytics.usage.marks import names_of_marks
from analytics.usage.rules.calculations import find_calculation, quantity_of
from analytics.usage.rules.events import Event, identified
from analytics.usage.rules.lifetimes import REACH
from analytics.usage.rules.periods import MonthUsage, Timeline, merged
from analytics.usage.rules.readings import (
    ChargeMethod,
    Reading,
    ReadingLabels,
    distinct,
    relabelled,
)
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.times import HOUR

LOG = logging.getLogger(__name__)

_NO_LIMIT = 1 << 37
# The file publisher's names, and the bus's.
_ON_THE_BUS = {name: f"counter_{name}" for name in ("name", "type", "unit", "volume")}
_TELLING_KEYS = ("resource_metadata", "traits", "counter_volume")
# A capture has a sample or an event among this many first records.
_HEAD = 100


class Quantity(NamedTuple):
    series: SeriesKey
    start: int
    method: ChargeMethod
    quantity: Fraction
    samples: int
    coverage: float
    marks: list[str]


class Computation:
    """Takes samples and history, and gives their quantities.

    With no `interval`, each series is taken to be due at its usual step.
    """

    def __init__(
        self, charging: Charging, calendar: BillingCalendar, interval: int | None = None
    ) -> None:
        self._charging = charging
        self._calendar = calendar
        self._interval = interval
        self._reader = SampleReader(charging, _NO_LIMIT)
        self._steps: dict[SeriesKey, int | None] = {}
        # Why the first sample to be left out was.
        self.refusal: str | None = None

    def __bool__(self) -> bool:
        readings = (r for each in self._reader.readings.values() for r in each)
        return any(r.labels.methods or r.labels.unnamed for r in readings)

    def reaches(self, time: int) -> bool:
        """Whether anything can have been used from this time on."""
        readings = (r for each in self._reader.readings.values() for r in each)
        return bool(self) and (
            bool(self._reader.events) or any(r.time >= time * SECOND for r in readings)
        )

    def add_samples(self, samples: Iterable[tuple[str, object]]) -> None:
        """Take samples and events, each with where it is. Those that are refused are logged."""
        refused: dict[str, list[str]] = defaultdict(list)
        for where, sample in samples:
            try:
                self._reader.read(sample)
            except Unreadable as error:
                refused[str(error)].append(where)
                self.refusal = self.refusal or f"{where} is left out, as {error}"
        self._reader.finish()
        for reason, places in refused.items():
            LOG.warning("%d left out, the first at %s, as %s", len(places), places[0], reason)
        readings = self._reader.readings
        if lacking := [
            key for key in readings if not all(r.labels.project_id for r in readings[key])
        ]:
            LOG.warning(
                "%d series have samples with no project, such as %s", len(lacking), lacking[0]
            )

    def add_history(self, history: Iterable[Samples], units: Mapping[str, str]) -> None:
        for series in history:
            if readings := readings_of(series, self._charging, units.get(series.facts.key.meter)):
                self._reader.readings[series.facts.key] += readings

    def add_served(
        self, history: Iterable[SeriesHistory], units: Mapping[str, str], are_means: bool
    ) -> None:
        for series in history:
            unit, step = units.get(series.key.meter), (series.step or 0) if are_means else None
            if readings := readings_of(samples_of(series), self._charging, unit, step):
                self._reader.readings[series.key] += readings
                self._steps[series.key] = series.step

    def quantities(
        self, period: Period, since: int | None, until: int | None
    ) -> Iterator[Quantity]:
        """Each known quantity. What still exists is held to `until`, or to the last sample."""
        readings, events = self._reader.readings, self._reader.events
        times = [r.time for each in readings.values() for r in each]
        times += [event.time for each in events.values() for event in each]
        horizon = until or max(times, default=0) // SECOND
        marked: Counter[str] = Counter()
        for anonymous in list(events.values()):
            for resource_id, own in identified(anonymous).items():
                events[resource_id] |= own
        listings = Listings(readings)
        for series in progress(sorted(readings), "computing", "series"):
            own = {e for key in (series[0], owner_of(series[0])) for e in events.get(key, ())}
            timeline = self._timeline(series, own, horizon)
            heard = timeline.extent().silent_since
            if heard and listings.went_on_without(series, heard):
                timeline = replace(timeline, events=[*own, unlisted_after(heard)])
            for each in self._of_series(timeline, period, since, until):
                marked.update(each.marks)
                yield each
        for key, name in self._charging.profiles.items():
            if key not in self._charging.matched:
                LOG.warning("%s is charged, but matches no series in this history", name)
        if marked:
            reasons = ", ".join(f"{count} {name}" for name, count in sorted(marked.items()))
            LOG.warning("the samples do not settle some rows, which have these marks: %s", reasons)

    def _timeline(self, series: SeriesKey, events: set[Event], horizon: int) -> Timeline:
        readings = distinct(self._reader.readings[series])
        if any(b.time - a.time > REACH for a, b in pairwise(readings)):
            LOG.warning("%s has samples over a year apart, so check their dates", series)
        step = self._steps.get(series) or _step_of(readings)

        def unsplit(labels: ReadingLabels) -> ReadingLabels:
            interval = labels.interval if labels.estimated else self._interval or step or HOUR
            names = self._reader.names
            if labels.unnamed and (named := self._charging.revision(series, labels, 0, names)):
                labels = labels._replace(**named.terms._asdict())
            return labels._replace(
                project_id="", user_id="", flavor="", metadata=(), interval=interval
            )

        return Timeline(series, relabelled(readings, unsplit), list(events), horizon)

    def _of_series(
        self, timeline: Timeline, period: Period, since: int | None, until: int | None
    ) -> Iterator[Quantity]:
        calendar, first = self._calendar, timeline.readings[0]
        earliest = timeline.lifetime.earliest(first) if timeline.events else first.time
        begin = max(earliest // SECOND, since or 0)
        end = min(timeline.extent()[0] // SECOND + 1, until or _NO_LIMIT)
        for month in pairwise(calendar.bounds(Period.MONTH, begin, end)) if begin < end else ():
            usage = MonthUsage(timeline, calendar, month[0])
            bounds = calendar.bounds(period, max(begin, month[0]), min(end, month[1]))
            bounds[0], bounds[-1] = max(bounds[0], since or 0), min(bounds[-1], until or _NO_LIMIT)
            grouped = defaultdict(list)
            for (line, start), row in usage.rows(bounds, usage.methods()).items():
                grouped[calendar.start(period, start), line.method].append(row)
            for (start, method), rows in sorted(grouped.items()):
                calculation = find_calculation(method.calculation)
                row = merged(rows, calculation)
                if (amount := row.finished(calculation)) is not None:
                    figures = (
                        row.samples,
                        row.covered / (row.lifetime or 1),
                        names_of_marks(row.marks),
                    )
                    yield Quantity(
                        timeline.series, start, method, quantity_of(amount, method), *figures
                    )


def _step_of(readings: Sequence[Reading]) -> int | None:
    """The usual step of the host that polled it most. Notifications come at any time."""
    if not (polls := [each for each in readings if not each.labels.notified]):
        return None
    [(host, _)] = Counter(each.labels.host for each in polls).most_common(1)
    return usual_step(
        np.unique([each.time // SECOND for each in polls if each.labels.host == host])
    )


class Captures:
    """Sorts files into captured samples and `others`, which are history."""

    def __init__(self) -> None:
        self.others: list[Path] = []

    def samples_at(self, path: Path) -> Iterator[tuple[str, object]]:
        """Each sample or event in a file or folder, with where it is."""
        files, left = [each.path for each in files_at([path])], []
        for file in files:
            records = _samples_in(file)
            head = list(islice(records, _HEAD))
            if any(key in each for _, each in head if type(each) is dict for key in _TELLING_KEYS):
                yield from chain(head, records)
            else:
                left.append(file)
        # History names a folder's series after their files.
        self.others += [path] if left == files else left


def _samples_in(path: Path) -> Iterator[tuple[str, object]]:
    for line, record in records_in(path):
        for message in record if isinstance(record, list) else [record]:
            payload = message.get("payload") if isinstance(message, dict) else None
            for each in payload if isinstance(payload, list) else [message]:
                if isinstance(each, dict):
                    each = {_ON_THE_BUS.get(key, key): value for key, value in each.items()}
                yield f"{path}:{line}", each
