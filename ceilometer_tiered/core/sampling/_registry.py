"""The samplers of one agent, under one plan and one budget."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import timezone

from ceilometer_tiered.core import Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.decisions import (
    BudgetController,
    HighLevel,
    Tick,
    current_threshold,
    make_tick,
)
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan, Override, Plan, Tuning
from ceilometer_tiered.core.policy import SelectorIndex
from ceilometer_tiered.core.sampling._config import SamplerConfigFactory
from ceilometer_tiered.core.sampling._sampler import Sampler, Siblings
from ceilometer_tiered.core.times import DAY


class SamplerRegistry:
    """Creates samplers, and gives them each new plan and each tick."""

    def __init__(self, tick_seconds: int, plan: Plan | None = None) -> None:
        self._seconds = tick_seconds
        self._controller = BudgetController(DAY / tick_seconds)
        self._siblings: dict[str, Siblings] = {}
        self._high_levels: dict[tuple[str, Kind], HighLevel] = defaultdict(HighLevel)
        self._watching = False
        self._last_number = 0
        self.generation = 0
        self._adopt(AS_STOCK if plan is None else EffectivePlan(plan))

    @property
    def owners(self) -> Collection[str]:
        return self._siblings.keys()

    @property
    def keys(self) -> Iterator[SeriesKey]:
        return (key for key, _ in self._members())

    @property
    def watched(self) -> int:
        return sum(sampler.config.watched for _, sampler in self._members())

    def drifting(self) -> list[SeriesKey]:
        return [key for key, sampler in self._members() if sampler.drifting]

    def obey(self, effective_plan: EffectivePlan) -> None:
        """Every series that the change may touch comes due at the next tick.

        Register each series again, with its next sample's facts, before that is observed.
        """
        if effective_plan is self.effective_plan:
            return
        touches = affected_series(self.effective_plan, effective_plan)
        self._adopt(effective_plan)
        for key, sampler in self._members():
            if touches(key):
                sampler.recall(self._last_number)

    def set_watching(self, watching: bool) -> None:
        """Say, before a tick begins, whether looks work. A change is taken up as a plan's is."""
        if watching != self._watching:
            self._watching = watching
            self.generation += 1
            for _, sampler in self._members():
                sampler.recall(self._last_number)

    def begin(self, number: int, now: float | None = None) -> Tick:
        """Start a tick. Without a time, it is taken to run on the dot."""
        for siblings in self._siblings.values():
            if siblings.amount:
                siblings.settle(self._last_number)
        if number <= self._last_number:
            # The clock went back, so every deadline lies too far ahead.
            self.restart()
        self._last_number = number
        plan = self.effective_plan.plan
        zone, tuning = (plan.zone, plan.tuning) if plan else (timezone.utc, Tuning())
        now = number * self._seconds if now is None else now
        return make_tick(
            number, now, self._seconds, zone, tuning, current_threshold(self._controller)
        )

    def restart(self) -> None:
        """Poll and store every series at the next tick."""
        for _, sampler in self._members():
            sampler.restart()

    def register(
        self, facts: Facts, kind: Kind, default_interval: int, has_look: bool = False
    ) -> Sampler:
        """The series' sampler, configured for these facts."""
        key = facts.key
        config = self._configs.config_for(
            facts, kind, default_interval, has_look and self._watching
        )
        siblings = self._siblings.setdefault(owner_of(key.resource_id), Siblings(self._controller))
        sampler = siblings.samplers.get(key)
        self._controller.series += config.budgeted - bool(sampler and sampler.config.budgeted)
        if sampler is None or sampler.kind is not kind:
            sampler = Sampler(
                key.resource_id, kind, config, siblings, self._high_levels[key.meter, kind]
            )
            siblings.samplers[key] = sampler
        sampler.obey(config)
        return sampler

    def forget(self, key: SeriesKey) -> None:
        owner = owner_of(key.resource_id)
        siblings = self._siblings.get(owner)
        if siblings and key in siblings.samplers:
            self._controller.series -= siblings.samplers.pop(key).config.budgeted
            if not siblings.samplers:
                del self._siblings[owner]

    def _members(self) -> Iterator[tuple[SeriesKey, Sampler]]:
        return (pair for each in self._siblings.values() for pair in each.samplers.items())

    def _adopt(self, effective_plan: EffectivePlan) -> None:
        plan = effective_plan.plan
        rule_sets = (plan and plan.rule_set, effective_plan.unplanned)
        profiles = [profile for each in rule_sets if each for profile in each.profiles]
        selectors = [each.selector for each in profiles] + [
            o.selector for o in effective_plan.overrides
        ]
        self.effective_plan = effective_plan
        self.generation += 1
        self.has_selectors = bool(selectors)
        self.reads_metadata = any(selector.metadata for selector in selectors)
        self.has_followers = bool(plan and any(a.storage.relation for a in plan.series.values()))
        self._configs = SamplerConfigFactory(effective_plan, self._seconds)
        tuning = plan.tuning if plan else Tuning()
        self._controller.planned, self._controller.allowance = tuning.threshold, tuning.allowance


def affected_series(old: EffectivePlan, new: EffectivePlan) -> Callable[[SeriesKey], bool]:
    """Whether a series' config may differ, so that one new alarm does not wake a whole host."""
    before, after = old.plan, new.plan
    if old.unplanned != new.unplanned:
        return lambda _: True
    if before is None or after is None:
        if before is not after:
            return lambda _: True
    elif _shared_settings(before) != _shared_settings(after):
        return lambda _: True
    changed = SelectorIndex(
        _by_key_alone(override)
        for ours, theirs in ((old, new), (new, old))
        for override in ours.overrides
        if override not in theirs.overrides
    )

    def touches(key: SeriesKey) -> bool:
        reassigned = before and after and before.series.get(key) != after.series.get(key)
        return bool(reassigned or changed.matching(Facts(key)))

    return touches


def _shared_settings(plan: Plan) -> tuple[object, ...]:
    return plan.tiers, plan.tuning.slot, plan.tuning.appetites, plan.rule_set, plan.watch


def _by_key_alone(override: Override) -> Override:
    """Projects and metadata are known only from a sample, so any series may have them."""
    return replace(override, selector=replace(override.selector, project=(), metadata={}))
