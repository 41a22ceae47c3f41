"""Working out some series' hours again, and from those their days and months."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store import Values, upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import PENDING
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.database import State
from analytics.usage.ledger.rows import LedgerRows
from analytics.usage.marks import KEPT_IN
from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.periods import MonthUsage, Timeline, is_foldable, merged


class Refold(NamedTuple):
    """A series, and the whole hours in which its rows may have changed."""

    timeline: Timeline
    begin: int
    end: int


def refold(
    connection: sa.Connection, state: State, calendar: BillingCalendar, work: Sequence[Refold]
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
            totals[key] = total._replace(marks=total.marks & KEPT_IN[whole]) if total.marks else total
        rows.replace_periods(series, whole, bounds[:-1], is_foldable, totals)


def _note_pending(
    connection: sa.Connection, state: State, calendar: BillingCalendar, work: Sequence[Refold]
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
