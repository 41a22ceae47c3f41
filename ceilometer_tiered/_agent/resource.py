"""One discovered resource, such as an instance, and its meters."""

from collections.abc import Iterable
from typing import Any

from ceilometer_tiered._agent.context import TickContext, read_clock
from ceilometer_tiered._agent.meter import LastSeen, MeterPoller, PollsterSchedule
from ceilometer_tiered._agent.series import facts_of
from ceilometer_tiered._agent.wiring import WrappedPollster
from ceilometer_tiered.config import exports_to_prometheus
from ceilometer_tiered.core import Kind, SeriesKey, is_reading
from ceilometer_tiered.core.decisions import Tick
from ceilometer_tiered.core.sampling import ShadowSample, due_calls, poll_rounds

_POWER_STATE = "OS-EXT-STS:vm_state"


def by_identity(resources: Iterable[Any]) -> dict[object, Any]:
    """By keys that last from one discovery to the next. Instances themselves are unhashable."""
    keyed: dict[object, Any] = {}
    for found in resources:
        key = _identity(found)
        # As in the agent, only equal resources are one. An id need not be unique.
        while key in keyed and keyed[key] != found:
            key = (key,)
        keyed[key] = found
    return keyed


def _identity(found: Any) -> object:
    key = found.get("id") if isinstance(found, dict) else getattr(found, "id", None)
    return key if isinstance(key, str | int) else str(found)


def _condition(found: Any) -> tuple[object, object] | None:
    """An instance's power state and flavor, which discovery has already read."""
    if not hasattr(found, _POWER_STATE):
        return None
    flavor = getattr(found, "flavor", None) or {}
    return getattr(found, _POWER_STATE), flavor.get("id")


class PolledResource:
    __slots__ = ("_condition", "_due_calls", "_exported", "_meter_pollers")

    def __init__(self, context: TickContext, found: Any, schedules: list[PollsterSchedule]) -> None:
        self._exported = exported = exports_to_prometheus(context.manager.conf)
        self._meter_pollers = [MeterPoller(schedule, exported) for schedule in schedules]
        self._condition = _condition(found)
        self.decide(context.tick)

    def decide(self, tick: Tick) -> bool:
        self._due_calls = due_calls(self._meter_pollers, tick)
        return bool(self._due_calls)

    def poll(self, context: TickContext, found: Any, seen: LastSeen) -> list[Any]:
        self._notice_changes(context, found, seen)
        samples: list[Any] = []
        rounds = poll_rounds(
            self._meter_pollers, self._due_calls, context.tick, context.registry.has_followers
        )
        for calls, meter_pollers in rounds:
            answered = context.watch.feed(context.agent_cache, found, calls)
            context.counters.tiered.calls += len(calls) - answered
            samples += self._read(context, found, seen, meter_pollers)
        return samples

    def _read(
        self, context: TickContext, found: Any, seen: LastSeen, meter_pollers: list[MeterPoller]
    ) -> list[Any]:
        own_cache: dict[str, Any] = {}
        at = read_clock()
        read = [
            (p, p.read(context.manager, found, _cache_for(p.wrapped, context, own_cache)))
            for p in meter_pollers
        ]
        if context.shadow:
            ours = (_readings(p.wrapped, got) for p, got in read if not p.wrapped.repeated)
            context.shadow.review([reading for each in ours for reading in each], at)
        return [
            sample
            for meter_poller, got in read
            for sample in meter_poller.take(context, got, at, seen)
        ]

    def update_exporter(self) -> None:
        """Call this once the agent has taken this tick's samples, and added names to them."""
        if self._exported:
            for meter_poller in self._meter_pollers:
                meter_poller.update_exporter()

    def finish(self, context: TickContext, found: Any, position: float) -> None:
        """Take a last reading of each series whose grid is not complete, unless it is watched."""
        if _condition(found) != self._condition:
            return
        own_cache: dict[str, Any] = {}
        for meter_poller in self._meter_pollers:
            behind = {
                each.key: each
                for each in meter_poller.series
                if each.is_behind(context.tick.number) and not each.sampler.config.watched
            }
            cache = _cache_for(meter_poller.wrapped, context, own_cache)
            for sample in meter_poller.read(context.manager, found, cache) if behind else ():
                series = behind.pop(SeriesKey(sample.resource_id, sample.name), None)
                if series and is_reading(sample.volume):
                    series.close_with(context, sample, position)

    def forget(self, context: TickContext, seen: LastSeen | None) -> None:
        for meter_poller in self._meter_pollers:
            meter_poller.forget(context, seen)

    def _notice_changes(self, context: TickContext, found: Any, seen: LastSeen) -> None:
        before, self._condition = self._condition, _condition(found)
        if before == self._condition:
            return
        if before and self._condition and before[1] != self._condition[1]:
            # A resize restarts the counters, so nothing may be restored across it.
            self.forget(context, seen)
        if context.is_stock:
            return
        for meter_poller in self._meter_pollers:
            meter_poller.wake()
        self._due_calls = {
            meter_poller.call for meter_poller in self._meter_pollers if meter_poller.due
        }


def _cache_for(
    wrapped: WrappedPollster, context: TickContext, own_cache: dict[str, Any]
) -> dict[str, Any]:
    # Swift's pollsters cache one result for whatever tenants they were first given, so each
    # resource gets a cache of its own. libvirt's cache by instance, and can share the agent's.
    return context.agent_cache if wrapped.call.startswith("inspect_") else own_cache


def _readings(wrapped: WrappedPollster, samples: list[Any]) -> list[ShadowSample]:
    return [
        ShadowSample(
            facts_of(sample, with_metadata=True),
            Kind(sample.type),
            sample.volume,
            wrapped.call,
            wrapped.has_look,
        )
        for sample in samples
        if isinstance(sample.resource_id, str) and is_reading(sample.volume)
    ]
