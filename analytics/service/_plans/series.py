"""The series and tiers of a stored plan, and why each series is polled as it is."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._plans.comparison import count_members
from analytics.service._plans.plans import find_plan
from analytics.service._plans.search import NAME, SeriesIndex
from analytics.service._protection.overrides import describe_override, overrides_in_force
from analytics.service._protection.profiles import Profiles
from analytics.service._protection.rules import OUTDATED
from analytics.service._results import Json, Page, Paging
from analytics.store import facts_in, load_plan, plan_document, read_state
from analytics.store.tables import PLAN_SERIES, hash_of
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.plan import EffectivePlan, Override
from ceilometer_tiered.core.policy import SelectorIndex
from ceilometer_tiered.core.sampling import describe_watch, next_poll
from ceilometer_tiered.core.schedule import Schedule
from ceilometer_tiered.core.times import format_time

_PLANS_COUNTED = 32
_PLANS_INDEXED = 2
_SHOWN = (PLAN_SERIES.c.entry, PLAN_SERIES.c.project_id, PLAN_SERIES.c.resource_metadata)
# It walks every minute of the week.
_share = lru_cache(maxsize=256)(Schedule.share)


class Series:
    """Queries on a stored plan's series. Without a plan id, each reads the active plan."""

    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._profiles = profiles
        # A stored plan never changes, and its id is never used again.
        self._members = lru_cache(_PLANS_COUNTED)(self._count_members)
        self._series_index = lru_cache(_PLANS_INDEXED)(self._index_series)
        # Every change of the overrides moves the state's serial on.
        self._overrides = lru_cache(1)(self._index_overrides)

    def page(
        self,
        paging: Paging,
        plan_id: int | None = None,
        *,
        resource: str | None = None,
        meter: str | None = None,
        project: str | None = None,
        tier: str | None = None,
    ) -> Page:
        """The series that equal the filters. An instance's id also finds its disks and NICs."""
        series = PLAN_SERIES.c
        exact = {"meter": meter, "project_id": project, "tier": tier}
        with self._context.database.reading() as connection:
            query = sa.select(*_SHOWN).filter_by(
                plan_id=find_plan(connection, plan_id).id,
                **{column: value for column, value in exact.items() if value is not None},
            )
            if resource is not None:
                query = query.filter_by(owner_hash=hash_of(owner_of(resource)))
                if owner_of(resource) != resource:
                    query = query.filter_by(resource_id=resource)
            return paging.query(
                connection, query.order_by(series.resource_id, series.meter), _entry
            )

    def search(
        self,
        paging: Paging,
        plan_id: int,
        words: Sequence[str] = (),
        *,
        project: str | None = None,
        tier: str | None = None,
        untiered: bool = False,
    ) -> Page:
        """The series with every word in their resource, name, meter or project, in any case."""
        with self._context.database.reading() as connection:
            find_plan(connection, plan_id)
        found = self._series_index(plan_id).find(words, project, tier, untiered)
        hashes = found[paging.offset : paging.offset + paging.limit]
        query = sa.select(PLAN_SERIES).filter_by(plan_id=plan_id)
        with self._context.database.reading() as connection:
            rows = connection.execute(query.where(PLAN_SERIES.c.series_hash.in_(hashes))).all()
        rows = sorted(rows, key=lambda row: hashes.index(row.series_hash))
        return Page([_entry(row) for row in rows], len(found))

    def tiers(self, plan_id: int | None = None) -> list[Json]:
        with self._context.database.reading() as connection:
            found = find_plan(connection, plan_id).id
            plan, document = load_plan(connection, found, ()), plan_document(connection, found, ())
        members = self._members(found)
        return [
            tier
            | {
                "series": members[tier["name"]],
                "polls": round(_share(plan.tiers[tier["name"]], plan.tick), 3),
                "time_zone": plan.zone.key,
            }
            for tier in document["tiers"]
        ]

    def untiered(self, plan_id: int) -> float:
        """The share of a plan's series that have no tier."""
        members = self._members(plan_id)
        return members[None] / max(members.total(), 1)

    def explain(self, key: SeriesKey) -> Json:
        """Its assignment, its profiles with their sources, and the overrides that outrank them."""
        now = self._context.now()
        with self._context.database.reading() as connection:
            state = read_state(connection)
            plan_id = find_plan(connection, None).id
            plan = load_plan(connection, plan_id, (owner_of(key.resource_id),))
            finding = sa.select(PLAN_SERIES).filter_by(plan_id=plan_id, series_hash=hash_of(*key))
            row = connection.execute(finding).first()
            facts = facts_in(row) if row else Facts(key)
            answers = self._profiles.answers(connection, plan_id).by_source
            unplanned = self._profiles.rules_for_unplanned(connection, plan_id)
        matching = self._overrides(state.serial).matching(facts)
        overrides = [override for override in matching if not override.has_lapsed(now)]
        # The profile that protects a series says more than that it is also outdated.
        overrides.sort(key=lambda override: override.reason == OUTDATED)
        effective = (
            EffectivePlan() if state.suspended else EffectivePlan(plan, tuple(overrides), unplanned)
        )
        kind = plan.series[key].kind if row else STOCK_KINDS.get(key.meter, Kind.GAUGE)
        forecast = next_poll(effective, facts, now, plan.tick, plan.tick)
        return {
            **key._asdict(),
            "plan": plan_id,
            "suspended": state.suspended,
            "assignment": _entry(row) if row else None,
            "profiles": [
                {"name": profile.name, "source": source, "flags": dict(profile.flags)}
                for source, answer in answers.items()
                for profile in SelectorIndex(answer.profiles).matching(facts)
            ],
            "overrides": [describe_override(override) for override in overrides],
            "watch": describe_watch(effective, facts, kind, plan.tick),
            "next_poll": format_time(forecast.when),
            "next_poll_cause": str(forecast.cause),
            "risk": forecast.risk,
        }

    def _index_overrides(self, _serial: int) -> SelectorIndex[Override]:
        with self._context.database.reading() as connection:
            return SelectorIndex(overrides_in_force(connection, self._context.now()))

    def _index_series(self, plan_id: int) -> SeriesIndex:
        with self._context.database.reading() as connection:
            return SeriesIndex(connection, plan_id)

    def _count_members(self, plan_id: int) -> Counter[str | None]:
        with self._context.database.reading() as connection:
            return count_members(connection, plan_id)


def _entry(row: sa.Row[Any]) -> Json:
    name = row.resource_metadata.get(NAME)
    return dict(json.loads(row.entry), project_id=row.project_id, name=name)
