"""Folding the inbox into rows.

Nothing is ever added to a total. The hours that a sample or an event touches are worked out again
from their distinct readings, and then their days and months, so order and repetition cannot matter.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from analytics.profile_sources.rest import batches
from analytics.store.database import Values, upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, EVIDENCE, INBOX, PENDING, SERIES
from analytics.usage.amounts import SECOND
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger import inbox
from analytics.usage.ledger.blocks import (
    MARGIN,
    add_events,
    blocks_of,
    day_of,
    load_events,
    load_readings,
)
from analytics.usage.ledger.database import Ledger, LedgerState
from analytics.usage.ledger.listings import note_unlisted
from analytics.usage.ledger.rows import (
    LedgerRows,
    SeriesRecord,
    build_index,
    load_records,
    new_record,
    save_records,
)
from analytics.usage.marks import KEPT_IN
from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.events import Event
from analytics.usage.rules.periods import MonthUsage, Timeline, is_foldable, merged
from analytics.usage.rules.readings import Reading, distinct, identity, relabelled
from analytics.usage.rules.window import FoldWindow, window_of
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, HOUR

TOO_LATE = "it is for a month that takes no more adjustments"

_SERIES_AT_ONCE = 250
_KEYS_AT_ONCE = 5000


def fold(ledger: Ledger) -> None:
    """Fold all that is in the inbox now. Each part is one transaction, with its removal."""
    build_index(ledger)
    with ledger.database.reading() as connection:
        newest = sa.select(INBOX.c.shard, sa.func.max(INBOX.c.id)).group_by(INBOX.c.shard)
        waiting = connection.execute(newest.order_by(INBOX.c.shard)).all()
    for shard, last in waiting:
        while _fold_part(ledger, shard, last):
            pass
    refresh(ledger)
    if note_unlisted(ledger):
        refresh(ledger)


def refresh(ledger: Ledger) -> None:
    """Work out the series that were corrected, and those that live on without samples."""
    build_index(ledger)
    horizon = ledger.calendar.start(Period.HOUR, ledger.now())
    waiting = (SERIES.c.due < horizon) | SERIES.c.stale.is_not(None)
    while True:
        with ledger.changing() as (connection, state):
            if not (records := load_records(connection, waiting, _SERIES_AT_ONCE)):
                return
            ledger.update(connection, serial=state.serial + 1)
            changes = []
            for each in records:
                since = min(time for time in (each.due, each.stale) if time is not None)
                changes.append(_Change(each, since * SECOND, by_clock=each.stale is None))
            _Fold(connection, state, ledger).apply(changes)


def _fold_part(ledger: Ledger, shard: int, last: int) -> bool:
    with ledger.changing() as (connection, state):
        readings, events = inbox.take(connection, shard, last)
        if not (readings or events):
            return False
        ledger.update(connection, serial=state.serial + 1)
        _Fold(connection, state, ledger).run(readings, events)
    return True


@dataclass
class _Change:
    """A series whose rows may differ from a time on, in microseconds."""

    record: SeriesRecord
    since: int | None = None
    new: list[Reading] = field(default_factory=list)
    by_clock: bool = False
    readings: list[Reading] = field(default_factory=list)
    window: FoldWindow | None = None

    def days(self) -> tuple[int, int]:
        """The first and the last that may have readings to work out again."""
        times = [each.time for each in self.new[:1] + self.new[-1:]]
        times += [] if self.since is None else [self.since]
        first, last = min(times) // SECOND, max(max(times) // SECOND, self.record.until - 1)
        first = first if self.new else max(first, self.record.since)
        return first // DAY * DAY, max(first, last) // DAY * DAY

    def join(self, stored: list[Reading]) -> None:
        """Keep as new only what is not stored already."""
        if not (stored and self.new) or stored[-1].time < self.new[0].time:
            self.readings = stored + self.new
        else:
            known = set(map(identity, stored))
            self.new = [reading for reading in self.new if identity(reading) not in known]
            self.readings = sorted(stored + self.new, key=identity)
        if self.new and (self.since is None or self.new[0].time < self.since):
            self.since = self.new[0].time


class _Fold:
    def __init__(self, connection: sa.Connection, state: LedgerState, ledger: Ledger) -> None:
        self._connection = connection
        self._state = state
        self._calendar = ledger.calendar
        self._now = ledger.now()

    def run(self, arrivals: inbox.Arrivals, events: Mapping[str, Collection[Event]]) -> None:
        closed_until, sealed = self._state.closed_until, self._state.sealed_until * SECOND
        records = self._records(SERIES.c.series_hash, (hash_of(*key) for key in arrivals))
        stamped = iter(
            relabelled(
                (each for readings in arrivals.values() for each in readings),
                lambda labels: labels._replace(closed_until=closed_until),
            )
        )
        changes: dict[SeriesKey, _Change] = {}
        late = []
        for series, readings in arrivals.items():
            readings = [next(stamped) for _ in readings]
            late += [(series, r) for r in readings if r.time < sealed and r.labels.methods]
            new = distinct(each for each in readings if each.time >= sealed)
            # With no interval, no profile is for the series. That matters only if one once was.
            if new and (series in records or any(each.labels.interval for each in new)):
                record = records.get(series) or new_record(series, day_of(new[0]))
                changes[series] = _Change(record, new=new)
        refused = [
            inbox.Refusal(TOO_LATE, [*series, *each], each.labels.project_id, each.time // SECOND)
            for series, each in late
        ]
        inbox.set_aside(self._connection, refused, self._now)
        earliest = add_events(self._connection, events, closed_until)
        owners = {hash_of(owner_of(resource_id)) for resource_id in earliest}
        for series, record in self._records(SERIES.c.owner_hash, owners).items():
            ids = series.resource_id, owner_of(series.resource_id)
            if times := [earliest[each] for each in ids if each in earliest]:
                changes.setdefault(series, _Change(record)).since = min(times)
        for change in changes.values():
            waiting = [time * SECOND for time in (change.record.due, change.record.stale) if time]
            if waiting and (change.record.stale or min(waiting) < self._now * SECOND):
                change.since = min(waiting + ([] if change.since is None else [change.since]))
        self.apply(changes.values())

    def apply(self, changes: Iterable[_Change]) -> None:
        by_days = defaultdict(list)
        for change in changes:
            by_days[change.days()].append(change)
        for (first, last), alike in by_days.items():
            for some in batches(alike, max(1, _SERIES_AT_ONCE * DAY // (last + DAY - first))):
                self._note_evidence(some)
                self._store_readings(some, first)
                self._refold([change for change in some if change.since is not None])

    def _records(self, key: sa.Column[str], hashes: Iterable[str]) -> dict[SeriesKey, SeriesRecord]:
        return {
            record.key: record
            for some in batches(list(hashes), _KEYS_AT_ONCE)
            for record in load_records(self._connection, key.in_(some))
        }

    def _store_readings(self, changes: Sequence[_Change], first: int) -> None:
        """Add the readings that are new, and load those around. Most need only that day's."""
        blocks: list[Values] = []
        end = None
        for begin in (first, first - DAY, first - MARGIN, 0):
            hashes = [change.record.series_hash for change in changes]
            stored = load_readings(self._connection, hashes, begin, end)
            for change in changes:
                key = change.record.series_hash
                if end is None:
                    change.join(stored[key])
                    blocks += blocks_of(key, change.readings, set(map(day_of, change.new)))
                elif stored[key]:
                    change.readings = stored[key] + change.readings
                else:
                    continue
                if change.readings and change.since is not None:
                    change.window = window_of(
                        change.readings, change.since, self._calendar, change.by_clock
                    )
            changes = [
                each
                for each in changes
                if each.since is not None
                and each.record.since < begin
                and not (each.window and each.window.is_whole)
            ]
            if not changes:
                break
            end = begin
        upsert(self._connection, BLOCKS, blocks)

    def _note_evidence(self, changes: Sequence[_Change]) -> None:
        hashes = {c.record.series_hash for c in changes if any(r.labels.evidence for r in c.new)}
        if hashes:
            known = sa.select(EVIDENCE.c.series_hash).where(EVIDENCE.c.series_hash.in_(hashes))
            hashes -= set(self._connection.scalars(known))
            rows = [{"series_hash": each, "since": self._state.sealed_until} for each in hashes]
            upsert(self._connection, EVIDENCE, rows)

    def _refold(self, changes: Sequence[_Change]) -> None:
        calendar = self._calendar
        horizon = calendar.start(Period.HOUR, self._now)
        windows = {change.record.key: change.window for change in changes if change.window}
        oldest = min((window.readings[0].time for window in windows.values()), default=0)
        events = load_events(self._connection, windows, oldest - HOUR * SECOND) if windows else {}
        work, records = [], []
        for change in changes:
            old = change.record
            record = old._replace(due=None, stale=None)
            if window := change.window:
                timeline = Timeline(old.key, window.readings, events[old.key], horizon)
                begin, first = window.begin, change.readings[0]
                if timeline.events and begin * SECOND <= first.time and not change.by_clock:
                    # Its creation may be before its first reading.
                    start = timeline.lifetime.earliest(first) // SECOND
                    begin = min(begin, calendar.start(Period.HOUR, start))
                end, due, silent_since = timeline.extent()
                until = calendar.end(Period.HOUR, end // SECOND)
                work.append(Refold(timeline, begin, max(until, old.until)))
                record = record._replace(
                    since=min(old.since, day_of(first)),
                    until=until,
                    horizon=horizon,
                    due=due and max(calendar.start(Period.HOUR, due // SECOND), horizon),
                    silent_since=silent_since,
                    unnamed=max((r.labels.unnamed for r in change.new), default="") or old.unnamed,
                )
            records += [record] * (record != old)
        refold(self._connection, self._state, calendar, work)
        save_records(self._connection, records)


class Refold(NamedTuple):
    """A series, and the whole hours in which its rows may have changed."""

    timeline: Timeline
    begin: int
    end: int


def refold(
    connection: sa.Connection, state: LedgerState, calendar: BillingCalendar, work: Sequence[Refold]
) -> None:
    _note_pending(connection, state, calendar, work)
    by_days = defaultdict(list)
    for timeline, begin, end in work:
        begin = max(begin, state.closed_until)
        for month in pairwise(calendar.bounds(Period.MONTH, begin, end)) if begin < end else ():
            part = Refold(timeline, max(begin, month[0]), min(end, month[1]))
            days = calendar.start(Period.DAY, part.begin), calendar.ceiling(Period.DAY, part.end)
            by_days[days].append(part)
    for (begin, end), parts in by_days.items():
        month = calendar.around(Period.MONTH, begin)
        starts = {
            Period.HOUR: calendar.starts(Period.HOUR, begin, end),
            Period.DAY: calendar.starts(Period.DAY, *month),
            Period.MONTH: month[:1],
        }
        rows = LedgerRows(connection, [part.timeline.series for part in parts], starts)
        for part in parts:
            _refold_month(rows, calendar, part)
        rows.save()


def _refold_month(rows: LedgerRows, calendar: BillingCalendar, part: Refold) -> None:
    timeline, begin, end = part
    series, usage = timeline.series, MonthUsage(timeline, calendar, begin)
    hours = calendar.bounds(Period.HOUR, begin, end)
    found = usage.rows(hours, filter(is_foldable, usage.methods()))
    rows.replace_periods(series, Period.HOUR, hours[:-1], is_foldable, found)
    for whole, smaller in ((Period.DAY, Period.HOUR), (Period.MONTH, Period.DAY)):
        bounds = calendar.bounds(whole, begin, end)
        grouped = defaultdict(list)
        for (period, start, _), lines in rows.of(series).items():
            if period == smaller and bounds[0] <= start < bounds[-1]:
                for line, aggregate in lines.items():
                    if is_foldable(line.method):
                        grouped[line, calendar.start(whole, start)].append(aggregate)
        totals = {}
        for key, each in grouped.items():
            total = merged(each, find_calculation(key[0].method.calculation))
            totals[key] = (
                total._replace(marks=total.marks & KEPT_IN[whole]) if total.marks else total
            )
        rows.replace_periods(series, whole, bounds[:-1], is_foldable, totals)


def _note_pending(
    connection: sa.Connection, state: LedgerState, calendar: BillingCalendar, work: Sequence[Refold]
) -> None:
    """Closed months, and calculations that need every sample, are left for settling."""
    rows: dict[tuple[str, int], Values] = {}
    for timeline, begin, end in work:
        if all(map(is_foldable, timeline.methods())):
            end = min(end, state.closed_until)
        begin, series = max(begin, state.sealed_until), timeline.series
        for month in calendar.starts(Period.MONTH, begin, end) if begin < end else ():
            row = {"series_hash": hash_of(*series), "month": month, "since": max(begin, month)}
            rows[hash_of(*series), month] = row | series._asdict()
    if not rows:
        return
    theirs = PENDING.c.series_hash.in_({series_hash for series_hash, _ in rows})
    for old in connection.execute(sa.select(PENDING).where(theirs)):
        if again := rows.get((old.series_hash, old.month)):
            again["since"] = min(again["since"], old.since)
    upsert(connection, PENDING, [row | {"serial": state.serial} for row in rows.values()])
