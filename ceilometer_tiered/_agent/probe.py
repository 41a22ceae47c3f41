"""One stock pollster on one resource, and the series that it yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ceilometer.polling import plugin_base
from oslo_log import log

from ceilometer_tiered._agent.wiring import Feed
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.sampler import Cause, Sampler, is_reading
from ceilometer_tiered._core.series import Facts, Kind, SeriesKey, flatten_metadata
from ceilometer_tiered._core.tick import Tick
from ceilometer_tiered._core.times import HOUR

LOG = log.getLogger(__name__)

# One failed call or discovery should not cost a series what its sampler has seen.
ABSENCES_BEFORE_FORGETTING = 3
# A project or metadata can change, and with it the profile.
_FACTS_GO_STALE = HOUR // 2


@dataclass(frozen=True, slots=True)
class Round:
    """What every probe needs during one tick."""

    manager: Any
    roster: Roster
    tick: Tick
    now: float


@dataclass(slots=True)
class _Series:
    sampler: Sampler
    edition: int
    enrolled_at: float
    cause: Cause | None = Cause.FULL
    absences: int = 0


class Probe:
    __slots__ = ("_series", "_unjudged", "due", "feed", "refused")

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.due = False
        self.refused = False
        self._series: dict[SeriesKey, _Series] = {}
        self._unjudged = False

    @property
    def can_look(self) -> bool:
        """Whether to take a reading that another pollster's call has already paid for."""
        return bool(self._series) and not self._unjudged

    def decide(self, tick: Tick, stock_would_poll: bool) -> bool:
        due = stock_would_poll and not self._series
        for series in self._series.values():
            series.cause = series.sampler.due(tick)
            due = due or series.cause is not None
        self.due = due and not self.refused
        return self.due

    def poll(self, this: Round, resource: Any, cache: dict[str, Any], at: float) -> Iterator[Any]:
        samples = self._call(this.manager, resource, cache)
        keyed = {SeriesKey(sample.resource_id, sample.name): sample for sample in samples}
        self._unjudged = len(keyed) < len(samples) or not all(map(self._can_judge, samples))
        if self._unjudged:
            self.forget(this.roster)
            yield from samples
            return
        for key, sample in keyed.items():
            series = self._enrolled(this, key, sample)
            series.absences = 0
            volume = series.sampler.observe(this.tick, sample.volume, at, series.cause)
            if volume is not None:
                sample.volume = volume
                yield sample
        if len(keyed) < len(self._series):
            self._note_absences(this, self._series.keys() - keyed.keys())

    def forget(self, roster: Roster) -> None:
        for key in self._series:
            roster.forget(key)
        self._series.clear()

    def _call(self, manager: Any, resource: Any, cache: dict[str, Any]) -> list[Any]:
        """The stock pollster's samples. Its failure must not cost any other meter a sample."""
        samples: list[Any] = []
        try:
            stock = self.feed.pollster
            samples += stock.get_samples(manager=manager, cache=cache, resources=[resource]) or ()
        except plugin_base.PollsterPermanentError:
            LOG.error("Pollster %s will not poll %s any more.", self.feed.name, resource)
            self.refused = True
        except Exception:
            LOG.exception("Continuing after an error from pollster %s.", self.feed.name)
        return samples

    def _can_judge(self, sample: Any) -> bool:
        # Each call resets a delta, so skipping one is safe only if nobody else makes that call.
        if sample.type == Kind.DELTA and self.feed.call_made_elsewhere:
            return False
        return isinstance(sample.resource_id, str) and is_reading(sample.volume)

    def _enrolled(self, this: Round, key: SeriesKey, sample: Any) -> _Series:
        series = self._series.get(key)
        if (
            series is not None
            and series.edition == this.roster.edition
            and abs(this.now - series.enrolled_at) < _FACTS_GO_STALE
        ):
            return series
        metadata = sample.resource_metadata if this.roster.reads_metadata else {}
        facts = Facts(key, sample.project_id, flatten_metadata(metadata))
        sampler = this.roster.enrol(facts, Kind(sample.type), self.feed.interval)
        cause = series.cause if series else Cause.FULL
        series = self._series[key] = _Series(sampler, this.roster.edition, this.now, cause)
        return series

    def _note_absences(self, this: Round, absent: set[SeriesKey]) -> None:
        for key in absent:
            series = self._series[key]
            series.sampler.missing(this.tick)
            series.absences += 1
            if series.absences >= ABSENCES_BEFORE_FORGETTING:
                this.roster.forget(key)
                del self._series[key]
