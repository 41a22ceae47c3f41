"""How a series is polled and stored, given the plan, the overrides and the agent's tick."""

import hashlib
import math
from array import array
from collections.abc import Sequence
from dataclasses import replace
from datetime import timezone, tzinfo
from functools import lru_cache

from ceilometer_tiered.core import Facts, Kind, decisions, owner_of
from ceilometer_tiered.core.decisions import Budget, LocalTick, Memory, Rule, TierTable
from ceilometer_tiered.core.plan import Assignment, EffectivePlan, OverrideKind, Plan, Tier, Tuning
from ceilometer_tiered.core.plan.model import appetite
from ceilometer_tiered.core.policy import (
    CHARGED,
    CRITICAL,
    DEPENDENCY_ROOT,
    Sampling,
    SelectorIndex,
    Storage,
)
from ceilometer_tiered.core.schedule import minute_of_week
from ceilometer_tiered.core.times import DAY

# Lower odds earn no poll, so a calm fleet leaves its budget unspent.
_LEAST_ODDS = 2e-4
# Between default intervals nothing of stock's is at stake, so the bar is higher: a multiple of the
# fleet's usual weight, within limits. Those are for the default budget, and fall with its square.
_BAR_OVER_USUAL, _LOWEST_BAR, _HIGHEST_BAR = 3.0, 0.002, 0.025
_BUDGET_MEMORY = 2 * DAY
# By default these make a day and an hour.
_LASTING_OVER_LONG = 6
_BASELINE_OVER_SHORT = 4


