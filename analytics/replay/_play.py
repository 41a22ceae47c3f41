"""Plays recorded series with the service in the loop: drift, demotion and relearning."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.compute.progress import progress
from analytics.history.series import RegularSeries, SeriesHistory, kept_like
from analytics.learning import reclassify
from analytics.presets import Settings
from analytics.revisions import RELEARN_AFTER, Drift, awaits_a_tier
from analytics.simulator import AgentOptions, Track, make_simulators
from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.plan import EffectivePlan, Plan
from ceilometer_tiered.core.policy import CHARGED, RuleSet
from ceilometer_tiered.core.times import DAY, HOUR

LOG = logging.getLogger(__name__)

# A sampler keeps a drifting series at full sampling for longer than this by itself.
_DRIFTS_HEARD_EVERY = 6 * HOUR


@dataclass(frozen=True)
class DriftCounts:
    """How often series drifted, and how often relearning gave one a tier."""

    drifts: int = 0
    placed: int = 0


def play_with_service(
    plan: Plan,
    fleet: Sequence[RegularSeries],
    split: int,
    settings: Settings,
    rule_set: RuleSet,
    options: AgentOptions | None = None,
) -> tuple[list[Track], DriftCounts]:
    tracks, simulators = make_simulators(EffectivePlan(plan, (), rule_set), fleet, split, options)
    service = _Service(plan, tracks, settings, rule_set)
    end = max((simulator.end * simulator.step for simulator in simulators), default=split)
    times = range(split + _DRIFTS_HEARD_EVERY, end + _DRIFTS_HEARD_EVERY, _DRIFTS_HEARD_EVERY)
    for now in progress(times, "replaying", "quarter days"):
        told = service.effective_plan
        for simulator in simulators:
            simulator.play(now // simulator.step)
            service.hear(simulator.take_drifts())
        if not (now - split) % DAY and now < end:
            service.relearn(now)
        if service.effective_plan is not told:
            for simulator in simulators:
                simulator.obey(service.effective_plan)
    return tracks, service.drift_counts


class _Service:
    """The service's daily round, with each plan applied as soon as it is made."""

    def __init__(
        self, plan: Plan, tracks: Sequence[Track], settings: Settings, rule_set: RuleSet
    ) -> None:
        self._plan = plan
        self._tracks = {track.series.facts.key: track for track in tracks}
        self._settings = settings
        self._rule_set = rule_set
        self._latest: dict[SeriesKey, Drift] = {}
        self._active: dict[SeriesKey, Drift] = {}
        self.effective_plan = EffectivePlan(plan, (), rule_set)
        self.drift_counts = DriftCounts()

    def hear(self, drifted: Mapping[SeriesKey, int]) -> None:
        new = {key: at for key, at in drifted.items() if key not in self._active}
        for key, at in new.items():
            self._active[key] = self._latest[key] = Drift.after(self._latest.get(key), key, at)
        if new:
            self.drift_counts = replace(
                self.drift_counts, drifts=self.drift_counts.drifts + len(new)
            )
            self._announce()

    def relearn(self, now: int) -> None:
        ready = (track for key, track in self._tracks.items() if self._is_ready(key, now))
        recorded = (each for track in ready if len((each := as_recorded(track, now)).times))
        history = kept_like(next(iter(self._tracks.values())).series, recorded)
        if not history:
            return
        before = self._plan.series
        since = {key: drift.since for key, drift in self._active.items()}
        outcome = reclassify(self._plan, history, self._settings, self._rule_set, since, quiet=True)
        series = dict(outcome.plan.series)
        for key in {each.key for each in history} - outcome.kept.keys():
            old = before.get(key)
            # A follower is scored by one line throughout, and --storage outranks a charge.
            if old and (old.storage.relation or CHARGED in old.flags):
                series[key] = replace(series[key], storage=old.storage)
            self._active.pop(key, None)
            self.drift_counts = replace(
                self.drift_counts, placed=self.drift_counts.placed + bool(series[key].tier)
            )
        self._plan = replace(outcome.plan, series=series, rule_set=self._plan.rule_set)
        self._announce()

    def _is_ready(self, key: SeriesKey, now: int) -> bool:
        if key in self._active:
            return self._active[key].is_ripe(now, RELEARN_AFTER)
        return awaits_a_tier(self._plan.series.get(key))

    def _announce(self) -> None:
        overrides = tuple(drift.as_override() for drift in self._active.values())
        self.effective_plan = EffectivePlan(self._plan, overrides, self._rule_set)


def play(
    plan: Plan | EffectivePlan,
    fleet: Sequence[RegularSeries],
    split: int,
    options: AgentOptions | None = None,
) -> list[Track]:
    """Play every sample from the split on. Meters with different steps get an agent each."""
    tracks, simulators = make_simulators(plan, fleet, split, options)
    for simulator in simulators:
        simulator.play(simulator.end)
    return tracks


def as_recorded(track: Track, now: int) -> SeriesHistory:
    """All from before the split. After it, the ticks that were read, as restored from the store.

    A look that was not sent was within the tolerance, so it is known as well as a poll is.
    """
    series = track.series
    cells = np.flatnonzero(~np.isnan(series.values) & (series.times < now))
    learned = cells < track.start
    looked = track.looked
    sent = cells[learned | (track.delivered if looked.any() else track.stored)[cells]]
    # What was held back after the last sample sent has not arrived yet.
    polled = cells[(learned | (track.polled | looked)[cells]) & (cells <= sent.max(initial=-1))]
    if not len(polled) or series.kind is Kind.GAUGE:
        values = series.values[sent[np.searchsorted(sent, polled, "right") - 1]]
    elif series.kind is Kind.CUMULATIVE:
        values = np.interp(polled, sent, series.values[sent])
    else:
        sums = np.diff(np.nancumsum(series.values)[sent], prepend=0)
        counts = np.diff(np.searchsorted(cells, sent), prepend=-1)
        values = (sums / counts)[np.searchsorted(sent, polled)]
    return SeriesHistory(series.facts, series.kind, series.times[polled], values, series.step)
