"""Learn from the history before a split, and play the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from analytics.history.series import History, between, meter_steps, regularise, span
from analytics.learning import Forced, by_owner, learn, learn_with_correlations
from analytics.presets import Settings
from analytics.replay._play import DriftCounts, play, play_with_service
from analytics.simulator import Track
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, format_time

_LONGEST = 2 * 366 * DAY


@dataclass(frozen=True)
class Replay:
    """The plan is the one learned at the split."""

    plan: Plan
    tracks: list[Track]
    upkeep: DriftCounts


def replay(
    history: History,
    split: int,
    settings: Settings,
    rule_set: RuleSet,
    forced: Forced | None = None,
    correlate: bool = False,
    relearn: bool = True,
) -> Replay:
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
    learner = learn_with_correlations if correlate else learn
    plan = learner(between(history, None, split), settings, rule_set, forced)
    steps = meter_steps(history)
    fleet = [regularise(series, steps[series.key.meter]) for series in history]
    if not relearn:
        return Replay(plan, play(plan, fleet, split), DriftCounts())
    rule_set = (forced or Forced()).onto(plan.rule_set or rule_set)
    return Replay(plan, *play_with_service(plan, fleet, split, settings, rule_set))


__all__ = ["ReplaySetup", "by_owner", "without_warnings"]


@dataclass(frozen=True)
class ReplaySetup:
    history: History
    split: int
    settings: Settings
    rule_set: RuleSet
    forced: Forced | None = None
    correlate: bool = False

    def run(self) -> Replay:
        return replay(
            self.history, self.split, self.settings, self.rule_set, self.forced, self.correlate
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
