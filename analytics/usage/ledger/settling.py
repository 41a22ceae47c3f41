"""Work that needs a series' whole month: percentiles, classes at a URL, and adjustments."""

import logging

import sqlalchemy as sa

from analytics.store import Unavailable
from analytics.store.usage_tables import PENDING
from analytics.usage.calendar import Period
from analytics.usage.ledger.adjustments import adjustments, billed_for, causes_of, is_metered
from analytics.usage.ledger.blocks import load_timeline
from analytics.usage.ledger.database import Ledger, rules_of
from analytics.usage.ledger.rows import LedgerRows, Slot
from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.periods import Finder, MonthUsage, is_foldable
from analytics.usage.rules.readings import ChargeMethod
from ceilometer_tiered.core import SeriesKey, TieredError

LOG = logging.getLogger(__name__)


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
