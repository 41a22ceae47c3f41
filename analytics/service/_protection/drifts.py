"""Series that agents found drifting. Each stays at full sampling until it is learned again."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from analytics.profile_sources import batches
from analytics.revisions import SWINGS_FORGOTTEN_AFTER, Drift
from analytics.store import put, tell_agents
from analytics.store.tables import DRIFTS, PLAN_SERIES, hash_of
from ceilometer_tiered.core import SeriesKey

_KEYS_A_QUERY = 900


def active_drifts(connection: sa.Connection) -> dict[SeriesKey, Drift]:
    rows = connection.execute(sa.select(DRIFTS).filter_by(active=True).order_by("series_hash"))
    drifts = (Drift(SeriesKey(row.resource_id, row.meter), row.since, row.swings) for row in rows)
    return {drift.key: drift for drift in drifts}


def new_drifts(
    connection: sa.Connection, plan_id: int, keys: Sequence[SeriesKey]
) -> list[SeriesKey]:
    """Those of these series that the plan has, and that are not yet known to drift."""
    series = PLAN_SERIES.c
    known = sa.select(DRIFTS.c.series_hash).filter_by(active=True)
    query = sa.select(series.resource_id, series.meter).filter_by(plan_id=plan_id)
    query = query.where(series.series_hash.not_in(known))
    return [
        SeriesKey(*row)
        for batch in batches([hash_of(*key) for key in set(keys)], _KEYS_A_QUERY)
        for row in connection.execute(query.where(series.series_hash.in_(batch)))
    ]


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


def forget_old_drifts(connection: sa.Connection, plan_id: int | None, now: int) -> None:
    """Remove the drifts that ended long ago, and those of series that the active plan lacks."""
    old = DRIFTS.c.since < now - SWINGS_FORGOTTEN_AFTER
    connection.execute(sa.delete(DRIFTS).where(old).filter_by(active=False))
    in_plan = sa.exists().where(
        PLAN_SERIES.c.plan_id == plan_id, PLAN_SERIES.c.series_hash == DRIFTS.c.series_hash
    )
    connection.execute(sa.delete(DRIFTS).where(~in_plan).filter_by(active=False))
    if connection.execute(sa.delete(DRIFTS).where(~in_plan)).rowcount:
        tell_agents(connection)
