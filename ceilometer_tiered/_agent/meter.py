"""One stock pollster on one resource, and the series that it yields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ceilometer.polling import plugin_base
from oslo_log import log

from ceilometer_tiered._agent.context import TickContext
from ceilometer_tiered._agent.exporter import ExportedSeries
from ceilometer_tiered._agent.series import TrackedSeries
from ceilometer_tiered._agent.wiring import WrappedPollster
from ceilometer_tiered.core import Kind, is_reading
from ceilometer_tiered.core.decisions import Cause
from ceilometer_tiered.core.restore import Gap
from ceilometer_tiered.core.sampling import PolledMeter

LOG = log.getLogger(__name__)

# One failed call should not cost a series what its sampler has seen.
_ABSENCES_BEFORE_FORGETTING = 3

LastSeen = tuple[int, float]


@dataclass(slots=True)
class PollsterSchedule:
    """A stock pollster's schedule, shared by its resources. Stock runs it `every` so many ticks."""

    wrapped: WrappedPollster
    every: int
    outages: Sequence[Gap]
    stock_would_poll: bool = True
    # How many samples stock would get from all the resources.
    samples: int = 0


class MeterPoller(PolledMeter[TrackedSeries]):
    __slots__ = ("_counted", "_exported_series", "_refused", "_schedule", "wrapped")

    def __init__(self, schedule: PollsterSchedule, exported: bool) -> None:
        super().__init__(schedule.wrapped.call)
        self.wrapped = schedule.wrapped
        self._schedule = schedule
        self._counted = 0
        self._exported_series = ExportedSeries() if exported else None
        self._refused = False

    def seeks_series(self) -> bool:
        return self._schedule.stock_would_poll and not self._refused

    def wake(self) -> None:
        """Poll and store everything now, because the resource has changed."""
        self.due = not self._refused and (self.due or not self.wrapped.repeated)
        for series in self.series:
            series.cause = Cause.CHANGE

    def read(self, manager: Any, resource: Any, cache: dict[str, Any]) -> list[Any]:
        """The stock pollster's samples. Its failure must not cost any other meter a sample."""
        samples: list[Any] = []
        try:
            stock = self.wrapped.pollster
            samples += stock.get_samples(manager=manager, cache=cache, resources=[resource]) or ()
        except plugin_base.PollsterPermanentError:
            LOG.error("Pollster %s will not poll %s any more.", self.wrapped.name, resource)
            self._refused = True
        except Exception:
            LOG.exception("Continuing after an error from pollster %s.", self.wrapped.name)
        return samples

    def take(
        self, context: TickContext, samples: list[Any], at: float, seen: LastSeen
    ) -> Iterable[Any]:
        """Of the samples just read, those to send."""
        # Nearly always there is one sample, of the one series that there was before.
        if len(samples) == len(self.series) == 1 and not (self._exported_series or self._refused):
            series, sample = self.series[0], samples[0]
            if series.key == (sample.resource_id, sample.name) and self._can_judge(sample):
                return samples if series.take(context, sample, at) else ()
        return self._match(context, samples, at, seen)

    def _match(
        self, context: TickContext, samples: list[Any], at: float, seen: LastSeen
    ) -> list[Any]:
        keyed = {(s.resource_id, s.name): s for s in samples if self._can_judge(s)}
        if len(keyed) < len(samples) or self._refused:
            return self._pass_on(context, samples)
        known = {(series.key.resource_id, series.key.meter) for series in self.series}
        self.series += tuple(
            TrackedSeries(context, sample, self.wrapped, self._schedule.outages)
            for key, sample in keyed.items()
            if key not in known
        )
        sent, exported = [], self._exported_series
        for series in self.series:
            sample = keyed.get(series.key)
            if sample is None:
                self._note_absence(context, series, seen)
            elif series.take(context, sample, at):
                sent.append((series.key, sample))
            elif exported:
                exported.set_unsent(series.key, sample.volume)
        self._count(len(self.series))
        if exported:
            exported.note_sent(sent)
        return [sample for _, sample in sent]

    def update_exporter(self) -> None:
        if self._exported_series:
            self._exported_series.update({each.key for each in self.series if not each.absences})

    def forget(self, context: TickContext, seen: LastSeen | None) -> None:
        for series in self.series:
            series.close(context, seen)
            context.registry.forget(series.key)
        self.series = ()
        self._count(0)
        if self._exported_series:
            self._exported_series.clear()

    def _count(self, samples: int) -> None:
        self._schedule.samples += samples - self._counted
        self._counted = samples

    def _can_judge(self, sample: Any) -> bool:
        if self.wrapped.repeated:
            return False
        # Each call resets a delta, so skipping one is safe only if nobody else makes that call.
        if self.wrapped.call_made_elsewhere and sample.type == Kind.DELTA:
            return False
        return isinstance(sample.resource_id, str) and is_reading(sample.volume)

    def _pass_on(self, context: TickContext, samples: list[Any]) -> list[Any]:
        """Send as stock does what no sampler can follow, such as several samples for one series."""
        if self.series:
            self.forget(context, None)
        self._count(len(samples))
        context.counters.tiered.polls += len(samples)
        context.counters.tiered.messages += len(samples)
        context.counters.sparse_points += len(samples)
        if self._exported_series:
            self._exported_series.note_sent((None, sample) for sample in samples)
        return samples

    def _note_absence(self, context: TickContext, series: TrackedSeries, seen: LastSeen) -> None:
        stopped = series.cause is Cause.CHANGE
        if stopped or series.absences + 1 >= _ABSENCES_BEFORE_FORGETTING:
            series.close(context, seen if stopped else None)
            context.registry.forget(series.key)
            self.series = tuple(each for each in self.series if each is not series)
        else:
            series.miss(context)
