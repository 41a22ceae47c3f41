"""Series that agents found drifting. Each stays at full sampling until it is learned again."""

from collections.abc import Collection

import sqlalchemy as sa

from analytics.revisions import SWINGS_FORGOTTEN_AFTER, Drift
from analytics.store import put, tell_agents
from analytics.store.tables import DRIFTS, PLAN_SERIES, hash_of
from ceilometer_tiered.core import SeriesKey


def active_drifts(connection: sa.Connection) -> dict[SeriesKey, Drift]:
    rows = connection.execute(sa.select(DRIFTS).filter_by(active=True).order_by("series_hash"))
    drifts = (Drift(SeriesKey(row.resource_id, row.meter), row.since, row.swings) for row in rows)
    return {drift.key: drift for drift in drifts}


def record_drifts(connection: sa.Connection, keys: Collection[SeriesKey], now: int) -> None:
    for key in keys:
        identity = {"series_hash": hash_of(*key)}
        before = connection.execute(sa.select(DRIFTS).filter_by(**identity)).first()
        if before and before.active:
            continue
        swings = Drift.after(
            Drift(key, before.since, before.swings) if before else None, key, now
        ).swings
        put(connection, DRIFTS, identity, **key._asdict(), since=now, active=True, swings=swings)
        tell_agents(connection)


def end_drifts(connection: sa.Connection, plan_id: int, learned_at: int) -> None:
    """End the drifts that this plan has learned from, and those of series that it has dropped."""
    in_plan = sa.select(PLAN_SERIES.c.series_hash).filter_by(plan_id=plan_id)
    untouched = in_plan.filter_by(relearned=False)
    settled = DRIFTS.c.series_hash.not_in(untouched) & (DRIFTS.c.since <= learned_at)
    connection.execute(sa.update(DRIFTS).where(settled).values(active=False))


def forget_old_drifts(connection: sa.Connection, now: int) -> None:
    old = DRIFTS.c.since < now - SWINGS_FORGOTTEN_AFTER
    connection.execute(sa.delete(DRIFTS).filter_by(active=False).where(old))
