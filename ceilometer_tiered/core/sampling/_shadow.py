"""Shadow mode: what a plan would do with the readings that stock polling takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.decisions import Cause, rate
from ceilometer_tiered.core.plan import EffectivePlan
from ceilometer_tiered.core.sampling._counters import PollCounters
from ceilometer_tiered.core.sampling._registry import SamplerRegistry
from ceilometer_tiered.core.sampling._sampler import Sampler
from ceilometer_tiered.core.sampling._step import PolledMeter, due_calls, poll_rounds

_TICKS_BEFORE_FORGETTING = 3


@dataclass(frozen=True, slots=True)
class ShadowSample:
    facts: Facts
    kind: Kind
    value: float
    call: str


@dataclass(slots=True)
class _ShadowedSeries:
    """`reading` is this tick's. `unread` is what a poll would get: of a delta, the sum so far."""

    sampler: Sampler
    reading: ShadowSample
    cause: Cause | None = None
    unread: float = 0
    # The reading before, and its tick.
    seen: int = 0
    value: float = 0
    read_at: float = math.inf
    level: float = math.nan


class Shadow:
    """Follows the meters that share one default interval, which is its tick."""

    def __init__(self, interval: int, counters: PollCounters) -> None:
        self._interval = interval
        self._counters = counters
        self._registry = SamplerRegistry(interval)
        self._series: dict[SeriesKey, _ShadowedSeries] = {}

    def begin(self, number: int, now: float, effective_plan: EffectivePlan) -> None:
        self._registry.obey(effective_plan)
        self._tick = self._registry.begin(number, now)
        oldest = number - _TICKS_BEFORE_FORGETTING
        for key in [key for key, each in self._series.items() if each.seen < oldest]:
            del self._series[key]
            self._registry.forget(key)

    def review(self, readings: Sequence[ShadowSample], at: float) -> None:
        """Take everything that was read from one resource at this tick."""
        meters = [PolledMeter(each.call, (self._track(each),)) for each in readings]
        tick, made = self._tick, set()
        due = due_calls(meters, tick)
        for calls, read in poll_rounds(meters, due, tick, self._registry.has_followers):
            made |= calls
            for meter in read:
                self._observe(meter.series[0], at)
        self._counters.stock.calls += len({reading.call for reading in readings})
        self._counters.tiered.calls += len(made)
        for meter in meters:
            self._counters.stock.polls += 1
            self._counters.stock.messages += 1
            if self._is_anomaly(meter.series[0], at):
                self._counters.anomalies += 1
                self._counters.missed += meter.call not in made

    def _track(self, reading: ShadowSample) -> _ShadowedSeries:
        each = self._series.get(reading.facts.key)
        if each is None:
            sampler = self._registry.register(reading.facts, reading.kind, self._interval)
            each = self._series[reading.facts.key] = _ShadowedSeries(sampler, reading)
        each.reading = reading
        each.unread = reading.value + (each.unread if reading.kind is Kind.DELTA else 0)
        return each

    def _observe(self, each: _ShadowedSeries, at: float) -> None:
        each.sampler = self._registry.register(
            each.reading.facts, each.reading.kind, self._interval
        )
        stored = each.sampler.observe(self._tick, each.unread, at, each.cause) is not None
        each.unread = 0
        self._counters.tiered.polls += each.cause is not None
        self._counters.tiered.messages += stored
        self._counters.sparse_points += stored

    def _is_anomaly(self, each: _ShadowedSeries, at: float) -> bool:
        reading = each.reading
        level = reading.value
        if reading.kind is not Kind.GAUGE:
            level = rate(each.value, each.read_at, level, at, reading.kind is Kind.CUMULATIVE)
        before = each.level if each.seen == self._tick.number - 1 else math.nan
        each.value, each.read_at = reading.value, at
        each.level, each.seen = level, self._tick.number
        plan = self._registry.effective_plan.plan
        assignment = plan.series.get(reading.facts.key) if plan else None
        return assignment is not None and abs(level - before) > assignment.tolerance
