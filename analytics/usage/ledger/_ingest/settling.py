"""Work that needs a series' whole month: percentiles, classes at a URL, and adjustments."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from analytics.store import Unavailable
from analytics.store.usage_tables import PENDING
from analytics.usage._aggregate.calculations import find_calculation
from analytics.usage._aggregate.periods import (
    Finder,
    UsageAggregate,
    aggregate_periods,
    is_foldable,
    methods_of,
)
from analytics.usage._aggregate.readings import ChargeMethod, Reading, RowLabels
from analytics.usage._calendar import BillingCalendar, Period
from analytics.usage.ledger._ledger import Ledger
from analytics.usage.ledger._storage.blocks import load_around
from analytics.usage.ledger._storage.rows import LedgerRows, SeriesRows, Slot
from ceilometer_tiered.core import SeriesKey, TieredError

LOG = logging.getLogger(__name__)

_Results = dict[tuple[ChargeMethod, Period], dict[tuple[RowLabels, int], UsageAggregate]]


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
        readings = load_around(connection, series_hash, month, end)
    series, is_closed = SeriesKey(pending.resource_id, pending.meter), month < seen.closed_until
    periods = [Period.MONTH] if is_closed else list(Period)
    bounds = {period: calendar.bounds(period, pending.since, end) for period in periods}
    # Outside the lock, since a class at a URL may be slow.
    results = _work_out(series, readings, bounds, is_closed, find)
    with ledger.changing() as (connection, state):
        if state.closed_until != seen.closed_until or connection.execute(entry).first() != pending:
            return
        if is_closed:
            rows = _adjusted(connection, calendar, pending, state.closed_until, results)
        else:
            rows = LedgerRows(connection, [series], {p: each[:-1] for p, each in bounds.items()})
            for (method, period), aggregates in results.items():
                rows.replace_periods(series, period, bounds[period][:-1], method, aggregates)
        rows.save()
        connection.execute(sa.delete(PENDING).filter_by(series_hash=series_hash, month=month))


def _work_out(
    series: SeriesKey,
    readings: Sequence[Reading],
    bounds: dict[Period, list[int]],
    everything: bool,
    find: Finder,
) -> _Results:
    return {
        (method, period): aggregate_periods(series, readings, method, each, find)
        for method in methods_of(readings)
        if everything or not is_foldable(method)
        for period, each in bounds.items()
    }


def _adjusted(
    connection: sa.Connection,
    calendar: BillingCalendar,
    pending: sa.Row[Any],
    booked: int,
    results: _Results,
) -> LedgerRows:
    """The open month gets whatever the closed ones lack of what the samples now give."""
    series, month = SeriesKey(pending.resource_id, pending.meter), pending.month
    months = calendar.starts(Period.MONTH, month, booked + 1)
    rows = LedgerRows(connection, [series], {Period.MONTH: months})
    billed = billed_for(rows.of(series), month, booked)
    for (method, _), aggregates in results.items():
        owed = {line: [finished(line, aggregate)] for (line, _), aggregate in aggregates.items()}
        differences = {
            line: difference(owed.get(line, []), billed.get(line, []))
            for line in owed.keys() | {line for line in billed if line.method == method}
        }
        changed = {line: aggregate for line, aggregate in differences.items() if any(aggregate)}
        rows.replace(series, Slot(Period.MONTH, booked, month), method, changed)
    return rows


def finished(line: RowLabels, aggregate: UsageAggregate) -> UsageAggregate:
    """A row in the form of an adjustment, which can be added and subtracted."""
    amount = aggregate.finished(find_calculation(line.method.calculation))
    return UsageAggregate(aggregate.samples, aggregate.covered, amount or 0)


def billed_for(
    series_rows: SeriesRows, month: int, until: int
) -> dict[RowLabels, list[UsageAggregate]]:
    """A month's rows, and its adjustments in the months before `until`."""
    billed = defaultdict(list)
    for slot, lines in series_rows.items():
        for line, aggregate in lines.items():
            if slot == Slot(Period.MONTH, month):
                billed[line].append(finished(line, aggregate))
            elif slot.adjusts == month and slot.start < until:
                billed[line].append(aggregate)
    return billed


def difference(owed: Sequence[UsageAggregate], billed: Sequence[UsageAggregate]) -> UsageAggregate:
    def net(field: str) -> int:
        return sum(getattr(t, field) for t in owed) - sum(getattr(t, field) for t in billed)

    return UsageAggregate(net("samples"), net("covered"), net("amount"))
