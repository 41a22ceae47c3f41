"""Shadow mode: what a plan would do with the readings that stock polling takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.levels import RateMeter
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.sampler import Cause, Sampler
from ceilometer_tiered._core.series import Facts, Kind, SeriesKey
from ceilometer_tiered._core.tally import Tally

_TICKS_BEFORE_FORGETTING = 3


@dataclass(frozen=True, slots=True)
class Reading:
    facts: Facts
    kind: Kind
    value: float
    call: str


@dataclass(slots=True)
class _Watched:
    sampler: Sampler
    rates: RateMeter | None
    seen: int = 0
    level: float | None = None
    unread: float = 0


class Shadow:
    """Follows the meters that share one default interval, which is its tick."""

    def __init__(self, interval: int, tally: Tally) -> None:
        self._interval = interval
        self._tally = tally
        self._roster = Roster(interval)
        self._watched: dict[SeriesKey, _Watched] = {}

    def begin(self, number: int, now: float, directive: Directive) -> None:
        self._roster.obey(directive)
        self._tick = self._roster.begin(number, now)
        oldest = number - _TICKS_BEFORE_FORGETTING
        for key in [key for key, each in self._watched.items() if each.seen < oldest]:
            del self._watched[key]
            self._roster.forget(key)

    def review(self, readings: Sequence[Reading], at: float) -> None:
        """Take everything that was read from one resource at this tick."""
        readings = sorted(
            readings, key=lambda each: bool(self._watch(each).sampler.orders.relation)
        )
        watched = [self._watch(reading) for reading in readings]
        causes = [each.sampler.due(self._tick) for each in watched]
        calls = {reading.call for reading, cause in zip(readings, causes, strict=True) if cause}
        self._tally.stock.calls += len({reading.call for reading in readings})
        self._tally.tiered.calls += len(calls)
        for reading, each, cause in zip(readings, watched, causes, strict=True):
            self._tally.stock.polls += 1
            self._tally.stock.messages += 1
            each.unread = reading.value + (each.unread if reading.kind is Kind.DELTA else 0)
            if reading.call in calls:
                self._observe(reading, each, cause, at)
            if self._is_anomaly(reading, each, at):
                self._tally.anomalies += 1
                self._tally.missed += reading.call not in calls

    def _watch(self, reading: Reading) -> _Watched:
        key = reading.facts.key
        if key not in self._watched:
            sampler = self._roster.enrol(reading.facts, reading.kind, self._interval)
            rates = None if reading.kind is Kind.GAUGE else RateMeter(reading.kind)
            self._watched[key] = _Watched(sampler, rates)
        return self._watched[key]

    def _observe(self, reading: Reading, each: _Watched, cause: Cause | None, at: float) -> None:
        each.sampler = self._roster.enrol(reading.facts, reading.kind, self._interval)
        stored = each.sampler.observe(self._tick, each.unread, at, cause) is not None
        each.unread = 0
        self._tally.tiered.polls += cause is not None
        self._tally.tiered.messages += stored
        self._tally.sparse_points += stored

    def _is_anomaly(self, reading: Reading, each: _Watched, at: float) -> bool:
        level = each.rates.rate(reading.value, at) if each.rates else reading.value
        before = each.level if each.seen == self._tick.number - 1 else None
        each.level, each.seen = level, self._tick.number
        plan = self._roster.directive.plan
        assignment = plan.series.get(reading.facts.key) if plan else None
        if assignment is None or level is None or before is None:
            return False
        return abs(level - before) > assignment.tolerance
