"""Work that needs a series' whole month: percentiles, classes at a URL, and adjustments."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store.database import Unavailable
from analytics.store.usage_tables import PENDING
from analytics.usage.amounts import SECOND
from analytics.usage.calendar import Period
from analytics.usage.ledger.blocks import load_timeline
from analytics.usage.ledger.database import Ledger, rules_of
from analytics.usage.ledger.rows import LedgerRows, SeriesRows, Slot
from analytics.usage.marks import AdjustmentCause
from analytics.usage.rules.calculations import ENTERED, Additive, find_calculation
from analytics.usage.rules.events import EventKind
from analytics.usage.rules.periods import (
    Aggregates,
    Finder,
    MonthUsage,
    Timeline,
    UsageAggregate,
    is_foldable,
    merged,
)
from analytics.usage.rules.readings import ChargeMethod, RowLabels
from ceilometer_tiered.core import SeriesKey, TieredError

LOG = logging.getLogger(__name__)
_Rows = Mapping[RowLabels, UsageAggregate]


def settle(ledger: Ledger, find: Finder = find_calculation) -> None:
    """Work out all that is pending. A series that fails stays so, and holds up no other."""
    with ledger.database.reading() as connection:
        keys = connection.execute(sa.select(PENDING.c.series_hash, PENDING.c.month)).all()
    failures = set()
    for series_hash, month in keys:
        try:
            _settle(ledger, series_hash, month, find)
        except Unavailable:
            raise
        except TieredError as error:
            failures.add(str(error))
    for failure in sorted(failures):
        LOG.warning("Some usage stays pending: %s", failure)


def _settle(ledger: Ledger, series_hash: str, month: int, find: Finder) -> None:
    calendar, end = ledger.calendar, ledger.calendar.end(Period.MONTH, month)
    entry = sa.select(PENDING).filter_by(series_hash=series_hash, month=month)
    with ledger.reading() as (connection, seen):
        if (pending := connection.execute(entry).first()) is None:
            return
        series = SeriesKey(pending.resource_id, pending.meter)
        timeline = load_timeline(connection, seen, series, month, end)
    # Outside the lock, since a class at a URL may be slow.
    usage = MonthUsage(timeline, calendar, month, find, rules_of(seen, month))
    is_closed = month < seen.closed_until
    methods = [method for method in usage.methods() if is_closed or _is_settled(method)]
    periods = [Period.MONTH] if is_closed else list(Period)
    bounds = {period: calendar.bounds(period, pending.since, end) for period in periods}
    results = {period: usage.rows(each, methods) for period, each in bounds.items()}
    with ledger.changing() as (connection, state):
        booked = state.closed_until
        if booked != seen.closed_until or connection.execute(entry).first() != pending:
            return
        if is_closed:
            months = calendar.starts(Period.MONTH, month, booked + 1)
            rows = LedgerRows(connection, [series], {Period.MONTH: months})
            billed = billed_for(rows.of(series), month, booked)
            lacking = adjustments(
                results[Period.MONTH], billed, causes=causes_of(timeline, month, end)
            )
            rows.replace(series, Slot(Period.MONTH, booked, month), is_metered, lacking)
        else:
            rows = LedgerRows(connection, [series], {p: each[:-1] for p, each in bounds.items()})
            for period, found in results.items():
                rows.replace_periods(series, period, bounds[period][:-1], _is_settled, found)
        rows.save()
        connection.execute(sa.delete(PENDING).filter_by(series_hash=series_hash, month=month))


def _is_settled(method: ChargeMethod) -> bool:
    return not is_foldable(method)


class Billed(NamedTuple):
    """A series' rows in a closed month, and the adjustments that each has had."""

    rows: _Rows
    adjusted: Mapping[RowLabels, list[UsageAggregate]]


def is_metered(method: ChargeMethod) -> bool:
    return method.calculation not in ENTERED


def billed_for(series_rows: SeriesRows, month: int, until: int) -> Billed:
    """A month's rows, and its adjustments in the months before `until`."""
    adjusted = defaultdict(list)
    for slot, lines in series_rows.items():
        for line, aggregate in lines.items():
            if slot.adjusts == month and slot.start < until and is_metered(line.method):
                adjusted[line].append(aggregate)
    return Billed(series_rows[Slot(Period.MONTH, month)], adjusted)


def causes_of(timeline: Timeline, month: int, end: int) -> int:
    """What has come since a month closed, of all that could bear on it."""
    readings = [each for each in timeline.readings if each.time < end * SECOND]
    events = [e for e in timeline.events if e.closed_until > month and e.time < end * SECOND]
    is_corrected = any(
        (labels.voided or 0) > month or any(undone > month for _, undone in labels.unvoided)
        for labels in {reading.labels for reading in readings}
    )
    by_hand = [e for e in events if e.state.startswith("#") or e.kind == EventKind.UNDONE]
    causes = (
        AdjustmentCause.LATE_SAMPLES * any(each.labels.closed_until > month for each in readings)
        | AdjustmentCause.LATE_EVENTS
        * any(e not in by_hand and e.kind != EventKind.DATED for e in events)
        | AdjustmentCause.CORRECTION * (is_corrected or bool(by_hand))
    )
    # Otherwise a later sample closed a gap that began in the month.
    return causes or int(AdjustmentCause.LATE_SAMPLES)


def adjustments(found: Aggregates, billed: Billed, by_row: bool = False, causes: int = 0) -> _Rows:
    """The rows to book. Release 0.1.0 compared `by_row`, which bills a highest value twice."""
    owed = {line: aggregate for (line, _), aggregate in found.items()}
    groups = defaultdict(list)
    for line in sorted({*owed, *billed.rows, *billed.adjusted}):
        # An invoice has one quantity for a series, however many rows make it up.
        is_apart = by_row or isinstance(find_calculation(line.method.calculation), Additive)
        groups[line if is_apart else (line.project_id, line.method)].append(line)
    lacking = {}
    for lines in groups.values():
        if (difference := _difference(lines, owed, billed)).amount:
            sign = 1 if difference.amount > 0 else -1
            own = {line: sign * (_difference([line], owed, billed).amount or 0) for line in lines}
            lacking[max(own, key=own.__getitem__)] = difference._replace(
                marks=difference.marks | causes
            )
    return lacking


def _difference(lines: list[RowLabels], owed: _Rows, billed: Billed) -> UsageAggregate:
    calculation = find_calculation(lines[0].method.calculation)

    def whole(rows: _Rows) -> UsageAggregate:
        total = merged((rows[line] for line in lines if line in rows), calculation)
        return total._replace(amount=total.finished(calculation))

    def sum_of(field: str, rows: Iterable[UsageAggregate]) -> int:
        return sum(getattr(row, field) or 0 for row in rows)

    now = whole(owed)
    before = [whole(billed.rows), *(row for line in lines for row in billed.adjusted.get(line, ()))]
    samples, covered, amount = (
        sum_of(name, [now]) - sum_of(name, before) for name in ("samples", "covered", "amount")
    )
    return UsageAggregate(samples, covered, amount, marks=now.marks)
