"""The series and tiers of a stored plan, and why each series is polled as it is."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._plans.comparison import count_members
from analytics.service._plans.plans import find_plan
from analytics.service._plans.search import NAME, IndexedSeries, SeriesIndex
from analytics.service._protection.overrides import describe_override, overrides_in_force
from analytics.service._protection.profiles import Profiles
from analytics.service._protection.rules import OUTDATED
from analytics.service._results import Json, Page, Paging
from analytics.service._usage.names import KeystoneNames
from analytics.store import facts_in, load_plan, plan_document, read_state
from analytics.store.tables import OVERRIDES, PLAN_SERIES, PLANS, hash_of
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.plan import EffectivePlan, Override, OverrideKind, Plan
from ceilometer_tiered.core.policy import SelectorIndex
from ceilometer_tiered.core.sampling import describe_watch, next_poll
from ceilometer_tiered.core.schedule import Schedule
from ceilometer_tiered.core.times import format_time

_Moved = dict[str, tuple[IndexedSeries, Override]]

_PLANS_COUNTED = 32
_PLANS_INDEXED = 2
_WAIT_FOR_NAMES = 3
_SHOWN = (PLAN_SERIES.c.entry, PLAN_SERIES.c.project_id, PLAN_SERIES.c.resource_metadata)
# It walks every minute of the week.
_share = lru_cache(maxsize=256)(Schedule.share)


@dataclass(frozen=True)
class Standing:
    """A series in a plan, with the overrides on it. `effective` leaves a suspension aside."""

    plan_id: int
    plan: Plan
    facts: Facts
    kind: Kind
    entry: Json | None
    effective: EffectivePlan
    suspended_at: int | None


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
        self._moved = lru_cache(1)(self._find_moved)
        self._keystone = KeystoneNames(context, _WAIT_FOR_NAMES)

    def project_names(self) -> Mapping[str, str]:
        return self._keystone.of("project_id")

    def knows_project_names(self) -> bool:
        return self._keystone.is_current("project_id")

    def all_facts(self, plan_id: int | None = None) -> Iterable[Facts]:
        """Of a plan: by default the active one, or else the newest."""
        with self._context.database.reading() as connection:
            newest = connection.scalar(sa.select(sa.func.max(PLANS.c.id)))
            if not (plan_id := plan_id or read_state(connection).active_plan or newest):
                return ()
            find_plan(connection, plan_id)
        return (entry.facts for entry in self._series_index(plan_id).entries)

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
        """The series with every word in their resource, name, meter or project, in any case.

        In the active plan, `tier` and `untiered` go by what the overrides leave of a series' tier.
        """
        moved = self._overridden(plan_id)
        found = self._series_index(plan_id).find(words, self.project_names() if words else {})
        if project is not None:
            found = [each for each in found if each.facts.project_id == project]
        if tier is not None or untiered:
            found = [each for each in found if _place_of(each, moved) == tier]
        hashes = [each.series_hash for each in found[paging.offset : paging.offset + paging.limit]]
        query = sa.select(PLAN_SERIES).filter_by(plan_id=plan_id)
        with self._context.database.reading() as connection:
            rows = connection.execute(query.where(PLAN_SERIES.c.series_hash.in_(hashes))).all()
        shown = []
        for row in sorted(rows, key=lambda row: hashes.index(row.series_hash)):
            _, override = moved.get(row.series_hash, (None, None))
            shown.append(_entry(row) | {"override": override and describe_override(override)})
        return Page(shown, len(found))

    def members(self, plan_id: int) -> Counter[str | int | None]:
        """The series that a plan has in each tier and, as None, at full sampling."""
        members: Counter[str | int | None] = Counter()
        members.update(self._members(plan_id))
        return members

    def members_now(self, plan_id: int) -> Counter[str | int | None]:
        """The series in each tier, at each pinned interval and, as None, at full sampling."""
        moved = self._overridden(plan_id)
        members = self.members(plan_id)
        members.subtract(entry.tier for entry, _ in moved.values())
        members.update(_place_of(entry, moved) for entry, _ in moved.values())
        return members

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

    def standing(self, key: SeriesKey, plan_id: int | None = None) -> Standing:
        now = self._context.now()
        with self._context.database.reading() as connection:
            state = read_state(connection)
            plan_id = find_plan(connection, plan_id).id
            plan = load_plan(connection, plan_id, (owner_of(key.resource_id),))
            finding = sa.select(PLAN_SERIES).filter_by(plan_id=plan_id, series_hash=hash_of(*key))
            row = connection.execute(finding).first()
            unplanned = self._profiles.rules_for_unplanned(connection, plan_id)
        facts = facts_in(row) if row else Facts(key)
        matching = self._overrides(state.serial).matching(facts)
        overrides = [override for override in matching if not override.has_lapsed(now)]
        if plan_id != state.active_plan:
            # These are about what the active plan learned.
            overrides = [
                each
                for each in overrides
                if each.ground is not OverrideKind.DRIFT and each.reason != OUTDATED
            ]
        # The profile that protects a series says more than that it is also outdated.
        overrides.sort(key=lambda override: override.reason == OUTDATED)
        kind = plan.series[key].kind if row else STOCK_KINDS.get(key.meter, Kind.GAUGE)
        effective = EffectivePlan(plan, tuple(overrides), unplanned)
        suspended_at = (state.suspended_at or now) if state.suspended else None
        entry = _entry(row) if row else None
        return Standing(plan_id, plan, facts, kind, entry, effective, suspended_at)

    def explain(self, key: SeriesKey, plan_id: int | None = None) -> Json:
        """Its assignment, its profiles with their sources, and the overrides that outrank them."""
        standing = self.standing(key, plan_id)
        facts, tick = standing.facts, standing.plan.tick
        with self._context.database.reading() as connection:
            answers = self._profiles.answers(connection, standing.plan_id).by_source
        effective = EffectivePlan() if standing.suspended_at else standing.effective
        forecast = next_poll(effective, facts, self._context.now(), tick, tick)
        return {
            **key._asdict(),
            "plan": standing.plan_id,
            "suspended": standing.suspended_at is not None,
            "assignment": standing.entry,
            "profiles": [
                {"name": profile.name, "source": source, "flags": dict(profile.flags)}
                for source, answer in answers.items()
                for profile in SelectorIndex(answer.profiles).matching(facts)
            ],
            "overrides": [describe_override(each) for each in standing.effective.overrides],
            "watch": describe_watch(effective, facts, standing.kind, tick),
            "next_poll": format_time(forecast.when),
            "next_poll_cause": str(forecast.cause),
            "risk": forecast.risk,
        }

    def _overridden(self, plan_id: int) -> _Moved:
        """The series that an override takes out of their place, if this is the active plan."""
        until = OVERRIDES.c.until
        with self._context.database.reading() as connection:
            find_plan(connection, plan_id)
            state = read_state(connection)
            lapse = connection.scalar(
                sa.select(sa.func.min(until)).where(until > self._context.now())
            )
        return self._moved(plan_id, state.serial, lapse) if plan_id == state.active_plan else {}

    def _find_moved(self, plan_id: int, _serial: int, _next_lapse: int | None) -> _Moved:
        with self._context.database.reading() as connection:
            overrides = overrides_in_force(connection, self._context.now())
            tiers = load_plan(connection, plan_id, ()).tiers
        moved: _Moved = {}
        # The last one counts: an incident, any other protection, and then the newest pin.
        for override in sorted(overrides, key=_strength):
            if override.tier not in (None, *tiers):
                override = replace(override, tier=None)
            for entry in self._series_index(plan_id).selected_by(override.selector):
                moved[entry.series_hash] = entry, override
        return moved

    def _index_overrides(self, _serial: int) -> SelectorIndex[Override]:
        with self._context.database.reading() as connection:
            return SelectorIndex(overrides_in_force(connection, self._context.now()))

    def _index_series(self, plan_id: int) -> SeriesIndex:
        with self._context.database.reading() as connection:
            return SeriesIndex(connection, plan_id)

    def _count_members(self, plan_id: int) -> Counter[str | None]:
        with self._context.database.reading() as connection:
            return count_members(connection, plan_id)


def _strength(override: Override) -> tuple[bool, bool, bool]:
    protects = override.ground is not OverrideKind.PIN
    is_incident = override.ground is OverrideKind.INCIDENT
    return is_incident, protects, protects and override.reason != OUTDATED


def _place_of(entry: IndexedSeries, moved: _Moved) -> str | int | None:
    _, override = moved.get(entry.series_hash, (None, None))
    return (override.tier or override.interval) if override else entry.tier


def _entry(row: sa.Row[Any]) -> Json:
    name = row.resource_metadata.get(NAME)
    return dict(json.loads(row.entry), project_id=row.project_id, name=name)
