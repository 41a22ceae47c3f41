"""Folding the inbox into rows.

Nothing is ever added to a total. The hours that a sample touches are worked out again from their
distinct readings, and then their days and months, so order and repetition cannot matter.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import sqlalchemy as sa

from analytics.profile_sources import batches
from analytics.store import Values, upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, EVIDENCE, INBOX, PENDING
from analytics.usage._aggregate.calculations import find_calculation
from analytics.usage._aggregate.periods import (
    UsageAggregate,
    aggregate_periods,
    is_foldable,
    merged,
    methods_of,
)
from analytics.usage._aggregate.readings import (
    ChargeMethod,
    Reading,
    ReadingLabels,
    RowLabels,
    distinct,
    identity,
)
from analytics.usage._aggregate.window import FoldWindow, window_of
from analytics.usage._calendar import BillingCalendar, Period
from analytics.usage._exact import SECOND
from analytics.usage.ledger._ledger import Ledger, State
from analytics.usage.ledger._storage import inbox as _inbox
from analytics.usage.ledger._storage.blocks import MARGIN, blocks_of, day_of, load_readings
from analytics.usage.ledger._storage.rows import LedgerRows
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import DAY

TOO_LATE = "it is for a month that takes no more adjustments"

_SERIES_AT_ONCE = 250


def fold(ledger: Ledger) -> None:
    """Fold all that is in the inbox now. Each part is one transaction, with its removal."""
    with ledger.database.reading() as connection:
        newest = sa.select(INBOX.c.shard, sa.func.max(INBOX.c.id)).group_by(INBOX.c.shard)
        waiting = connection.execute(newest).all()
    for shard, last in waiting:
        while _fold_part(ledger, shard, last):
            pass


def _fold_part(ledger: Ledger, shard: int, last: int) -> bool:
    with ledger.changing() as (connection, state):
        if not (arrivals := _inbox.take(connection, shard, last)):
            return False
        ledger.update(connection, serial=state.serial + 1)
        _Fold(connection, state, ledger.calendar).run(arrivals, ledger.now())
    return True


@dataclass
class _Change:
    series: SeriesKey
    series_hash: str
    new: list[Reading]
    readings: list[Reading] = field(default_factory=list)

    def join(self, stored: list[Reading]) -> None:
        """Keep as new only what is not stored already."""
        if not stored or stored[-1].time < self.new[0].time:
            self.readings = stored + self.new
            return
        known = set(map(identity, stored))
        self.new = [reading for reading in self.new if identity(reading) not in known]
        self.readings = sorted(stored + self.new, key=identity)


class _Fold:
    def __init__(self, connection: sa.Connection, state: State, calendar: BillingCalendar) -> None:
        self._connection = connection
        self._state = state
        self._calendar = calendar
        self._stamped: dict[ReadingLabels, ReadingLabels] = {}

    def run(self, arrivals: _inbox.Arrivals, now: int) -> None:
        by_days = defaultdict(list)
        sealed, late = self._state.sealed_until * SECOND, []
        for series, readings in arrivals.items():
            late += [(TOO_LATE, [*series, *each]) for each in readings if each.time < sealed]
            if new := distinct(self._stamp(each) for each in readings if each.time >= sealed):
                change = _Change(series, hash_of(*series), new)
                by_days[day_of(new[0]), day_of(new[-1])].append(change)
        _inbox.set_aside(self._connection, late, now)
        for (first, last), changes in by_days.items():
            for some in batches(changes, max(1, _SERIES_AT_ONCE * DAY // (last + DAY - first))):
                self._note_evidence(some)
                windows = self._store_readings(some, first, last)
                self._note_pending(windows)
                self._refold(windows)

    def _stamp(self, reading: Reading) -> Reading:
        time, value, labels, skipped = reading
        if labels not in self._stamped:
            self._stamped[labels] = labels._replace(closed_until=self._state.closed_until)
        return Reading(time, value, self._stamped[labels], skipped)

    def _store_readings(
        self, changes: Sequence[_Change], first: int, last: int
    ) -> dict[SeriesKey, FoldWindow]:
        """Add the readings that are new. Most series need only the same day's to be read."""
        blocks: list[Values] = []
        windows: dict[SeriesKey, FoldWindow] = {}
        for end, begin in pairwise((last + 2 * MARGIN, first, first - DAY, first - 2 * MARGIN)):
            hashes = [change.series_hash for change in changes]
            stored = load_readings(self._connection, hashes, begin, end)
            for change in changes:
                if begin == first:
                    change.join(stored[change.series_hash])
                    days = set(map(day_of, change.new))
                    blocks += blocks_of(change.series_hash, change.readings, days)
                elif earlier := stored[change.series_hash]:
                    change.readings = earlier + change.readings
                else:
                    continue
                if change.new:
                    windows[change.series] = window_of(change.readings, change.new, self._calendar)
            changes = [c for c in changes if c.new and windows[c.series].needs_from < begin]
            if not changes:
                break
        upsert(self._connection, BLOCKS, blocks)
        return windows

    def _note_evidence(self, changes: Sequence[_Change]) -> None:
        if hashes := {c.series_hash for c in changes if any(r.labels.evidence for r in c.new)}:
            known = sa.select(EVIDENCE.c.series_hash).where(EVIDENCE.c.series_hash.in_(hashes))
            hashes -= set(self._connection.scalars(known))
            rows = [{"series_hash": each, "since": self._state.sealed_until} for each in hashes]
            upsert(self._connection, EVIDENCE, rows)

    def _note_pending(self, windows: dict[SeriesKey, FoldWindow]) -> None:
        """Closed months, and calculations that need every sample, are left for settling."""
        rows: dict[tuple[str, int], Values] = {}
        for series, window in windows.items():
            end = window.end
            if all(map(is_foldable, methods_of(window.readings))):
                end = min(end, self._state.closed_until)
            begin = max(window.begin, self._state.sealed_until)
            for month in self._calendar.starts(Period.MONTH, begin, end) if begin < end else ():
                row = {"series_hash": hash_of(*series), "month": month, "since": max(begin, month)}
                rows[hash_of(*series), month] = row | series._asdict()
        if not rows:
            return
        theirs = PENDING.c.series_hash.in_({series_hash for series_hash, _ in rows})
        for old in self._connection.execute(sa.select(PENDING).where(theirs)):
            if again := rows.get((old.series_hash, old.month)):
                again["since"] = min(again["since"], old.since)
        serial = {"serial": self._state.serial}
        upsert(self._connection, PENDING, [row | serial for row in rows.values()])

    def _refold(self, windows: dict[SeriesKey, FoldWindow]) -> None:
        calendar, closed_until = self._calendar, self._state.closed_until
        by_days = defaultdict(list)
        for series, window in windows.items():
            if window.end > closed_until:
                begin = calendar.start(Period.DAY, max(window.begin, closed_until))
                by_days[begin, calendar.ceiling(Period.DAY, window.end)].append(series)
        for (begin, end), keys in by_days.items():
            months = calendar.bounds(Period.MONTH, begin, end)
            starts = {
                Period.HOUR: calendar.starts(Period.HOUR, begin, end),
                Period.DAY: calendar.starts(Period.DAY, months[0], months[-1]),
                Period.MONTH: months[:-1],
            }
            rows = LedgerRows(self._connection, keys, starts)
            for series in keys:
                for method in filter(is_foldable, methods_of(windows[series].readings)):
                    self._refold_series(rows, series, windows[series], method)
            rows.save()

    def _refold_series(
        self, rows: LedgerRows, series: SeriesKey, window: FoldWindow, method: ChargeMethod
    ) -> None:
        calendar, calculation = self._calendar, find_calculation(method.calculation)
        begin = max(window.begin, self._state.closed_until)
        hours = calendar.bounds(Period.HOUR, begin, window.end)
        aggregates = aggregate_periods(series, window.readings, method, hours)
        rows.replace_periods(series, Period.HOUR, hours[:-1], method, aggregates)
        for whole, part in ((Period.DAY, Period.HOUR), (Period.MONTH, Period.DAY)):
            bounds = calendar.bounds(whole, begin, window.end)
            found: dict[tuple[RowLabels, int], list[UsageAggregate]] = defaultdict(list)
            for (period, start, _), lines in rows.of(series).items():
                if period == part and bounds[0] <= start < bounds[-1]:
                    for line, aggregate in lines.items():
                        if line.method == method:
                            found[line, calendar.start(whole, start)].append(aggregate)
            totals = {key: merged(parts, calculation) for key, parts in found.items()}
            rows.replace_periods(series, whole, bounds[:-1], method, totals)
