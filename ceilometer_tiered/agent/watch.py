"""The watch: the stock compute pollsters' readings of every instance, from one call to libvirt."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import wait
from contextlib import suppress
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
from ceilometer_tiered.agent.tiers import Call, Tiers
from ceilometer_tiered.agent.wiring import WrappedPollster
from ceilometer_tiered.batch import Resource
from ceilometer_tiered.config import WITHOUT_A_CALL, discovers_names
from ceilometer_tiered.core import Kind, owner_of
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


@dataclass(frozen=True, eq=False)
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


@dataclass(eq=False)
class _Instance:
    """As discovered, with what its samples say of it, which is worked out only once."""

    found: Any
    names: tuple[str | None, str | None]
    # Its XML and power state at the last default interval.
    outline: object = None
    resources: dict[str, list[tuple[object, Resource]]] = field(default_factory=dict)
    lacking: set[str] = field(default_factory=set)


class Watch:
    def __init__(
        self,
        manager: Any,
        pollsters: Sequence[WrappedPollster],
        inspector: BulkInspector,
        tiers: Tiers,
        send: Callable[[Readings], None],
    ) -> None:
        self.tiers = tiers
        self._by_owner: dict[str, _Instance] = {}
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

    def poll(self, tick: Tick) -> None:
        last, self._last = self._last, tick
        due = [each for each in self._pollsters if tick.is_due(each.interval, last)]
        between = [each for each in self._pollsters if tick.fast and each not in due]
        timestamp = timeutils.utcnow().isoformat()
        self.tiers.begin(tick)
        wanted = set(self.tiers.due())
        skipped = self._read_all(due, self.tiers.skippable(), timestamp) if due else set()
        while wanted := wanted | set(self.tiers.due()):
            self._read_some(between, wanted, timestamp, fast=True)
            # A change in one of an instance's series can wake others that were to be skipped.
            self._read_some(due, wanted & skipped, timestamp, fast=False)
            skipped, wanted = skipped - wanted, set()
        for readings in self.tiers.repeat(skipped, {each.interval for each in due}, timestamp):
            self._send(readings)

    def _read_all(self, due: list[_Watched], skippable: set[Call], timestamp: str) -> set[Call]:
        """Read what stock would, but for calls that may be skipped. Return those that were."""
        groups, failures = {each.call for each in due if each.call}, []
        skipped = self._by_instance(skippable)
        # An instance's call can have several owners, if its ports have filters of their own.
        for instance, calls in self._by_instance(self.tiers.followed() - skippable).items():
            skipped[instance] -= calls
        left_out = {instance.found.id: calls for instance, calls in skipped.items()}
        try:
            domains = self._inspector.read_all(lambda uuid: groups - left_out.get(uuid, set()))
        except BulkCallFailed as error:
            domains, failures = {}, [f"the bulk call failed: {error}"]
        self._discover(domains)
        # For each pollster, the inspector's results, and the instances to ask it about itself.
        results: dict[_Watched, list[tuple[_Instance, list[Any]]]] = {each: [] for each in due}
        unanswered: dict[_Watched, list[_Instance]] = {each: [] for each in due}
        busy: dict[_Watched, list[_Instance]] = {each: [] for each in due}
        for instance in self._instances:
            domain, found = domains.get(instance.found.id), {}
            before, instance.outline = instance.outline, domain and _outline(domain)
            if instance.found.id in left_out and not (domain and instance.outline == before):
                # It has changed, so nothing of it may be skipped.
                domain = None
                skipped.pop(instance, None)
            for each in due:
                if each.call in skipped.get(instance, ()):
                    continue
                if domain and domain.is_busy and each.call not in ("", "nics"):
                    busy[each].append(instance)
                    continue
                if domain and each.method and each.method not in found:
                    try:
                        found[each.method] = self._inspector.inspect(
                            domain, instance.found, each.method, fast=False
                        )
                    except Exception as error:
                        failures.append(f"{each.method} failed on the bulk call: {describe(error)}")
                        found[each.method] = None
                if (answer := found.get(each.method)) is None:
                    unanswered[each].append(instance)
                else:
                    results[each].append((instance, answer))
        for each in due:
            exporter.clear(self._manager.conf, each.name)
            self._take(self._readings(each, results[each], timestamp, fast=False))
            # Heartbeats came in Ceilometer 24.
            if self._instances and hasattr(self._manager, "heartbeat"):
                self._manager.heartbeat(each.name, timestamp)
        self._note(failures)
        self._ask_stock(unanswered, timestamp)
        if any(busy.values()):
            # Stock's pollsters wait for the guest's monitor, which must hold up no other guest.
            wait([self._for_busy.start(partial(self._ask_stock, busy))], _SECONDS_FOR_BUSY)
        current = set(self._instances)
        self._by_owner = {owner: each for owner, each in self._by_owner.items() if each in current}
        return {
            (owner, call)
            for owner, call in skippable
            if owner in self._by_owner and call in skipped.get(self._by_owner[owner], ())
        }

    def _read_some(
        self, pollsters: list[_Watched], calls: set[Call], timestamp: str, fast: bool
    ) -> None:
        """Keep all that these calls return. A delta would lack, later, what was read of it now."""
        pollsters = [each for each in pollsters if each.pollster.sample_type != Kind.DELTA]
        groups = {each.call for each in pollsters if each.call}
        wanted = {
            each: some for each, its in self._by_instance(calls).items() if (some := its & groups)
        }
        if not wanted:
            return
        try:
            domains = self._inspector.read({each.found.id: its for each, its in wanted.items()})
        except BulkCallFailed as error:
            LOG.debug("No readings between default intervals: %s", error)
            return
        results: dict[_Watched, list[tuple[_Instance, list[Any]]]] = defaultdict(list)
        for instance, its in wanted.items():
            domain, found = domains.get(instance.found.id), {}
            for each in pollsters if domain else ():
                if domain and each.call in its and each.method not in found:
                    found[each.method] = []
                    # What the bulk call cannot answer waits for the next default interval.
                    with suppress(Exception):
                        found[each.method] = self._inspector.inspect(
                            domain, instance.found, each.method, fast=True
                        )
                if each.call in its:
                    results[each].append((instance, found[each.method]))
        for each, answers in results.items():
            self._take(self._readings(each, answers, timestamp, fast))

    def _by_instance(self, calls: Iterable[Call]) -> dict[_Instance, set[str]]:
        found: dict[_Instance, set[str]] = defaultdict(set)
        for owner, call in calls:
            if call and owner in self._by_owner:
                found[self._by_owner[owner]].add(call)
        return found

    def _take(self, readings: Readings) -> None:
        self.tiers.observe(readings)
        self._send(readings)

    def _discover(self, domains: Mapping[str, Domain]) -> None:
        """Discovery costs as much as the bulk call, and reads only each guest's XML and state.

        A guest can change between the two, so only a result that came twice in a row is reused.
        """
        manager = self._manager
        rings = manager.hashrings if manager.partition_coordinator else {}
        ring = rings.get(manager.construct_group_id(manager.conf.host))
        guests = {uuid: _outline(each) for uuid, each in domains.items()}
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
                and all(
                    each.id in known and vars(each) == vars(known[each.id].found) for each in found
                )
                and len(found) == len(known)
            )
        self._instances = []
        for each in found:
            names = self._name_of("users", each.user_id), self._name_of("projects", each.tenant_id)
            old = known.get(each.id)
            is_kept = (
                old and old.names == names and (old.found is each or vars(old.found) == vars(each))
            )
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
        self, instances: Mapping[_Watched, list[_Instance]], timestamp: str = ""
    ) -> None:
        cache: dict[str, Any] = {}
        timestamp = timestamp or timeutils.utcnow().isoformat()
        for each, listed in instances.items():
            for instance in listed:
                try:
                    samples = each.pollster.get_samples(self._manager, cache, [instance.found])
                    for readings in self._from_stock(each, instance, list(samples), timestamp):
                        self._take(readings)
                except Exception:
                    LOG.exception("Continuing after an error from pollster %s.", each.name)

    def _from_stock(
        self, watched: _Watched, instance: _Instance, samples: list[Any], timestamp: str
    ) -> list[Readings]:
        for sample in samples:
            sample.timestamp = timestamp
            sample.user_name, sample.project_name = instance.names
            self._by_owner[owner_of(sample.resource_id)] = instance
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


def _outline(domain: Domain) -> object:
    return domain.guest.xml, domain.power_state
