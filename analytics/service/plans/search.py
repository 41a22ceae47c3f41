"""A stored plan's series in memory, to search it and to compare it with another."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from analytics.learning.revisions import AssignmentSummary, PlanDiff, SeriesChange, diff_plans
from analytics.store.plans import load_plan, treatment_in
from analytics.store.tables import PLAN_SERIES
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.policy import Selector, matches_any

# The key under which Ceilometer and Gnocchi give an instance's name.
NAME = "display_name"

_ROWS_AT_ONCE = 200
_OLD, _NEW = PLAN_SERIES.alias("before"), PLAN_SERIES.alias("after")
_shared_summary = lru_cache(maxsize=1024)(AssignmentSummary)


class IndexedSeries(NamedTuple):
    text: str
    series_hash: str
    resource_id: str
    meter: str
    project_id: str | None
    metadata: Mapping[str, str]
    tier: str | None

    @property
    def facts(self) -> Facts:
        return Facts(SeriesKey(self.resource_id, self.meter), self.project_id, self.metadata)


class SeriesIndex:
    """The searchable text and the facts of each series in a plan, by resource and meter."""

    def __init__(self, connection: sa.Connection, plan_id: int) -> None:
        series = PLAN_SERIES.c
        query = sa.select(
            *(series.series_hash, series.resource_id, series.meter, series.project_id),
            *(sa.cast(series.resource_metadata, sa.Text), series.tier),
        ).filter_by(plan_id=plan_id)
        self.entries: list[IndexedSeries] = []
        # A resource's series share these, which would otherwise take most of the memory.
        decoded, same = cache(json.loads), cache(lambda text: text)
        for rows in connection.execute(query).partitions(_ROWS_AT_ONCE):
            for key, resource, meter, project, written, tier in rows:
                metadata = decoded(written)
                text = f"\0{resource}\0{meter}\0{project or ''}\0{metadata.get(NAME, '')}\0"
                names = same(resource), same(meter), same(project)
                self.entries.append(
                    IndexedSeries(text.casefold(), key, *names, metadata, same(tier))
                )
        self.entries.sort(key=attrgetter("text"))
        self._groups = cache(self._group)

    def find(self, words: Sequence[str], project_names: Mapping[str, str]) -> list[IndexedSeries]:
        """The series with every word. Those of which more words are a whole name come first."""
        entries, words = self.entries, [word.casefold() for word in words]
        names: dict[str | None, str] = {p: name.casefold() for p, name in project_names.items()}
        for word in words:
            projects = {project for project, name in names.items() if word in name}
            entries = [e for e in entries if word in e.text or e.project_id in projects]
        if not words:
            return entries
        # A name may have spaces.
        wholes = [f"\0{each}\0" for each in {*words, " ".join(words)}]

        def inexactness(entry: IndexedSeries) -> int:
            text = f"{entry.text}{names.get(entry.project_id, '')}\0"
            return sum(whole not in text for whole in wholes)

        return sorted(entries, key=inexactness)

    def selected_by(self, selector: Selector) -> Iterator[IndexedSeries]:
        if selector.resource and not selector.resource_globs:
            by_owner = self._groups("owner")
            pools = [by_owner.get(each, []) for each in set(map(owner_of, selector.resource))]
        else:
            part, globs = "project_id", selector.project
            if not globs:
                part, globs = "meter", selector.meter or ("*",)
            pools = [each for name, each in self._groups(part).items() if matches_any(name, globs)]
        return (
            each
            for pool in pools
            for each in pool
            if selector.matches(each.facts, owner_of(each.resource_id))
        )

    def _group(self, part: str) -> dict[str | None, list[IndexedSeries]]:
        groups, owner = defaultdict(list), cache(owner_of)
        for each in self.entries:
            groups[owner(each.resource_id) if part == "owner" else getattr(each, part)].append(each)
        return groups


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
        for rows in connection.execute(query).partitions(_ROWS_AT_ONCE):
            # One long document parses twice as fast as many short ones.
            entries = json.loads(f"[{','.join(e or 'null' for row in rows for e in row[2:])}]")
            summaries = map(_summary_of, entries)
            for row, old, new in zip(rows, summaries, summaries, strict=True):
                if old is not new and old != new:
                    yield SeriesChange(SeriesKey(row[0], row[1]), old, new)


def _summary_of(entry: Mapping[str, Any] | None) -> AssignmentSummary | None:
    if entry is None:
        return None
    told = treatment_in(entry)
    return _shared_summary(entry["tier"], str(told.sampling), str(told.storage))
