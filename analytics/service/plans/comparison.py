"""What one stored plan changes of another, found without decoding either."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import sqlalchemy as sa

from analytics.revisions import AssignmentSummary, PlanDiff, SeriesChange, diff_plans
from analytics.store import load_plan, treatment_in
from analytics.store.tables import PLAN_SERIES
from ceilometer_tiered.core import SeriesKey

_OLD, _NEW = PLAN_SERIES.alias("before"), PLAN_SERIES.alias("after")
_shared_summary = lru_cache(maxsize=1024)(AssignmentSummary)


def compare_plans(connection: sa.Connection, old_id: int | None, new_id: int) -> PlanDiff:
    """The diff of two stored plans, the same as `diff_plans` would give."""
    new = load_plan(connection, new_id, ())
    old = load_plan(connection, old_id, ()) if old_id else replace(new, tiers={})
    tiers = diff_plans(old, new)
    changes = sorted(_changes(connection, old_id, new_id), key=lambda change: change.key)
    members = count_members(connection, new_id)
    removed = sum(change.removed for change in changes)
    stayed = members - Counter(change.new.tier for change in changes if change.new)
    affected = len(changes) + sum(stayed[name] for name in tiers.tiers_rescheduled)
    share = affected / max(members.total() + removed, 1)
    return replace(tiers, series=tuple(changes), share_changed=share)


def count_members(connection: sa.Connection, plan_id: int) -> Counter[str | None]:
    """The number of series in each tier. None stands for no tier of their own."""
    counting = sa.select(PLAN_SERIES.c.tier, sa.func.count()).filter_by(plan_id=plan_id)
    return Counter({row[0]: row[1] for row in connection.execute(counting.group_by("tier"))})


def _changes(connection: sa.Connection, old_id: int | None, new_id: int) -> Iterator[SeriesChange]:
    same = _OLD.c.series_hash == _NEW.c.series_hash
    rewritten = (
        sa.select(_NEW.c.resource_id, _NEW.c.meter, _OLD.c.entry, _NEW.c.entry)
        .outerjoin_from(_NEW, _OLD, same & (_OLD.c.plan_id == old_id))
        .where(_NEW.c.plan_id == new_id, _OLD.c.entry.is_(None) | (_OLD.c.entry != _NEW.c.entry))
    )
    removed = sa.select(_OLD.c.resource_id, _OLD.c.meter, _OLD.c.entry, sa.null()).where(
        _OLD.c.plan_id == old_id, ~sa.exists().where(same, _NEW.c.plan_id == new_id)
    )
    for query in (rewritten, removed):
        for resource_id, meter, before, after in connection.execute(query):
            old, new = _summary_of(before), _summary_of(after)
            if old is not new and old != new:
                yield SeriesChange(SeriesKey(resource_id, meter), old, new)


def _summary_of(written: str | None) -> AssignmentSummary | None:
    if written is None:
        return None
    entry = json.loads(written)
    told = treatment_in(entry)
    return _shared_summary(entry["tier"], str(told.sampling), str(told.storage))
