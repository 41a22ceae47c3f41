"""An hour's quantities for CloudKitty, which rates each hour once.

An hour that it has asked for is always given as it was then. What changes in it later is posted,
as is any adjustment, credit or debit, and goes with the next hour that it has not asked for.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from analytics.store.usage_tables import LINES, POSTINGS, ROWS
from analytics.usage.amounts import as_decimal
from analytics.usage.calendar import Period
from analytics.usage.ledger.database import Ledger
from analytics.usage.ledger.totals import label_column
from analytics.usage.rules.calculations import quantity_of
from analytics.usage.rules.readings import ChargeMethod


def rate(
    ledger: Ledger, begin: int, end: int, meter: str, project_id: str | None, labels: Sequence[str]
) -> dict[str, Any]:
    """The quantities of the hours that start in this time, for each set of these labels."""
    _note_asked(ledger, begin, end)
    own = [LINES.c.meter == meter, *([LINES.c.project_id == project_id] if project_id else [])]
    keys = [LINES.c[name] for name in ChargeMethod._fields] + list(map(label_column, labels))
    with ledger.reading() as (connection, state):

        def found(table: sa.Table, *which: sa.ColumnElement[bool]) -> Sequence[Any]:
            lines = sa.select(table.c.amount, *keys).join_from(
                table, LINES, table.c.line_id == LINES.c.id
            )
            return connection.execute(lines.where(*own, *which)).all()

        is_hour = ROWS.c.period == str(Period.HOUR)
        hours = found(ROWS, is_hour, ROWS.c.start.between(begin, end - 1))
        since = found(POSTINGS, POSTINGS.c.concerns.between(begin, end - 1))
        posted = found(POSTINGS, POSTINGS.c.booked.between(begin, end - 1))
        has_earlier = sa.select(ROWS.c.start).where(is_hour, ROWS.c.start < end).limit(1)
        is_before = end <= state.rated_from and connection.scalar(has_earlier) is None
    amounts: dict[tuple[str, ...], int] = defaultdict(int)
    for rows, sign in ((hours, 1), (since, -1), (posted, 1)):
        for amount, *key in rows:
            if amount is not None:
                amounts[tuple(key)] += sign * amount
    return {
        "is_kept": not is_before and begin >= state.month_from,
        "calculations": sorted({row.calculation for row in hours}),
        "quantities": [
            {
                "calculation": key[0],
                "unit": key[1],
                "exact": as_decimal(quantity_of(amount, ChargeMethod(*key[:3]))),
                "labels": dict(zip(labels, key[3:], strict=True)),
            }
            for key, amount in sorted(amounts.items())
        ],
    }


def _note_asked(ledger: Ledger, begin: int, end: int) -> None:
    with ledger.reading() as (_, state):
        if end <= (state.rated_until or 0):
            return
    with ledger.changing() as (connection, state):
        until = max(end, state.rated_until or 0)
        ledger.update(connection, rated_from=state.rated_from or begin, rated_until=until)
