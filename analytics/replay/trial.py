"""Learn from the history before a split, and play the rest."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytics.common.parallel import progress
from analytics.history.grid import RegularSeries, regularise
from analytics.history.on_disk import kept_like
from analytics.history.series import History, SeriesHistory, between, span
from analytics.history.shards import as_shards
from analytics.learning.learn import learn, reclassify
from analytics.learning.presets import Settings
from analytics.learning.revisions import awaits_a_tier
from analytics.learning.simulator import AgentOptions, make_simulators
from analytics.learning.steps import default_steps
from analytics.learning.track import Track
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.plan import EffectivePlan, Plan
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, WEEK, format_time

_LONGEST = 2 * 366 * DAY


@dataclass(frozen=True)
class ReplaySetup:
    """One history and the plan that its first part gives, to be played in any number of ways."""

    history: History
    split: int
    settings: Settings
    rule_set: RuleSet

    def __post_init__(self) -> None:
        first, last = span(self.history)
        if not first < self.split <= last:
            raise TieredError(
                f"the split, {format_time(self.split)}, is outside the history",
                f"Choose a time between {format_time(first)} and {format_time(last)}",
            )
        if last - self.split > _LONGEST:
            raise TieredError(
                f"the history runs to {format_time(last)}, over two years past the split",
                "Remove any stray timestamp, or choose a later --split",
            )

    @cached_property
    def plan(self) -> Plan:
        return learn(between(self.history, None, self.split), self.settings, self.rule_set)

    @cached_property
    def fleet(self) -> list[RegularSeries]:
        steps = default_steps(as_shards(self.history))
        grids = (regularise(each, steps[each.key.meter]) for each in self.history)
        return kept_like(self.history[0], grids)

    def run(self, options: AgentOptions, relearn: bool = True) -> list[Track]:
        """With `relearn`, the series that await a tier are learned each day, as by the service."""
        plan = self.plan
        if not relearn:
            return play(plan, self.fleet, self.split, options)
        tracks, simulators = make_simulators(EffectivePlan(plan), self.fleet, self.split, options)
        end = max((simulator.end * simulator.step for simulator in simulators), default=0)
        for now in progress(range(self.split + DAY, end + DAY, DAY), "replaying", "days"):
            for simulator in simulators:
                simulator.play(now // simulator.step)
            waiting = (t for t in tracks if awaits_a_tier(plan.series.get(t.series.facts.key)))
            recorded = (as_recorded(track, now) for track in waiting if _is_ripe(track, now))
            if now < end and (history := kept_like(self.history[0], recorded)):
                before, plan = plan, reclassify(plan, history, self.settings, self.rule_set).plan
                for simulator in simulators if plan != before else ():
                    simulator.obey(EffectivePlan(plan))
        return tracks


def play(
    plan: Plan | None, fleet: Sequence[RegularSeries], split: int, options: AgentOptions
) -> list[Track]:
    """Play every sample from the split on. Meters with different steps get an agent each."""
    tracks, simulators = make_simulators(EffectivePlan(plan), fleet, split, options)
    for simulator in simulators:
        simulator.play()
    return tracks


def _is_ripe(track: Track, now: int) -> bool:
    series = track.series
    return (series.first - 1) * series.step <= now - WEEK and now <= series.end * series.step


def as_recorded(track: Track, now: int) -> SeriesHistory:
    """What the store has of a series at a time."""
    series, sent = track.series, track.sent()
    cells = np.flatnonzero(~np.isnan(sent) & (series.times < now))
    values = np.diff(sent[cells], prepend=0) if series.kind is Kind.DELTA else sent[cells]
    return SeriesHistory(series.facts, series.kind, series.times[cells], values, series.step)


@contextmanager
def without_warnings() -> Iterator[None]:
    """For further replays, whose warnings would be taken for the main one's."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