class Rules:
    """An effective plan as one agent follows it. With no plan, it polls as stock does."""

    def __init__(self, effective_plan: EffectivePlan, tick: int, skip_polls: bool) -> None:
        self.effective_plan = effective_plan
        self._plan = plan = effective_plan.plan
        self._tick = tick
        self._skip_polls = skip_polls and not effective_plan.shadow
        self._overrides = SelectorIndex(effective_plan.overrides)
        self._zone: tzinfo = plan.zone if plan else timezone.utc
        self._tuning = plan.tuning if plan else Tuning()
        # Only those in use, which rules refer to by their place. None is the general tier.
        self.tiers: list[TierTable] = []
        self._places: dict[str | None, int] = {}

    def tick_at(self, number: int, now: float, fast: bool) -> LocalTick:
        minutes = (minute_of_week(now + ahead, self._zone) for ahead in (0, self._tick))
        return LocalTick(number, next(minutes), next(minutes), fast)

    def budgets(self, earlier: Sequence[Budget] = ()) -> list[Budget]:
        """The budgets for these rules, which go on from the earlier ones' thresholds."""
        bar = min(max(_BAR_OVER_USUAL * self._tuning.usual_weight, _LOWEST_BAR), _HIGHEST_BAR)
        odds = _LEAST_ODDS, bar * (Tuning.budget / max(self._tuning.budget, 0.1)) ** 2
        fresh = [Budget(math.exp(-self._tick / _BUDGET_MEMORY))] * len(odds)
        return [
            replace(budget, least=least, threshold=max(budget.threshold, least))
            for budget, least in zip(earlier or fresh, map(math.log, odds), strict=True)
        ]

    def rule_for(self, facts: Facts, kind: Kind, interval: int, may_skip: bool = True) -> Rule:
        """`may_skip` is whether the series' sinks can do without a poll."""
        plan, default, owner = self._plan, self._ticks(interval), owner_of(facts.key.resource_id)
        overrides = self._overrides.matching(facts)
        grounds = {each.ground for each in overrides}
        pin = next((each for each in reversed(overrides) if each.ground is OverrideKind.PIN), None)
        told = self.assignment_of(facts, kind)
        exact = bool(grounds - {OverrideKind.PIN} or {CHARGED, CRITICAL} & set(told.flags))
        may_skip = may_skip and self._skip_polls and plan is not None and not exact
        rule = Rule(default, kind is Kind.CUMULATIVE, kind is Kind.DELTA, tolerance=told.tolerance)
        if told.storage is Storage.AGGREGATED and not (exact or self.effective_plan.shadow):
            rule = replace(rule, grain=_grain(told, default * self._tick))

        def once_in(ticks: int, cause: int) -> Rule:
            floor = _on_grid(ticks, default)
            if floor >= default and not may_skip:
                return rule
            phase = _phase(owner, floor, default)
            return replace(rule, skips=floor > default, floor=floor, phase=phase, cause=cause)

        if OverrideKind.INCIDENT in grounds:
            return once_in(1, decisions.INCIDENT)
        is_conservative = told.sampling is Sampling.CONSERVATIVE
        if is_conservative and {CRITICAL, DEPENDENCY_ROOT} & set(told.flags):
            return once_in(1, decisions.CRITICAL)
        if pin and pin.interval:
            return once_in(self._ticks(pin.interval), decisions.PIN)
        if plan is None:
            return rule
        if owner in plan.control:
            return replace(once_in(1, decisions.CONTROL), grain=0)
        name = pin.tier if pin and pin.tier in plan.tiers else told.tier
        if name is None and (is_conservative or math.isinf(told.tolerance)):
            return rule
        budget = self._tuning.budget
        if budget >= 1:
            return once_in(1, decisions.FLOOR)
        if name is not None:
            rule = once_in(max(self._ticks(plan.tiers[name].floor), default), decisions.FLOOR)
        return replace(
            rule,
            tier=self._place_of(plan, name),
            weight=told.weight,
            budget=budget,
            appetite=appetite(told.weight) / appetite(self._tuning.usual_weight),
        )

    def assignment_of(self, facts: Facts, kind: Kind) -> Assignment:
        """What the plan tells a series, or would tell a new one, under the profiles as they are.

        An agent sees projects and metadata that history may have lacked. A profile that matches
        only here can add protection, and never takes any away.
        """
        plan = self._plan
        if plan is None:
            return Assignment(kind, Sampling.CONSERVATIVE, None, math.inf)
        told = plan.series.get(facts.key)
        # A tolerance learned for another type of series is in other units.
        is_new = told is None or told.kind is not kind
        if told is None or is_new:
            tolerance = plan.tolerances.get((facts.key.meter, kind), math.inf)
            told = Assignment(kind, Sampling.TIERED, None, tolerance)
        if told.tier is None and not told.weight:
            told = replace(told, weight=plan.tuning.usual_weight)
        rule_set = self.effective_plan.unplanned or plan.rule_set
        match = rule_set.judge(facts) if rule_set else None
        if match is None or (not is_new and set(match.profiles) <= set(told.profiles)):
            return told
        if match.policy.sampling is Sampling.CONSERVATIVE:
            told = replace(told, sampling=Sampling.CONSERVATIVE, tier=None)
        if match.policy.storage is Storage.CONSERVATIVE:
            told = replace(told, storage=Storage.CONSERVATIVE)
        return replace(told, flags=tuple(sorted({*told.flags, *match.flags})))

    def _ticks(self, seconds: int) -> int:
        return max(1, seconds // self._tick)

    def _place_of(self, plan: Plan, name: str | None) -> int:
        if name not in self._places:
            self._places[name] = len(self.tiers)
            tier = plan.general if name is None else plan.tiers[name]
            self.tiers.append(_table(tier, plan.tuning, plan.tick, self._tick))
        return self._places[name]


@lru_cache(maxsize=128)
def _table(tier: Tier, tuning: Tuning, learned_at: int, tick: int) -> TierTable:
    def memory(seconds: int) -> Memory:
        # A spike adds what it did in learning, so that the response suits any tick.
        return Memory(math.exp(-tick / seconds), -math.expm1(-learned_at / seconds))

    # History shows nothing faster than its own step, so a window at that step means every tick.
    ticks = {
        w.interval: max(w.interval // tick, 1) for w in tier.windows if w.interval > learned_at
    }
    return TierTable(
        windows=array("i", [each and ticks.get(each, 1) for each in tier.intervals()]),
        pattern=array("b", tier.pattern()),
        response=tier.response,
        short=memory(tuning.short_memory),
        long=memory(tuning.long_memory),
        lasting=memory(_LASTING_OVER_LONG * tuning.long_memory),
        baseline=memory(_BASELINE_OVER_SHORT * tuning.short_memory),
    )


def _grain(told: Assignment, interval: int) -> float:
    if told.kind is not Kind.CUMULATIVE:
        # A delta that was held would be counted twice.
        return told.deadband * told.tolerance if told.kind is Kind.GAUGE else 0
    step = told.deadband * told.tolerance * interval
    # A whole step keeps a counter of whole numbers whole, and exact past 2**53.
    return math.floor(step) if 1 <= step < math.inf else step


def _on_grid(ticks: int, default: int) -> int:
    """The longest interval up to this one that is a multiple or a divisor of the default."""
    if ticks >= default:
        return ticks - ticks % default
    return next(each for each in range(ticks, 0, -1) if not default % each)


def _phase(owner: str, floor: int, default: int) -> int:
    """Where in the floor an owner is polled: always at one of its default intervals.

    The hash spreads load, gives siblings one phase, and survives restarts and migrations.
    """
    digest = hashlib.sha256(owner.encode(errors="replace")).digest()
    return (int.from_bytes(digest[:8], "big") * (floor // default) >> 64) * default
