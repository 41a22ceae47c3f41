"""One discovered resource, such as an instance, and the probes on it."""

from collections.abc import Iterable
from typing import Any

from ceilometer_tiered._agent.clock import read_clock
from ceilometer_tiered._agent.probe import LastSeen, Probe, Rota
from ceilometer_tiered._agent.round import Round
from ceilometer_tiered._agent.tracked import facts_of
from ceilometer_tiered._agent.wiring import Feed
from ceilometer_tiered._core.sampler import is_reading
from ceilometer_tiered._core.series import Kind, SeriesKey
from ceilometer_tiered._core.shadow import Reading
from ceilometer_tiered._core.step import due_calls, poll_rounds
from ceilometer_tiered._core.tick import Tick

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


class Resource:
    __slots__ = ("_condition", "_due_calls", "_probes")

    def __init__(self, this: Round, found: Any, rotas: list[Rota]) -> None:
        exported = this.manager.conf.polling.enable_prometheus_exporter
        self._probes = [Probe(rota, exported) for rota in rotas]
        self._condition = _condition(found)
        self.decide(this.tick)

    def decide(self, tick: Tick) -> bool:
        self._due_calls = due_calls(self._probes, tick)
        return bool(self._due_calls)

    def poll(self, this: Round, found: Any, seen: LastSeen) -> list[Any]:
        self._notice_changes(this, found, seen)
        samples: list[Any] = []
        rounds = poll_rounds(self._probes, self._due_calls, this.tick, this.roster.has_followers)
        for calls, probes in rounds:
            this.tally.tiered.calls += len(calls)
            samples += self._read(this, found, seen, probes)
        return samples

    def _read(self, this: Round, found: Any, seen: LastSeen, probes: list[Probe]) -> list[Any]:
        own_cache: dict[str, Any] = {}
        at = read_clock()
        read = [
            (p, p.read(this.manager, found, _cache_for(p.feed, this, own_cache))) for p in probes
        ]
        for interval, shadow in this.shadows.items():
            ours = (_readings(p.feed, got) for p, got in read if p.feed.interval == interval)
            shadow.review([reading for each in ours for reading in each], at)
        return [sample for probe, got in read for sample in probe.take(this, got, at, seen)]

    def finish(self, this: Round, found: Any, position: float) -> None:
        """Take a last reading of each series whose grid is not complete."""
        if _condition(found) != self._condition:
            return
        own_cache: dict[str, Any] = {}
        for probe in self._probes:
            behind = {each.key: each for each in probe.series if each.is_behind(this.tick.number)}
            cache = _cache_for(probe.feed, this, own_cache)
            for sample in probe.read(this.manager, found, cache) if behind else ():
                series = behind.pop(SeriesKey(sample.resource_id, sample.name), None)
                if series and is_reading(sample.volume):
                    series.close_with(this, sample, position)

    def forget(self, this: Round, seen: LastSeen | None) -> None:
        for probe in self._probes:
            probe.forget(this, seen)

    def _notice_changes(self, this: Round, found: Any, seen: LastSeen) -> None:
        before, self._condition = self._condition, _condition(found)
        if before == self._condition:
            return
        if before and self._condition and before[1] != self._condition[1]:
            # A resize restarts the counters, so nothing may be restored across it.
            self.forget(this, seen)
        for probe in self._probes:
            probe.wake()
        self._due_calls = {probe.call for probe in self._probes if probe.due}


def _cache_for(feed: Feed, this: Round, own_cache: dict[str, Any]) -> dict[str, Any]:
    # Swift's pollsters cache one result for whatever tenants they were first given, so each
    # resource gets a cache of its own. libvirt's cache by instance, and can share the agent's.
    return this.agent_cache if feed.call.startswith("inspect_") else own_cache


def _readings(feed: Feed, samples: list[Any]) -> list[Reading]:
    return [
        Reading(facts_of(sample, with_metadata=True), Kind(sample.type), sample.volume, feed.call)
        for sample in samples
        if isinstance(sample.resource_id, str) and is_reading(sample.volume)
    ]
