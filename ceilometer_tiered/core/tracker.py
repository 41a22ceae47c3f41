"""One agent's series, grouped by owner and by call, under one plan and one budget."""

import math
from dataclasses import dataclass, field

from ceilometer_tiered.core import Facts, Kind, SeriesKey, decisions, owner_of
from ceilometer_tiered.core.calls import cost_of
from ceilometer_tiered.core.decisions import (
    CAUSES,
    NO_TIER,
    CallState,
    Cause,
    Rule,
    SeriesState,
    TierTable,
)
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.rules import Rules


@dataclass(slots=True, eq=False, kw_only=True)
class Series(SeriesState):
    """A tracked series. `sent` is the last value that was given to be stored."""

    facts: Facts
    kind: Kind
    interval: int
    may_skip: bool
    call: "_Call"
    sent: float = math.nan


@dataclass(slots=True, eq=False, kw_only=True)
class _Call(CallState):
    owner: str
    name: str
    members: list[Series] = field(default_factory=list)


def adopt(series: SeriesState, rule: Rule, tiers: list[TierTable]) -> None:
    """Put a series under a rule. Its memories start at its weight, and outlast each plan."""
    if series.rule.tier == NO_TIER:
        series.long = series.lasting = rule.weight
    series.rule = rule
    if rule.tier != NO_TIER:
        decisions.assess(series, tiers[rule.tier])


class Tracker:
    """At each tick: `obey`, `begin`, then `due` and `observe` in turn until nothing is due."""

    def __init__(self, tick: int, skip_polls: bool = False) -> None:
        self._seconds, self._skip_polls = tick, skip_polls
        self.rules = Rules(AS_STOCK, tick, skip_polls)
        self.budgets = self.rules.budgets()
        self.series: dict[SeriesKey, Series] = {}
        self._calls: dict[str, dict[str, _Call]] = {}
        self.tick, self._now = self.rules.tick_at(0, 0, False), 0.0
        # By owner: what its series have found at this tick, and who has news to act on.
        self._heard: dict[str, float] = {}
        self._unweighed: dict[str, None] = {}

    def obey(self, plan: EffectivePlan) -> None:
        if plan is self.rules.effective_plan:
            return
        had_plan = self.rules.effective_plan.plan is not None
        self.rules = Rules(plan, self._seconds, self._skip_polls)
        self.budgets = self.rules.budgets(self.budgets if had_plan else ())
        for series in self.series.values():
            self._apply_rule(series)

    def track(
        self, facts: Facts, kind: Kind, interval: int, call: str, may_skip: bool = True
    ) -> Series:
        """Call this when a series is first seen, and when any of these changes."""
        series = self.series.get(facts.key)
        if series is None or series.kind is not kind or series.call.name != call:
            self.forget(facts.key)
            owner = owner_of(facts.key.resource_id)
            made = self._calls.setdefault(owner, {}).setdefault(call, _Call(owner=owner, name=call))
            series = self.series[facts.key] = Series(
                Rule(1), facts=facts, kind=kind, interval=interval, may_skip=may_skip, call=made
            )
            made.members.append(series)
            made.cost = cost_of(call, len(made.members))
        series.facts, series.interval, series.may_skip = facts, interval, may_skip
        self._apply_rule(series)
        return series

    def forget(self, key: SeriesKey) -> None:
        if (series := self.series.pop(key, None)) is None:
            return
        call = series.call
        call.members.remove(series)
        call.cost = cost_of(call.name, len(call.members))
        if not call.members:
            del self._calls[call.owner][call.name]
            if not self._calls[call.owner]:
                del self._calls[call.owner]

    def begin(self, number: int, now: float, fast: bool) -> None:
        """Start a tick. `fast` is whether a sink can hold readings between default intervals."""
        self.tick, self._now = self.rules.tick_at(number, now, fast), now
        for budget in self.budgets:
            decisions.settle(budget)
        self._heard, self._unweighed = {}, dict.fromkeys(self._calls)

    def due(self) -> dict[tuple[str, str], Cause]:
        """The calls to make now, by owner and call, that were not yet given at this tick."""
        owners, self._unweighed = self._unweighed, {}
        tiers, tick, budgets = self.rules.tiers, self.tick, self.budgets
        found = {}
        for owner in owners:
            heard = self._heard.get(owner, 0.0)
            for name, call in self._calls.get(owner, {}).items():
                code = decisions.decide(call, call.members, tiers, tick, budgets, heard)
                if cause := CAUSES[code]:
                    found[owner, name] = cause
        return found

    def observe(self, series: Series, value: float) -> float:
        """Take a reading. Return the value to send, which differs only under aggregated storage."""
        rule, call, number = series.rule, series.call, self.tick.number
        sent = value
        if rule.grain:
            sent = decisions.stored_value(
                value, series.value, series.sent, rule.grain, rule.cumulative
            )
        series.sent, call.made_at = sent, number
        if told := decisions.observe(series, self.rules.tiers, number, value, self._now):
            self._heard[call.owner] = self._heard.get(call.owner, 0.0) + told
            self._unweighed[call.owner] = None
        return sent

    def _apply_rule(self, series: Series) -> None:
        rule = self.rules.rule_for(series.facts, series.kind, series.interval, series.may_skip)
        adopt(series, rule, self.rules.tiers)
