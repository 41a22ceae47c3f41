"""Series that agents found drifting. Each stays at full sampling until it is learned again."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from analytics.service._protection import only
from analytics.store._database import put, tell_agents
from analytics.store._tables import DRIFTS, PLAN_SERIES, hash_of
from ceilometer_tiered._core.override import Ground, Override
from ceilometer_tiered._core.series import SeriesKey
from ceilometer_tiered._core.times import DAY, format_time

# A series that has kept its tier for this long starts with a clean record.
_SWINGS_FORGOTTEN_AFTER = 90 * DAY
_MOST_DOUBLINGS = 2


@dataclass(frozen=True)
class Drift:
    key: SeriesKey
    since: int
    swings: int

    def is_ripe(self, now: int, relearn_after: int) -> bool:
        """A series that swings between tiers must show a longer pattern each time."""
        return now - self.since >= relearn_after << min(self.swings - 1, _MOST_DOUBLINGS)

    def as_override(self) -> Override:
        return Override(Ground.DRIFT, only(self.key), f"drifting since {format_time(self.since)}")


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
        recent = before and now - before.since < _SWINGS_FORGOTTEN_AFTER
        swings = before.swings + 1 if before and recent else 1
        put(connection, DRIFTS, identity, **key._asdict(), since=now, active=True, swings=swings)
        tell_agents(connection)


def end_drifts(connection: sa.Connection, plan_id: int, learned_at: int) -> None:
    """End the drifts that this plan has learned from, and those of series that it has dropped."""
    in_plan = sa.select(PLAN_SERIES.c.series_hash).filter_by(plan_id=plan_id)
    untouched = in_plan.filter_by(relearned=False)
    settled = DRIFTS.c.series_hash.not_in(untouched) & (DRIFTS.c.since <= learned_at)
    connection.execute(sa.update(DRIFTS).where(settled).values(active=False))


def forget_old_drifts(connection: sa.Connection, now: int) -> None:
    old = DRIFTS.c.since < now - _SWINGS_FORGOTTEN_AFTER
    connection.execute(sa.delete(DRIFTS).filter_by(active=False).where(old))
