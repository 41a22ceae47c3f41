"""When each series is next learned, and when one that is no longer listed leaves the plan."""

from collections.abc import Collection

import sqlalchemy as sa

from analytics.store import delete_by_key
from analytics.store.tables import MISSING_SERIES, PLAN_SERIES, hash_of
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.plan import Assignment
from ceilometer_tiered.core.times import DAY, HOUR, WEEK

_SOONEST_REFRESH = 2 * WEEK
_REFRESH_SPREAD_DAYS = 28
# Daily jobs start a little early or late.
_SLACK = HOUR
_GONE_AFTER = 3 * DAY


def next_due(key: SeriesKey, assignment: Assignment, first_sample: int, now: int) -> int:
    """When to learn again a series that has just been learned."""
    if assignment.tier:
        # By owner, so that a fleet that was learned on one day is not refreshed on one day.
        days = int(hash_of(owner_of(key.resource_id)), 16) % _REFRESH_SPREAD_DAYS
        return now + _SOONEST_REFRESH + days * DAY - _SLACK
    has_a_week = first_sample + WEEK - _SLACK
    return has_a_week if has_a_week > now else now + WEEK - _SLACK


def load_due(connection: sa.Connection, plan_id: int) -> dict[SeriesKey, int]:
    """A plan from an earlier release has no such times, and its series are left out."""
    series = PLAN_SERIES.c
    query = sa.select(series.resource_id, series.meter, series.due).filter_by(plan_id=plan_id)
    rows = connection.execute(query.where(series.due.is_not(None)))
    return {SeriesKey(resource_id, meter): due for resource_id, meter, due in rows}


def note_missing(
    connection: sa.Connection, missing: Collection[SeriesKey], now: int
) -> set[SeriesKey]:
    """Record the series that this listing lacks. Return those that every listing has for days."""
    keys = {hash_of(*key): key for key in missing}
    since = {row.series_hash: row.since for row in connection.execute(sa.select(MISSING_SERIES))}
    delete_by_key(connection, MISSING_SERIES, [{"series_hash": h} for h in since.keys() - keys])
    if new := [{"series_hash": each, "since": now} for each in keys.keys() - since.keys()]:
        connection.execute(sa.insert(MISSING_SERIES), new)
    return {key for each, key in keys.items() if now - since.get(each, now) >= _GONE_AFTER - _SLACK}
