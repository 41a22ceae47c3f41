"""Shadow mode: what a plan would do with the readings that stock polling takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.decisions import Cause, rate
from ceilometer_tiered.core.plan import EffectivePlan
from ceilometer_tiered.core.sampling._counters import PollCounters
from ceilometer_tiered.core.sampling._registry import SamplerRegistry
from ceilometer_tiered.core.sampling._sampler import Sampler
from ceilometer_tiered.core.sampling._step import PolledMeter, due_calls, poll_rounds

_TICKS_BEFORE_FORGETTING = 3
# A sender that stays exactly at its limit is not wrong.
_ROUNDING = 1.0001


@dataclass(frozen=True, slots=True)
class ShadowSample:
    facts: Facts
    kind: Kind
    value: float
    call: str
    has_look: bool = False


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
    # What a reader has: a gauge's level, or else the rates since the last reading delivered.
    shown: float = math.nan
    rates: list[float] = field(default_factory=list)
    # How many of those rates came before the last reading that was held back.
    held_after: int = 0


class Shadow:
    """Follows the meters that share one default interval, which is its tick."""

    def __init__(self, interval: int, counters: PollCounters) -> None:
        self._interval = interval
        self._counters = counters
        self._registry = SamplerRegistry(interval)
        self._series: dict[SeriesKey, _ShadowedSeries] = {}

    @property
    def watched(self) -> int:
        return self._registry.watched

    def begin(
        self, number: int, now: float, effective_plan: EffectivePlan, watching: bool = False
    ) -> None:
        self._watching = watching
        self._counters.tiered.calls += watching
        self._registry.set_watching(watching)
        self._registry.obey(effective_plan)
        self._tick = self._registry.begin(number, now)
        oldest = number - _TICKS_BEFORE_FORGETTING
        for key in [key for key, each in self._series.items() if each.seen < oldest]:
            del self._series[key]
            self._registry.forget(key)

    def review(self, readings: Sequence[ShadowSample], at: float) -> None:
        """Take everything that was read from one resource at this tick."""
        meters = [PolledMeter(each.call, (self._track(each),)) for each in readings]
        tick, made, stored = self._tick, set(), set()
        due = due_calls(meters, tick)
        for calls, read in poll_rounds(meters, due, tick, self._registry.has_followers):
            made |= calls
            stored |= {meter for meter in read if self._observe(meter.series[0], at)}
        looked = {each.call for each in readings if each.has_look and self._watching}
        self._counters.stock.calls += len({reading.call for reading in readings})
        self._counters.tiered.calls += len(made - looked)
        for meter in meters:
            self._counters.stock.polls += 1
            self._counters.stock.messages += 1
            self._score(meter.series[0], at, meter.call in made, meter in stored)

    def _track(self, reading: ShadowSample) -> _ShadowedSeries:
        each = self._series.get(reading.facts.key)
        if each is None:
            each = _ShadowedSeries(self._register(reading), reading)
            self._series[reading.facts.key] = each
        each.reading = reading
        each.unread = reading.value + (each.unread if reading.kind is Kind.DELTA else 0)
        return each

    def _register(self, reading: ShadowSample) -> Sampler:
        return self._registry.register(
            reading.facts, reading.kind, self._interval, reading.has_look
        )

    def _observe(self, each: _ShadowedSeries, at: float) -> bool:
        sampler = each.sampler = self._register(each.reading)
        stored = sampler.observe(self._tick, each.unread, at, each.cause) is not None
        each.unread = 0
        self._counters.tiered.polls += stored if sampler.config.watched else each.cause is not None
        self._counters.tiered.messages += stored
        self._counters.sparse_points += stored
        return stored

    def _score(self, each: _ShadowedSeries, at: float, polled: bool, stored: bool) -> None:
        """Only a series that the plan has tolerances for can be scored."""
        reading = each.reading
        level = reading.value
        if reading.kind is not Kind.GAUGE:
            level = rate(each.value, each.read_at, level, at, reading.kind is Kind.CUMULATIVE)
        before = each.level if each.seen == self._tick.number - 1 else math.nan
        each.value, each.read_at = reading.value, at
        each.level, each.seen = level, self._tick.number
        errors = _errors_of_reader(each, polled, stored)
        plan = self._registry.effective_plan.plan
        assignment = plan.series.get(reading.facts.key) if plan else None
        if assignment is None:
            return
        fleet = assignment.tolerance
        own = fleet if assignment.own_tolerance is None else assignment.own_tolerance
        self._counters.wrong_by_fleet += sum(error > fleet * _ROUNDING for error in errors)
        self._counters.wrong_by_own += sum(error > own * _ROUNDING for error in errors)
        if abs(level - before) > fleet:
            self._counters.anomalies += 1
            self._counters.missed += not polled


def _errors_of_reader(each: _ShadowedSeries, polled: bool, stored: bool) -> list[float]:
    """A counter's errors are known only when its next sample shows the mean rate since the last."""
    sampler = each.sampler
    if each.reading.kind is Kind.GAUGE:
        if stored or (polled and sampler.config.relation):
            each.shown = each.level
        return [abs(each.level - each.shown)]
    if each.level == each.level:
        each.rates.append(each.level)
    if not stored:
        each.held_after = len(each.rates) if polled else each.held_after
        return []
    cut = each.held_after if sampler.with_previous or not sampler.config.watched else 0
    spans = each.rates[:cut], each.rates[cut:]
    each.rates, each.held_after = [], 0
    return [abs(one - mean) for span in spans if span for mean in [fmean(span)] for one in span]
