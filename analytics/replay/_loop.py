"""Plays recorded series with the service in the loop: drift, demotion and relearning."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from analytics._progress import progress
from analytics.history._grid import RegularSeries
from analytics.learning._drift import RELEARN_AFTER, Drift, awaits_a_tier
from analytics.learning._reclassify import reclassify
from analytics.learning._settings import Settings
from analytics.playback._stage import Track, set_stages
from analytics.replay._recorded import as_recorded
from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.policy import Rulebook
from ceilometer_tiered._core.profile import CHARGED
from ceilometer_tiered._core.series import SeriesKey
from ceilometer_tiered._core.times import DAY, HOUR

LOG = logging.getLogger(__name__)

# A sampler keeps a drifting series at full sampling for longer than this by itself.
_DRIFTS_HEARD_EVERY = 6 * HOUR


@dataclass(frozen=True)
class Upkeep:
    """How often series drifted, and how often relearning gave one a tier."""

    drifts: int = 0
    placed: int = 0


def play_with_service(
    plan: Plan, fleet: Sequence[RegularSeries], split: int, settings: Settings, rulebook: Rulebook
) -> tuple[list[Track], Upkeep]:
    tracks, stages = set_stages(plan, fleet, split)
    service = _Service(plan, tracks, settings, rulebook)
    end = max((stage.end * stage.step for stage in stages), default=split)
    times = range(split + _DRIFTS_HEARD_EVERY, end + _DRIFTS_HEARD_EVERY, _DRIFTS_HEARD_EVERY)
    for now in progress(times, "replaying", "quarter days"):
        told = service.directive
        for stage in stages:
            stage.play(now // stage.step)
            service.hear(stage.take_drifts())
        if not (now - split) % DAY and now < end:
            service.relearn(now)
        if service.directive is not told:
            for stage in stages:
                stage.obey(service.directive)
    return tracks, service.upkeep


class _Service:
    """The service's daily round, with each plan applied as soon as it is made."""

    def __init__(
        self, plan: Plan, tracks: Sequence[Track], settings: Settings, rulebook: Rulebook
    ) -> None:
        self._plan = plan
        self._tracks = {track.series.facts.key: track for track in tracks}
        self._settings = settings
        self._rulebook = rulebook
        self._latest: dict[SeriesKey, Drift] = {}
        self._active: dict[SeriesKey, Drift] = {}
        self.directive = Directive(plan)
        self.upkeep = Upkeep()

    def hear(self, drifted: Mapping[SeriesKey, int]) -> None:
        new = {key: at for key, at in drifted.items() if key not in self._active}
        for key, at in new.items():
            self._active[key] = self._latest[key] = Drift.after(self._latest.get(key), key, at)
        if new:
            self.upkeep = replace(self.upkeep, drifts=self.upkeep.drifts + len(new))
            self._announce()

    def relearn(self, now: int) -> None:
        ready = (track for key, track in self._tracks.items() if self._is_ready(key, now))
        history = [each for track in ready if len((each := as_recorded(track, now)).times)]
        if not history:
            return
        before = self._plan.series
        since = {key: drift.since for key, drift in self._active.items()}
        outcome = reclassify(self._plan, history, self._settings, self._rulebook, since, quiet=True)
        series = dict(outcome.plan.series)
        for key in {each.key for each in history} - outcome.kept.keys():
            old = before.get(key)
            # A follower is scored by one line throughout, and --storage outranks a charge.
            if old and (old.storage.relation or CHARGED in old.flags):
                series[key] = replace(series[key], storage=old.storage)
            self._active.pop(key, None)
            self.upkeep = replace(self.upkeep, placed=self.upkeep.placed + bool(series[key].tier))
        self._plan = replace(outcome.plan, series=series, rulebook=self._plan.rulebook)
        self._announce()

    def _is_ready(self, key: SeriesKey, now: int) -> bool:
        if key in self._active:
            return self._active[key].is_ripe(now, RELEARN_AFTER)
        return awaits_a_tier(self._plan.series.get(key))

    def _announce(self) -> None:
        overrides = tuple(drift.as_override() for drift in self._active.values())
        self.directive = Directive(self._plan, overrides)
