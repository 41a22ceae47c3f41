"""Shadow mode: what a plan would do with the readings that stock polling takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.levels import rate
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
    seen: int = 0
    value: float = 0
    read_at: float = math.inf
    level: float = math.nan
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
        pairs = list(zip(readings, watched, strict=True))
        for reading, each in pairs:
            each.unread = reading.value + (each.unread if reading.kind is Kind.DELTA else 0)
        calls = self._poll(pairs, at)
        calls |= self._poll([pair for pair in pairs if pair[0].call not in calls], at)
        self._tally.stock.calls += len({reading.call for reading in readings})
        self._tally.tiered.calls += len(calls)
        for reading, each in pairs:
            self._tally.stock.polls += 1
            self._tally.stock.messages += 1
            if self._is_anomaly(reading, each, at):
                self._tally.anomalies += 1
                self._tally.missed += reading.call not in calls

    def _poll(self, pairs: list[tuple[Reading, _Watched]], at: float) -> set[str]:
        """Observe what the calls that are due would have read, and return those calls."""
        causes = [each.sampler.due(self._tick) for _, each in pairs]
        calls = {pair[0].call for pair, cause in zip(pairs, causes, strict=True) if cause}
        for (reading, each), cause in zip(pairs, causes, strict=True):
            if reading.call in calls:
                self._observe(reading, each, cause, at)
        return calls

    def _watch(self, reading: Reading) -> _Watched:
        key = reading.facts.key
        if key not in self._watched:
            sampler = self._roster.enrol(reading.facts, reading.kind, self._interval)
            self._watched[key] = _Watched(sampler)
        return self._watched[key]

    def _observe(self, reading: Reading, each: _Watched, cause: Cause | None, at: float) -> None:
        each.sampler = self._roster.enrol(reading.facts, reading.kind, self._interval)
        stored = each.sampler.observe(self._tick, each.unread, at, cause) is not None
        each.unread = 0
        self._tally.tiered.polls += cause is not None
        self._tally.tiered.messages += stored
        self._tally.sparse_points += stored

    def _is_anomaly(self, reading: Reading, each: _Watched, at: float) -> bool:
        level = reading.value
        if reading.kind is not Kind.GAUGE:
            level = rate(each.value, each.read_at, level, at, reading.kind is Kind.CUMULATIVE)
        before = each.level if each.seen == self._tick.number - 1 else math.nan
        each.value, each.read_at = reading.value, at
        each.level, each.seen = level, self._tick.number
        plan = self._roster.directive.plan
        assignment = plan.series.get(reading.facts.key) if plan else None
        return assignment is not None and abs(level - before) > assignment.tolerance
