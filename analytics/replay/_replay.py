"""Learn from the history before a split, and play the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from analytics.history.series import (
    History,
    RegularSeries,
    between,
    kept_like,
    meter_steps,
    regularise,
    span,
)
from analytics.learning import Forced, learn, learn_with_correlations
from analytics.presets import Settings
from analytics.replay._play import DriftCounts, play, play_with_service
from analytics.simulator import AgentOptions, Track
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import EffectivePlan, Plan
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, format_time

_LONGEST = 2 * 366 * DAY


@dataclass(frozen=True)
class Replay:
    """The plan is the one learned at the split."""

    plan: Plan
    tracks: list[Track]
    drift_counts: DriftCounts


def replay(
    history: History,
    split: int,
    settings: Settings,
    rule_set: RuleSet,
    forced: Forced | None = None,
    correlate: bool = False,
    relearn: bool = True,
    options: AgentOptions | None = None,
) -> Replay:
    fleet = _fleet_of(history, split)
    learner = learn_with_correlations if correlate else learn
    plan = learner(between(history, None, split), settings, rule_set, forced)
    return _played(plan, fleet, split, settings, rule_set, forced, relearn, options)


def _played(
    plan: Plan,
    fleet: list[RegularSeries],
    split: int,
    settings: Settings,
    rule_set: RuleSet,
    forced: Forced | None,
    relearn: bool,
    options: AgentOptions | None,
) -> Replay:
    rule_set = (forced or Forced()).onto(plan.rule_set or rule_set)
    if relearn:
        return Replay(plan, *play_with_service(plan, fleet, split, settings, rule_set, options))
    return Replay(
        plan, play(EffectivePlan(plan, (), rule_set), fleet, split, options), DriftCounts()
    )


def replay_without_plan(
    history: History, split: int, rule_set: RuleSet, options: AgentOptions
) -> list[Track]:
    """Agents that start at the split, with nothing learned, and estimate their tolerances."""
    return play(EffectivePlan(unplanned=rule_set), _fleet_of(history, split), split, options)


def _fleet_of(history: History, split: int) -> list[RegularSeries]:
    first, last = span(history)
    if not first < split <= last:
        raise TieredError(
            f"the split, {format_time(split)}, is outside the history",
            f"Choose a time between {format_time(first)} and {format_time(last)}",
        )
    if last - split > _LONGEST:
        raise TieredError(
            f"the history runs to {format_time(last)}, over two years past the split",
            "Remove any stray timestamp, or choose a later --split",
        )
    steps = meter_steps(history)
    return kept_like(history[0], (regularise(each, steps[each.key.meter]) for each in history))


@dataclass(frozen=True)
class ReplaySetup:
    history: History
    split: int
    settings: Settings
    rule_set: RuleSet
    forced: Forced | None = None
    correlate: bool = False
    options: AgentOptions | None = None

    def run(self) -> Replay:
        return replay(
            self.history,
            self.split,
            self.settings,
            self.rule_set,
            self.forced,
            self.correlate,
            options=self.options,
        )

    def run_again(self, played: Replay, options: AgentOptions) -> Replay:
        """With agents set up otherwise, under the plan that `run` has learned."""
        fleet = [track.series for track in played.tracks]
        settings, rule_set = self.settings, self.rule_set
        return _played(
            played.plan, fleet, self.split, settings, rule_set, self.forced, True, options
        )

    def at_budget(self, budget: float) -> Self:
        return replace(self, settings=replace(self.settings, budget=budget))


@contextmanager
def without_warnings() -> Iterator[None]:
    """For further replays, whose warnings would be taken for the main one's."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
