"""A plan's assignment for one series, worked out in ticks for its sampler."""

import hashlib
import math
from array import array
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from ceilometer_tiered.core import Facts, Kind, owner_of
from ceilometer_tiered.core.decisions import (
    NO_DAILY_PROFILE,
    NO_INTRA_HOUR_PROFILE,
    NO_WINDOWS,
    SamplerConfig,
)
from ceilometer_tiered.core.plan import (
    Assignment,
    EffectivePlan,
    OverrideKind,
    Plan,
    StorageMode,
    WatchSettings,
)
from ceilometer_tiered.core.policy import (
    CHARGED,
    CRITICAL,
    UNMATCHED,
    Sampling,
    SelectorIndex,
    Storage,
)
from ceilometer_tiered.core.risk import usual_letter
from ceilometer_tiered.core.schedule import Schedule

# Nothing surprises a series without a tolerance, even if it is pinned to a tier.
_UNKNOWN = Assignment(Kind.GAUGE, Sampling.CONSERVATIVE, None, math.inf)
_EXACT = frozenset((CHARGED, CRITICAL))


def hashed_phase(owner: str, floor: int, default: int) -> int:
    """Where in the floor an owner is polled.

    The hash spreads load, gives siblings one phase, and survives restarts and migrations. The
    phase falls on the ticks of full sampling, so that sparse points lie on the stock grid.
    """
    digest = hashlib.sha256(owner.encode(errors="replace")).digest()
    return (int.from_bytes(digest[:8], "big") * (floor // default) >> 64) * default


class SamplerConfigFactory:
    """Configures samplers. With no plan and no leave to do without, each works as stock does."""

    def __init__(self, effective_plan: EffectivePlan, tick_seconds: int) -> None:
        self._plan = effective_plan.plan
        self._unplanned = effective_plan.unplanned
        self._overrides = SelectorIndex(effective_plan.overrides)
        self._tick = tick_seconds
        self._windows: dict[tuple[int, int], Sequence[int]] = {}

    def config_for(
        self, facts: Facts, kind: Kind, default_interval: int, has_look: bool = False
    ) -> SamplerConfig:
        default = self._ticks(default_interval)
        overrides = self._overrides.matching(facts)
        kinds = {override.ground for override in overrides}
        pin = next((each for each in reversed(overrides) if each.ground is OverrideKind.PIN), None)
        pinned = self._ticks(pin.interval) if pin and pin.interval else None
        config = partial(
            SamplerConfig, default, cumulative=kind is Kind.CUMULATIVE, delta=kind is Kind.DELTA
        )
        if OverrideKind.INCIDENT in kinds:
            return config(floor=1)
        plan = self._plan
        drifting = OverrideKind.DRIFT in kinds
        protected = kinds - {OverrideKind.PIN, OverrideKind.DRIFT}
        assignment = plan.series.get(facts.key) if plan else None
        # A tolerance learned for another type of series is in other units.
        if assignment is None or assignment.kind is not kind:
            assignment = _UNKNOWN
        watched = has_look and not (protected or pinned) and self._may_watch(facts, assignment)
        if watched and assignment is _UNKNOWN:
            watch = plan.watch if plan else WatchSettings()
            return config(
                floor=default,
                holds=True,
                deadband=watch.tolerances.get((facts.key.meter, kind), math.inf),
                keep_alive=_on_grid(max(self._ticks(watch.keep_alive), default), default),
                watched=True,
                estimated=True,
            )
        if plan is None or protected or drifting:
            # A pin can add polls to such a series, but take none away.
            pinned = min(pinned or default, default)
        if plan is None or protected:
            return config(floor=_on_grid(pinned or default, default))

        may_tier, may_hold = _permissions(plan, facts, assignment)
        rule = assignment.storage
        holds = may_hold and rule.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW)
        keep_alive = self._ticks(rule.keep_alive)
        tier = pin.tier if pin else assignment.tier if may_tier else None
        if drifting or tier not in plan.tiers:
            tier = None
        longest = self._ticks(plan.tiers[tier].floor) if tier else pinned or default
        if holds:
            longest = min(longest, max(keep_alive, default))
        floor = _on_grid(longest if pinned else max(longest, default), default)
        scheduled = config(
            floor=floor,
            tiered=tier is not None,
            budgeted=tier is not None or (drifting and assignment.tier is not None and not pin),
            charged=CHARGED in assignment.flags,
            phase=hashed_phase(owner_of(facts.key.resource_id), floor, default),
            windows=self._windows_of(plan.tiers[tier], 0) if tier else NO_WINDOWS,
            daily_profile=assignment.daily_profile or NO_DAILY_PROFILE,
            usual=usual_letter(assignment.daily_profile),
            budget_weight=plan.tuning.budget_weight(assignment.daily_profile),
            intra_hour_profile=assignment.intra_hour_profile or NO_INTRA_HOUR_PROFILE,
            tolerance=assignment.tolerance,
            holds=holds,
            deadband=rule.deadband,
            keep_alive=keep_alive,
            relation=rule.relation if holds else None,
        )
        return self._watched(scheduled, plan, assignment, tier) if watched else scheduled

    def _may_watch(self, facts: Facts, assignment: Assignment) -> bool:
        """Whether a series' policy lets it be thinned, and nothing needs its exact values."""
        rule_set = self._plan.rule_set if self._plan else None
        if assignment is _UNKNOWN:
            rule_set = self._unplanned or rule_set
            if rule_set is None:
                # The service sends profiles that protect as overrides.
                return self._plan is not None
        elif not is_thinned(assignment):
            return False
        if rule_set is None:
            return True
        match = rule_set.judge(facts)
        if assignment is not _UNKNOWN and set(match.profiles) <= set(assignment.profiles):
            return True
        return match.policy != UNMATCHED and _EXACT.isdisjoint(match.flags)

    def _watched(
        self, scheduled: SamplerConfig, plan: Plan, assignment: Assignment, tier: str | None
    ) -> SamplerConfig:
        """Looks take the floor's place, and leave the tier only the ticks between them."""
        default, own, holds = scheduled.default, assignment.own_tolerance, scheduled.holds
        tolerance = assignment.storage.deadband if holds else assignment.tolerance
        if own is not None and own < assignment.tolerance:
            tolerance *= own / assignment.tolerance
        keep_alive = watched_keep_alive(plan, assignment, tier, holds)
        tiered = scheduled.tiered and default > 1
        return replace(
            scheduled,
            floor=default,
            tiered=tiered,
            budgeted=tiered,
            phase=0,
            windows=self._windows_of(plan.tiers[tier], plan.tick) if tier else NO_WINDOWS,
            deadband=tolerance,
            keep_alive=_on_grid(max(self._ticks(keep_alive), default), default),
            relation=None,
            watched=True,
            estimated=own is None,
        )

    def _ticks(self, seconds: int) -> int:
        return max(1, seconds // self._tick)

    def _windows_of(self, schedule: Schedule, fastest: int) -> Sequence[int]:
        # Hashing a schedule for each series would be slow.
        key = id(schedule), fastest
        if key not in self._windows:
            self._windows[key] = _ticks_by_minute(schedule, self._tick, fastest)
        return self._windows[key]


@lru_cache(maxsize=64)
def _ticks_by_minute(schedule: Schedule, tick: int, fastest: int = 0) -> Sequence[int]:
    """Intervals up to `fastest`, the step of a plan's history, are taken to mean every tick."""
    ticks = [
        each and (1 if each <= fastest else max(1, each // tick)) for each in schedule.intervals()
    ]
    # Most schedules outlive a plan, and a byte a minute is nearly always enough.
    return bytes(ticks) if max(ticks) < 256 else array("I", ticks)


def _on_grid(ticks: int, default: int) -> int:
    """The longest interval up to this one that is a multiple or a divisor of the default."""
    if ticks >= default:
        return ticks - ticks % default
    return next(each for each in range(ticks, 0, -1) if not default % each)


def watched_keep_alive(
    plan: Plan, assignment: Assignment, tier: str | None, may_hold: bool = True
) -> int:
    """The longest that a watched series goes unsent, in seconds."""
    holds = may_hold and assignment.storage.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW)
    own = assignment.storage.keep_alive if holds else plan.watch.keep_alive
    return (plan.tiers[tier].keep_alive if tier else None) or own


def is_thinned(assignment: Assignment) -> bool:
    holds = assignment.storage.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW)
    return (assignment.sampling is Sampling.TIERED or holds) and _EXACT.isdisjoint(assignment.flags)


def _permissions(plan: Plan, facts: Facts, assignment: Assignment) -> tuple[bool, bool]:
    """Whether the series may be tiered, and whether its samples may be held back.

    An agent sees projects and metadata that history may have lacked. A profile that matches only
    here can add protection, and never takes any away.
    """
    if plan.rule_set is None:
        return True, True
    verdict = plan.rule_set.judge(facts)
    if set(verdict.profiles) <= set(assignment.profiles):
        return True, True
    return (
        # Only a plan that knows of the charge polls at its boundaries.
        verdict.policy.sampling is Sampling.TIERED
        and (CHARGED in assignment.flags or CHARGED not in verdict.flags),
        verdict.policy.storage is Storage.AGGREGATED and CHARGED not in verdict.flags,
    )
