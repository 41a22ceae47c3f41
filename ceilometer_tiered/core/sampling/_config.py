"""A plan's assignment for one series, worked out in ticks for its sampler."""

import hashlib
import math
from array import array
from collections.abc import Sequence
from functools import lru_cache, partial

from ceilometer_tiered.core import Facts, Kind, owner_of
from ceilometer_tiered.core.decisions import (
    NO_DAILY_PROFILE,
    NO_INTRA_HOUR_PROFILE,
    NO_WINDOWS,
    SamplerConfig,
)
from ceilometer_tiered.core.plan import Assignment, EffectivePlan, OverrideKind, Plan, StorageMode
from ceilometer_tiered.core.policy import CHARGED, Sampling, SelectorIndex, Storage
from ceilometer_tiered.core.risk import usual_letter
from ceilometer_tiered.core.schedule import Schedule

# Nothing surprises a series without a tolerance, even if it is pinned to a tier.
_UNKNOWN = Assignment(Kind.GAUGE, Sampling.CONSERVATIVE, None, math.inf)


def hashed_phase(owner: str, floor: int, default: int) -> int:
    """Where in the floor an owner is polled.

    The hash spreads load, gives siblings one phase, and survives restarts and migrations. The
    phase falls on the ticks of full sampling, so that sparse points lie on the stock grid.
    """
    digest = hashlib.sha256(owner.encode(errors="replace")).digest()
    return (int.from_bytes(digest[:8]) * (floor // default) >> 64) * default


class SamplerConfigFactory:
    """Configures samplers. With no plan, everything is polled and stored at least as stock does."""

    def __init__(self, effective_plan: EffectivePlan, tick_seconds: int) -> None:
        self._plan = effective_plan.plan
        self._overrides = SelectorIndex(effective_plan.overrides)
        self._tick = tick_seconds
        self._windows: dict[str, Sequence[int]] = {}

    def config_for(self, facts: Facts, kind: Kind, default_interval: int) -> SamplerConfig:
        default = self._ticks(default_interval)
        overrides = self._overrides.matching(facts)
        grounds = {override.ground for override in overrides}
        pin = next((each for each in reversed(overrides) if each.ground is OverrideKind.PIN), None)
        pinned = self._ticks(pin.interval) if pin and pin.interval else None
        config = partial(
            SamplerConfig, default, cumulative=kind is Kind.CUMULATIVE, delta=kind is Kind.DELTA
        )
        if OverrideKind.INCIDENT in grounds:
            return config(floor=1)
        plan = self._plan
        drifting = OverrideKind.DRIFT in grounds
        protected = plan is None or grounds - {OverrideKind.PIN, OverrideKind.DRIFT}
        if protected or drifting:
            # A pin can add polls to such a series, but take none away.
            pinned = min(pinned or default, default)
        if plan is None or protected:
            return config(floor=_on_grid(pinned or default, default))

        assignment = plan.series.get(facts.key)
        # A tolerance learned for another type of series is in other units.
        if assignment is None or assignment.kind is not kind:
            assignment = _UNKNOWN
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
        return config(
            floor=floor,
            tiered=tier is not None,
            budgeted=tier is not None or (drifting and assignment.tier is not None and not pin),
            charged=CHARGED in assignment.flags,
            phase=hashed_phase(owner_of(facts.key.resource_id), floor, default),
            windows=self._windows_of(plan, tier) if tier else NO_WINDOWS,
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

    def _ticks(self, seconds: int) -> int:
        return max(1, seconds // self._tick)

    def _windows_of(self, plan: Plan, tier: str) -> Sequence[int]:
        if tier not in self._windows:
            self._windows[tier] = _ticks_by_minute(plan.tiers[tier], self._tick)
        return self._windows[tier]


@lru_cache(maxsize=64)
def _ticks_by_minute(schedule: Schedule, tick: int) -> Sequence[int]:
    """Most schedules outlive a plan, and a byte a minute is nearly always enough."""
    ticks = [each and max(1, each // tick) for each in schedule.intervals()]
    return bytes(ticks) if max(ticks) < 256 else array("I", ticks)


def _on_grid(ticks: int, default: int) -> int:
    """The longest interval up to this one that is a multiple or a divisor of the default."""
    if ticks >= default:
        return ticks - ticks % default
    return next(each for each in range(ticks, 0, -1) if not default % each)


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
