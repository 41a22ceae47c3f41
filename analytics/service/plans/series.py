"""The series and tiers of a stored plan, and why each series is polled as it is."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.agents import Agents
from analytics.service.context import Context
from analytics.service.health.pollers import PollingAgent
from analytics.service.plans.plans import find_plan
from analytics.service.plans.search import NAME, IndexedSeries, SeriesIndex, count_members
from analytics.service.protection.overrides import describe_override, overrides_in_force
from analytics.service.protection.profiles import Profiles
from analytics.service.protection.rules import OUTDATED
from analytics.service.results import Json, Page, Paging
from analytics.service.usage.names import KeystoneNames
from analytics.store.database import read_state
from analytics.store.plans import facts_in, load_plan, plan_document
from analytics.store.tables import PLAN_SERIES, PLANS, hash_of
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.explain import describe_tier, explain_series
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan, Override, OverrideKind
from ceilometer_tiered.core.policy import SelectorIndex
from ceilometer_tiered.core.times import format_time

_Moved = dict[str, tuple[IndexedSeries, Override]]

_PLANS_COUNTED = 32
_PLANS_INDEXED = 2
_WAIT_FOR_NAMES = 3
_SHOWN = (PLAN_SERIES.c.entry, PLAN_SERIES.c.project_id, PLAN_SERIES.c.resource_metadata)


class PlannedSeries:
    """Queries on a stored plan's series. Without a plan id, each reads the active plan."""

    def __init__(self, context: Context, profiles: Profiles, agents: Agents) -> None:
        self._agents = agents
        self._context = context
        self._profiles = profiles
        # A stored plan never changes, and its id is never used again.
        self._members = lru_cache(_PLANS_COUNTED)(self._count_members)
        self._series_index = lru_cache(_PLANS_INDEXED)(self._index_series)
        # Every change of the overrides moves the state's serial on.
        self._overrides = lru_cache(1)(self._index_overrides)
        self._keystone = KeystoneNames(context, _WAIT_FOR_NAMES)

    def project_names(self) -> Mapping[str, str]:
        return self._keystone.of("project_id")

    def knows_project_names(self) -> bool:
        return self._keystone.is_current("project_id")

    def all_facts(self, plan_id: int | None = None) -> Iterable[Facts]:
        """Of a plan, by default the active one or else the newest, and of what agents poll."""
        with self._context.database.reading() as connection:
            newest = connection.scalar(sa.select(sa.func.max(PLANS.c.id)))
            if plan_id := plan_id or read_state(connection).active_plan or newest:
                find_plan(connection, plan_id)
        planned = (entry.facts for entry in self._series_index(plan_id).entries) if plan_id else ()
        return chain(planned, self.polled_instances(()))

    def polled_instances(self, words: Sequence[str]) -> list[Facts]:
        """What agents poll that has every word in its id or name. These have no meter."""
        return [
            Facts(SeriesKey(owner, ""), None, {NAME: name})
            for owner, name in self._agents.owner_names().items()
            if all(word.casefold() in f"{owner} {name}".casefold() for word in words)
        ]

    def page(
        self,
        paging: Paging,
        plan_id: int | None = None,
        *,
        resource: str | None = None,
        meter: str | None = None,
        project: str | None = None,
        tier: str | None = None,
    ) -> Page[replies.PlannedSeries]:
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
    ) -> Page[replies.PlannedSeries]:
        """The series with every word in their resource, name, meter or project, in any case.

        In the active plan, `tier` and `untiered` go by what the overrides leave of a series' tier.
        """
        series, moves = PLAN_SERIES.c, self._moves(plan_id)
        is_by_tier = tier is not None or untiered
        if words or (is_by_tier and moves):
            moved = self._overridden(plan_id) if is_by_tier else {}
            found = [
                each.series_hash
                for each in self._series_index(plan_id).find(words, self.project_names())
                if project in (None, each.project_id)
                and (not is_by_tier or _place_of(each, moved) == tier)
            ]
            hashes, total = found[paging.offset : paging.offset + paging.limit], len(found)
        else:
            # The database does this without the whole plan in memory, which takes seconds to read.
            query = sa.select(series.series_hash).filter_by(plan_id=plan_id)
            query = query.filter_by(tier=tier) if is_by_tier else query
            query = query if project is None else query.filter_by(project_id=project)
            with self._context.database.reading() as connection:
                page = paging.query(
                    connection, query.order_by("resource_id", "meter"), sa.Row._asdict
                )
            hashes, total = [each["series_hash"] for each in page.items], page.total
        wanted = sa.select(PLAN_SERIES).filter_by(plan_id=plan_id)
        with self._context.database.reading() as connection:
            rows = connection.execute(wanted.where(series.series_hash.in_(hashes))).all()
        index, shown = SelectorIndex(moves), []
        for row in sorted(rows, key=lambda row: hashes.index(row.series_hash)):
            last = max(index.matching(facts_in(row)), key=moves.index, default=None)
            shown.append(_entry(row) | {"override": last and describe_override(last)})
        return Page(shown, total)

    def members(self, plan_id: int) -> Counter[str | None]:
        """The series that a plan has in each tier and, as None, in no tier."""
        members: Counter[str | None] = Counter()
        members.update(self._members(plan_id))
        return members

    def members_now(self, plan_id: int) -> Counter[str | None]:
        """The series in each tier, as the overrides leave them. None has those in no tier."""
        moved = self._overridden(plan_id)
        members = self.members(plan_id)
        members.subtract(entry.tier for entry, _ in moved.values())
        members.update(_place_of(entry, moved) for entry, _ in moved.values())
        return members

    def tiers(self, plan_id: int | None = None) -> list[replies.PlannedTier]:
        """Each with its members, and in words how these agents poll and store it."""
        with self._context.database.reading() as connection:
            found = find_plan(connection, plan_id).id
            document = plan_document(connection, found, ())
            aggregates = self._profiles.answers(connection, found).aggregates
            # Its series are needed only to say which are stored aggregated.
            plan = load_plan(connection, found, None if aggregates else ())
            pace = usual_pace(self._agents.all(connection))
        members = self._members(found)
        return [
            tier
            | {
                "series": members[tier["name"]],
                "time_zone": plan.zone.key,
                "in_words": describe_tier(plan, tier["name"], *pace),
            }
            for tier in document["tiers"]
        ]

    def untiered(self, plan_id: int) -> float:
        """The share of a plan's series that have no tier."""
        members = self._members(plan_id)
        return members[None] / max(members.total(), 1)

    def explain(self, key: SeriesKey, plan_id: int | None = None) -> replies.SeriesExplained:
        """Its assignment and profiles, the overrides that outrank them, and how it is polled now.

        An instance's id stands for its one disk or NIC that has the meter.
        """
        now, owner = self._context.now(), owner_of(key.resource_id)
        agent = next((a for a in self._agents.following(owner) if _polls(a, key.meter)), None)
        with self._context.database.reading() as connection:
            state, plan_id = read_state(connection), find_plan(connection, plan_id).id
            plan = load_plan(connection, plan_id, (owner,))
            devices = [k for k in plan.series if k.meter == key.meter and key.resource_id == owner]
            key = devices[0] if len(devices) == 1 else key
            finding = sa.select(PLAN_SERIES).filter_by(plan_id=plan_id, series_hash=hash_of(*key))
            row = connection.execute(finding).first()
            answers = self._profiles.answers(connection, plan_id).by_source
            unplanned = self._profiles.rules_for_unplanned(connection)
        facts = facts_in(row) if row else Facts(key)
        overrides = self._overrides_on(facts, state, plan_id)
        effective = EffectivePlan(plan, tuple(overrides), unplanned, bool(agent and agent.shadow))
        kind = plan.series[key].kind if row else STOCK_KINDS.get(key.meter, Kind.GAUGE)
        is_suspended = state.suspended or (agent and agent.running and agent.running.suspended)
        pace = _pace_of(agent, key.meter) if agent else (plan.tick, plan.tick, False)
        how = explain_series(AS_STOCK if is_suspended else effective, facts, kind, now, *pace)
        is_known = bool(row or agent)
        is_polled = agent and not agent.silent and (row or not devices)
        return {
            "resource_id": key.resource_id,
            "meter": key.meter,
            "plan": plan_id,
            "suspended": state.suspended,
            "assignment": _entry(row) if row else None,
            "devices": [] if row else sorted(each.resource_id for each in devices),
            "agent": agent.name if agent else None,
            "profiles": [
                {"name": profile.name, "source": source, "flags": dict(profile.flags)}
                for source, answer in answers.items()
                for profile in SelectorIndex(answer.profiles).matching(facts)
            ],
            "overrides": list(map(describe_override, overrides)),
            "reason": explain_series(effective, facts, kind, now, *pace).reason
            if is_known
            else None,
            "polled": how.polled if is_known else None,
            "stored": how.stored if is_known else None,
            "next_poll": format_time(how.next_poll) if is_polled else None,
            "next_poll_cause": str(how.cause) if is_polled else None,
            "risk": how.risk if is_polled else None,
        }

    def _overrides_on(self, facts: Facts, state: sa.Row[Any], plan_id: int) -> list[Override]:
        matching, now = self._overrides(state.serial).matching(facts), self._context.now()
        # That a series is outdated is about what the active plan learned.
        overrides = [
            each
            for each in matching
            if not each.has_lapsed(now)
            and (plan_id == state.active_plan or each.reason != OUTDATED)
        ]
        # The profile that protects a series says more than that it is also outdated.
        return sorted(overrides, key=lambda override: override.reason == OUTDATED)

    def _moves(self, plan_id: int) -> list[Override]:
        """The pins and incidents of the active plan. Of those that match, the last counts."""
        with self._context.database.reading() as connection:
            if find_plan(connection, plan_id).id != read_state(connection).active_plan:
                return []
            made = overrides_in_force(connection, self._context.now(), derived=False)
            tiers = load_plan(connection, plan_id, ()).tiers if made else {}
        obeyed = (each for each in made if each.tier in (None, *tiers))
        return sorted(obeyed, key=lambda each: each.ground is OverrideKind.INCIDENT)

    def _overridden(self, plan_id: int) -> _Moved:
        return {
            entry.series_hash: (entry, override)
            for override in self._moves(plan_id)
            for entry in self._series_index(plan_id).selected_by(override.selector)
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


def usual_pace(agents: Iterable[PollingAgent]) -> tuple[int | None, int | None, bool]:
    """The commonest tick, interval and skipping, of the agents with a shorter tick if any."""
    paces = Counter(_pace_of(each) for each in agents if each.running and not each.silent)
    ranked = sorted(paces, key=lambda pace: (pace[0] >= pace[1], -paces[pace]))
    return ranked[0] if ranked else (None, None, False)


def _pace_of(agent: PollingAgent, meter: str = "") -> tuple[int, int, bool]:
    """An agent that takes no faster readings polls as if its tick were the default interval."""
    assert agent.running
    running = agent.running
    interval = max(1, running.intervals.get(meter, running.interval))
    tick = max(1, running.tick) if running.fast.state == "on" else interval
    return min(tick, interval), interval, running.skips_polls and not agent.shadow


def _polls(agent: PollingAgent, meter: str) -> bool:
    return bool(agent.running and meter in agent.running.intervals)


def _place_of(entry: IndexedSeries, moved: _Moved) -> str | None:
    _, override = moved.get(entry.series_hash, (None, None))
    return override.tier if override else entry.tier


def _entry(row: sa.Row[Any]) -> Json:
    name = row.resource_metadata.get(NAME)
    return dict(json.loads(row.entry), project_id=row.project_id, name=name)
