"""The watch: the stock compute pollsters' readings of every instance, from one call to libvirt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ceilometer import cache_utils
from ceilometer.compute.pollsters import GenericComputePollster
from ceilometer.publisher.utils import meter_message_from_counter
from oslo_log import log
from oslo_utils import timeutils

from ceilometer_tiered.agent import exporter
from ceilometer_tiered.agent.libvirt import BulkCallFailed, BulkInspector, Domain
from ceilometer_tiered.agent.readings import Readings, from_messages
from ceilometer_tiered.agent.threads import PollingThread
from ceilometer_tiered.agent.ticks import Tick
from ceilometer_tiered.agent.wiring import WrappedPollster
from ceilometer_tiered.batch import Resource
from ceilometer_tiered.config import WITHOUT_A_CALL, discovers_names
from ceilometer_tiered.diagnostics import describe

LOG = log.getLogger(__name__)

_INSTANCES = "local_instances"
_GROUPS = {
    "inspect_instance": "cpu",
    "inspect_disks": "disks",
    "inspect_disk_info": "disks",
    "inspect_vnics": "nics",
}
# A pollster that overrides one of these does more than the watch would do for it.
_STOCK_STEPS = ("get_samples", "_inspect_cached", "_stats_to_sample", "aggregate_method")
# Nova's own queries hold a guest for moments only, so its readings can still join the batch.
_SECONDS_FOR_BUSY = 0.5


def is_watchable(wrapped: WrappedPollster) -> bool:
    pollster = wrapped.extension.obj
    is_plain = isinstance(pollster, GenericComputePollster) and all(
        getattr(type(pollster), step) is getattr(GenericComputePollster, step)
        for step in _STOCK_STEPS
    )
    return (
        (
            isinstance(pollster, WITHOUT_A_CALL)
            or (is_plain and pollster.inspector_method in _GROUPS)
        )
        and pollster.default_discovery == _INSTANCES
        and all(not s.resources and set(s.discovery) <= {_INSTANCES} for s in wrapped.sources)
    )


def bulk_inspector(pollsters: Iterable[WrappedPollster]) -> BulkInspector | None:
    stock = (getattr(each.extension.obj, "inspector", None) for each in pollsters)
    return BulkInspector.beside(next(filter(None, stock), None))


@dataclass(frozen=True)
class _Watched:
    name: str
    pollster: Any
    interval: int
    # The inspector's method and libvirt's group. Neither, if it reads only what discovery found.
    method: str
    call: str

    @classmethod
    def of(cls, wrapped: WrappedPollster) -> "_Watched":
        pollster = wrapped.extension.obj
        method = getattr(pollster, "inspector_method", "")
        is_memory = method and pollster.sample_stats_key.startswith("memory_")
        call = "memory" if is_memory else _GROUPS.get(method, "")
        return cls(wrapped.name, pollster, wrapped.interval, method, call)


@dataclass
class _Instance:
    """As discovered, with what its samples say of it, which is worked out only once."""

    found: Any
    names: tuple[str | None, str | None]
    resources: dict[str, list[tuple[object, Resource]]] = field(default_factory=dict)
    lacking: set[str] = field(default_factory=set)


class Watch:
    def __init__(
        self,
        manager: Any,
        pollsters: Sequence[WrappedPollster],
        inspector: BulkInspector,
        send: Callable[[Readings], None],
    ) -> None:
        self._manager = manager
        self._pollsters = list(map(_Watched.of, pollsters))
        self._inspector = inspector
        self._send = send
        self._names = (
            cache_utils.get_client(manager.conf) if discovers_names(manager.conf) else None
        )
        self._instances: list[_Instance] = []
        self._outline: object = None
        self._is_settled = False
        self._for_busy = PollingThread()
        self._last: Tick | None = None
        # Why the stock pollsters were last asked in its place, for every guest or for some.
        self.failure: str | None = None
        self.series = 0

    def poll(self, tick: Tick) -> None:
        last, self._last = self._last, tick
        if due := [each for each in self._pollsters if tick.is_due(each.interval, last)]:
            self._read_all(due)

    def _read_all(self, due: list[_Watched]) -> None:
        timestamp, failures = timeutils.utcnow().isoformat(), []
        try:
            domains = self._inspector.read_all({each.call for each in due if each.call})
        except BulkCallFailed as error:
            domains, failures = {}, [f"the bulk call failed: {error}"]
        self._discover(domains)
        results: dict[str, list[tuple[_Instance, list[Any]]]] = {each.method: [] for each in due}
        unanswered: dict[str, list[_Instance]] = {method: [] for method in results}
        busy: dict[str, list[_Instance]] = {method: [] for method in results}
        for instance in self._instances:
            domain = domains.get(instance.found.id)
            for method, answered in results.items():
                if not (domain and method):
                    unanswered[method].append(instance)
                elif domain.is_busy and method != "inspect_vnics":
                    busy[method].append(instance)
                else:
                    try:
                        found = self._inspector.inspect(domain, instance.found, method, fast=False)
                        answered.append((instance, found))
                    except Exception as error:
                        failures.append(f"{method} failed on the bulk call: {describe(error)}")
                        unanswered[method].append(instance)
        self.series = 0
        for each in due:
            readings = self._readings(each, results[each.method], timestamp, fast=False)
            self.series += len(readings.volumes)
            exporter.clear(self._manager.conf, each.name)
            self._send(readings)
            # Heartbeats came in Ceilometer 24.
            if self._instances and hasattr(self._manager, "heartbeat"):
                self._manager.heartbeat(each.name, timestamp)
        self._note(failures)
        self._ask_stock(due, unanswered, timestamp)
        if any(busy.values()):
            # Stock's pollsters wait for the guest's monitor, which must hold up no other guest.
            wait([self._for_busy.start(partial(self._ask_stock, due, busy))], _SECONDS_FOR_BUSY)

    def _discover(self, domains: Mapping[str, Domain]) -> None:
        """Discovery costs as much as the bulk call, and reads only each guest's XML and state.

        A guest can change between the two, so only a result that came twice in a row is reused.
        """
        manager = self._manager
        rings = manager.hashrings if manager.partition_coordinator else {}
        ring = rings.get(manager.construct_group_id(manager.conf.host))
        guests = {uuid: (each.guest.xml, each.power_state) for uuid, each in domains.items()}
        outline = guests, ring and set(ring.ring.nodes)
        is_same, self._outline = bool(guests) and outline == self._outline, outline
        known = {each.found.id: each for each in self._instances}
        found = [each.found for each in self._instances]
        if not (is_same and self._is_settled):
            found = manager.discover([_INSTANCES], {})
            self._is_settled = (
                is_same
                and bool(found)
                and manager.conf.compute.instance_discovery_method == "libvirt_metadata"
                and all(each.id in known and _alike(each, known[each.id].found) for each in found)
                and len(found) == len(known)
            )
        self._instances = []
        for each in found:
            names = self._name_of("users", each.user_id), self._name_of("projects", each.tenant_id)
            old = known.get(each.id)
            is_kept = old and old.names == names and _alike(old.found, each)
            self._instances.append(old if old and is_kept else _Instance(each, names))

    def _name_of(self, kind: str, uuid: str | None) -> Any:
        return self._names.resolve_uuid_from_cache(kind, uuid) if self._names and uuid else None

    def _readings(
        self,
        watched: _Watched,
        results: Iterable[tuple[_Instance, list[Any]]],
        timestamp: str,
        fast: bool,
    ) -> Readings:
        pollster = watched.pollster
        described = pollster.sample_name, pollster.sample_type, pollster.sample_unit
        readings = Readings(*described, timestamp, watched.interval, watched.call, fast)
        for instance, found in results:
            for stats in found:
                volume = getattr(stats, pollster.sample_stats_key)
                if volume is None:
                    if not fast and watched.name not in instance.lacking:
                        instance.lacking.add(watched.name)
                        LOG.warning("%s is not available for %s.", watched.name, instance.found.id)
                    break
                try:
                    readings.resources.append(self._resource(watched, instance, stats))
                except Exception:
                    LOG.exception("Could not get %s of %s.", watched.name, instance.found.id)
                    break
                readings.volumes.append(volume)
        return readings

    def _resource(self, watched: _Watched, instance: _Instance, stats: Any) -> Resource:
        pollster, found = watched.pollster, instance.found
        known = instance.resources.setdefault(pollster.get_resource_id(found, stats), [])
        more = pollster.get_additional_metadata(found, stats)
        for other, resource in known:
            if other == more:
                return resource
        sample = pollster._stats_to_sample(found, stats, None)
        resource = self._from_stock(watched, instance, [sample], "")[0].resources[0]
        known.append((more, resource))
        return resource

    def _ask_stock(
        self, due: list[_Watched], instances: Mapping[str, list[_Instance]], timestamp: str = ""
    ) -> None:
        cache: dict[str, Any] = {}
        timestamp = timestamp or timeutils.utcnow().isoformat()
        for each in due:
            for instance in instances[each.method]:
                try:
                    samples = each.pollster.get_samples(self._manager, cache, [instance.found])
                    for readings in self._from_stock(each, instance, list(samples), timestamp):
                        self._send(readings)
                except Exception:
                    LOG.exception("Continuing after an error from pollster %s.", each.name)

    def _from_stock(
        self, watched: _Watched, instance: _Instance, samples: list[Any], timestamp: str
    ) -> list[Readings]:
        for sample in samples:
            sample.timestamp = timestamp
            sample.user_name, sample.project_name = instance.names
        messages = [meter_message_from_counter(sample, "") for sample in samples]
        return from_messages(messages, watched.interval, watched.call)

    def _note(self, failures: list[str]) -> None:
        if unforeseen := self._inspector.unforeseen:
            calls = ", ".join(sorted(unforeseen))
            failures.append(f"this Ceilometer asks each guest for {calls}, beside the bulk call")
        before, self.failure = self.failure, next(iter(failures), None)
        if self.failure and not before:
            LOG.warning("Asking libvirt guest by guest, as stock does, since %s.", self.failure)
        elif before and not self.failure:
            LOG.info("The watch works again.")


def _alike(one: Any, other: Any) -> bool:
    """Instances compare by their ids alone."""
    return one is other or vars(one) == vars(other)
