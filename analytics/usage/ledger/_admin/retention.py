"""Dropping what is old. Nothing of an open month is ever dropped."""

from dataclasses import dataclass

import sqlalchemy as sa

from analytics.store.usage_tables import BLOCKS, CLOSINGS, EVIDENCE, LINES, PENDING, ROWS, SET_ASIDE
from analytics.usage._calendar import Period
from analytics.usage.ledger._ledger import Ledger
from analytics.usage.ledger._storage.blocks import MARGIN
from ceilometer_tiered.core.times import DAY


@dataclass(frozen=True)
class Retention:
    """Seconds to keep things. `late` counts from a month's closing, the others from its end."""

    late: int
    hours: int
    days: int
    months: int
    evidence: int
    set_aside: int


def expire(ledger: Ledger, retention: Retention) -> None:
    """Drop what is old. The limits move first, so no query reads a month that is half gone."""
    limits = _move_limits(ledger, retention)
    for period in Period:
        _drop(ledger, ROWS.c.start, limits[f"{period}_from"], ROWS.c.period == str(period))
    ordinary = ~sa.exists().where(EVIDENCE.c.series_hash == BLOCKS.c.series_hash)
    _drop(ledger, BLOCKS.c.day, limits["sealed_until"] - MARGIN - DAY, ordinary)
    _drop(ledger, BLOCKS.c.day, limits["evidence_from"] - MARGIN - DAY, sa.true())
    with ledger.changing() as (connection, _):
        old = SET_ASIDE.c.received < ledger.now() - retention.set_aside
        connection.execute(sa.delete(SET_ASIDE).where(old))
        expired = sa.delete(CLOSINGS).where(CLOSINGS.c.month < limits["month_from"])
        if connection.execute(expired).rowcount:
            used = sa.select(ROWS.c.line_id).filter_by(period=str(Period.MONTH)).subquery()
            unused = ~sa.exists().where(used.c.line_id == LINES.c.id)
            connection.execute(sa.delete(LINES).where(unused))


def _move_limits(ledger: Ledger, retention: Retention) -> dict[str, int]:
    calendar, now = ledger.calendar, ledger.now()

    def aged(age: int) -> int:
        return calendar.start(Period.MONTH, now - age) if age < now else 0

    with ledger.changing() as (connection, state):
        due = sa.select(sa.func.max(CLOSINGS.c.month)).where(
            CLOSINGS.c.closed <= now - retention.late
        )
        sealed = calendar.end(Period.MONTH, last) if (last := connection.scalar(due)) else 0
        sealed = min(sealed, connection.scalar(sa.select(sa.func.min(PENDING.c.month))) or sealed)
        hours = min(aged(retention.hours), state.closed_until)
        days = min(aged(retention.days), hours)
        limits = {
            "sealed_until": sealed,
            "hour_from": hours,
            "day_from": days,
            "month_from": min(aged(retention.months), days, sealed),
            "evidence_from": min(aged(retention.evidence), sealed),
        }
        limits = {name: max(limit, getattr(state, name)) for name, limit in limits.items()}
        if state.closed_until:
            ledger.update(connection, **limits)
    return limits


def _drop(ledger: Ledger, time: sa.Column[int], before: int, which: sa.ColumnElement[bool]) -> None:
    """Delete a day at a time, to keep transactions short."""
    while True:
        with ledger.database.writing() as connection:
            first = connection.scalar(sa.select(sa.func.min(time)).where(which, time < before))
            if first is None:
                return
            connection.execute(sa.delete(time.table).where(which, time < min(first + DAY, before)))
