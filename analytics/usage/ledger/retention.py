"""Dropping what is old. Nothing of an open month is ever dropped."""

from dataclasses import dataclass

import sqlalchemy as sa

from analytics.profile_sources.rest import batches
from analytics.store.usage_tables import (
    BLOCKS,
    CLOSINGS,
    EVENTS,
    EVIDENCE,
    LINES,
    NAMES,
    PENDING,
    POSTINGS,
    ROWS,
    SERIES,
    SET_ASIDE,
)
from analytics.usage.amounts import SECOND
from analytics.usage.calendar import Period
from analytics.usage.ledger.blocks import MARGIN
from analytics.usage.ledger.database import Ledger
from analytics.usage.ledger.rows import build_index
from analytics.usage.rules.events import EventKind
from analytics.usage.rules.lifetimes import REACH
from ceilometer_tiered.core.times import DAY

_KEYS_AT_ONCE = 200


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
    build_index(ledger)
    with ledger.reading() as (_, state):
        is_rated, hours_dropped = bool(state.rated_until), state.hour_from
    limits = _move_limits(ledger, retention)
    for period in Period:
        which = ROWS.c.period == str(period)
        _drop(ledger, ROWS.c.start, limits["month_from"], which)
        # CloudKitty erases hours before it asks for them again, so its hours last as months do.
        if period is Period.HOUR and is_rated:
            rated = sa.select(LINES.c.id).where(LINES.c.calculation.startswith("hourly "))
            which &= ROWS.c.line_id.not_in(rated) & (ROWS.c.start >= hours_dropped)
        _drop(ledger, ROWS.c.start, limits[f"{period}_from"], which)
    _drop(ledger, POSTINGS.c.booked, limits["month_from"], sa.true())
    has_evidence = sa.select(EVIDENCE.c.series_hash)
    owners = sa.select(SERIES.c.owner_hash).where(SERIES.c.series_hash.in_(has_evidence))
    # A transfer has no size of its own, and so needs the samples before it.
    sold = sa.select(EVENTS.c.owner_hash).filter_by(kind=str(EventKind.TRANSFERRED))
    whole = has_evidence.union(sa.select(SERIES.c.series_hash).where(SERIES.c.owner_hash.in_(sold)))
    reports = EVENTS.c.kind == str(EventKind.EXISTS)
    for name, keeps_evidence in (("sealed_until", True), ("evidence_from", False)):
        before = limits[name] - MARGIN - DAY
        blocks = BLOCKS.c.series_hash.not_in(whole) if keeps_evidence else sa.true()
        events = EVENTS.c.owner_hash.not_in(owners) if keeps_evidence else sa.true()
        _thin(ledger, BLOCKS.c.series_hash, BLOCKS.c.day, before, blocks)
        _thin(ledger, EVENTS.c.owner_hash, EVENTS.c.time, before * SECOND, reports & events)
    _forget_series(ledger, limits["sealed_until"] - REACH // SECOND, limits["evidence_from"])
    with ledger.changing() as (connection, _):
        old = SET_ASIDE.c.received < ledger.now() - retention.set_aside
        connection.execute(sa.delete(SET_ASIDE).where(old))
        expired = sa.delete(CLOSINGS).where(CLOSINGS.c.month < limits["month_from"])
        if connection.execute(expired).rowcount:
            used = sa.select(ROWS.c.line_id).filter_by(period=str(Period.MONTH)).subquery()
            unused = ~sa.exists().where(used.c.line_id == LINES.c.id)
            connection.execute(sa.delete(LINES).where(unused))
            gone = NAMES.c.id.not_in(sa.select(LINES.c.resource_id))
            connection.execute(sa.delete(NAMES).filter_by(kind="resource_id").where(gone))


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


def _thin(
    ledger: Ledger,
    key: sa.Column[str],
    time: sa.Column[int],
    before: int,
    which: sa.ColumnElement[bool],
) -> None:
    """Of what is older than a time, keep only each key's last, which what follows may rest on."""
    last = sa.select(key, sa.func.max(time)).where(which, time < before).group_by(key)
    with ledger.database.reading() as connection:
        found = connection.execute(last.having(sa.func.min(time) < sa.func.max(time))).all()
    older = sa.delete(time.table).where(which, key == sa.bindparam("k"), time < sa.bindparam("t"))
    for some in batches(found, _KEYS_AT_ONCE):
        with ledger.database.writing() as connection:
            connection.execute(older, [{"k": each, "t": latest} for each, latest in some])


def _forget_series(ledger: Ledger, ended: int, evidence_from: int) -> None:
    """Drop the last samples and the events of what ended too long ago to go on."""
    if ended <= 0:
        return
    is_evidence = SERIES.c.series_hash.in_(sa.select(EVIDENCE.c.series_hash))
    is_over = (SERIES.c.until < ended) & (~is_evidence | (SERIES.c.until < evidence_from))
    with ledger.changing() as (connection, _):
        over = sa.select(SERIES.c.series_hash).where(is_over)
        connection.execute(sa.delete(BLOCKS).where(BLOCKS.c.series_hash.in_(over)))
        connection.execute(sa.delete(SERIES).where(is_over))
        unowned = ~sa.exists().where(SERIES.c.owner_hash == EVENTS.c.owner_hash)
        connection.execute(sa.delete(EVENTS).where(EVENTS.c.time < ended * SECOND, unowned))


def _drop(ledger: Ledger, time: sa.Column[int], before: int, which: sa.ColumnElement[bool]) -> None:
    """Delete a day at a time, to keep transactions short."""
    while True:
        with ledger.database.writing() as connection:
            first = connection.scalar(sa.select(sa.func.min(time)).where(which, time < before))
            if first is None:
                return
            connection.execute(sa.delete(time.table).where(which, time < min(first + DAY, before)))
