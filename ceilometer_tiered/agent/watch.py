"""The watch: the stock compute pollsters' readings of every instance, from one call to libvirt."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from ceilometer.compute.pollsters import GenericComputePollster
from oslo_log import log
from oslo_utils import timeutils

from ceilometer_tiered.agent import exporter
from ceilometer_tiered.agent.instances import DISCOVERY, Instance, Instances
from ceilometer_tiered.agent.libvirt import BulkCallFailed, BulkInspector, Domain
from ceilometer_tiered.agent.readings import Readings
from ceilometer_tiered.agent.threads import PollingThread
from ceilometer_tiered.agent.ticks import Tick
from ceilometer_tiered.agent.tiers import Call, Tiers
from ceilometer_tiered.agent.wiring import WrappedPollster
from ceilometer_tiered.config.conf import WITHOUT_A_CALL
from ceilometer_tiered.core import Kind
from ceilometer_tiered.diagnostics import describe

LOG = log.getLogger(__name__)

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
    has_group = (
        isinstance(pollster, GenericComputePollster)
        and pollster.inspector_method in _GROUPS
        and all(
            getattr(type(pollster), step) is getattr(GenericComputePollster, step)
            for step in _STOCK_STEPS
        )
    )
    return (
        (has_group or isinstance(pollster, WITHOUT_A_CALL))
        and pollster.default_discovery == DISCOVERY
        and all(not s.resources and set(s.discovery) <= {DISCOVERY} for s in wrapped.sources)
    )


def group_of(pollster: Any) -> str:
    """libvirt's group, which is empty if the pollster reads only what discovery found."""
    method = getattr(pollster, "inspector_method", "")
    is_memory = method and pollster.sample_stats_key.startswith("memory_")
    return "memory" if is_memory else _GROUPS.get(method, "")


def bulk_inspector(pollsters: Iterable[WrappedPollster]) -> BulkInspector | None:
    stock = (getattr(each.extension.obj, "inspector", None) for each in pollsters)
    return BulkInspector.beside(next(filter(None, stock), None))


@dataclass(frozen=True, eq=False)
class _Watched:
    name: str
    pollster: Any
    interval: int
    # The inspector's.
    method: str
    group: str

    @classmethod
    def of(cls, wrapped: WrappedPollster) -> "_Watched":
        pollster = wrapped.extension.obj
        method = getattr(pollster, "inspector_method", "")
        return cls(wrapped.name, pollster, wrapped.interval, method, group_of(pollster))


# For each pollster, the instances that it has answers of, with the inspector's results.
_Answers = dict[_Watched, list[tuple[Instance, list[Any]]]]
# For each instance's id, some of libvirt's groups.
_Groups = dict[str, set[str]]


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
        # Why the stock pollsters were last asked in its place, for every guest or for some.
        self.failure: str | None = None
        self._manager = manager
        self._pollsters = list(map(_Watched.of, pollsters))
        self._inspector = inspector
        self._send = send
        self._instances = Instances(manager)
        self._for_busy = PollingThread()
        self._last: Tick | None = None

    def poll(self, tick: Tick) -> None:
        last, self._last = self._last, tick
        due = [each for each in self._pollsters if tick.is_due(each.interval, last)]
        between = [each for each in self._pollsters if tick.fast and each not in due]
        at = timeutils.utcnow().isoformat()
        self.tiers.begin(tick)
        wanted = set(self.tiers.due())
        skipped = self._instances.calls_of(self._read_all(due, at)) if due else set()
        while wanted := wanted | set(self.tiers.due()):
            self._read_some(between, wanted, at, fast=True)
            # A change in one of an instance's series can wake others that were to be skipped.
            self._read_some(due, wanted & skipped, at, fast=False)
            skipped, wanted = skipped - wanted, set()
        for readings in self.tiers.repeat(skipped, {each.interval for each in due}, at):
            self._send(readings)

    def _read_all(self, due: list[_Watched], at: str) -> _Groups:
        """Read what stock would, but for the groups that may be skipped. Return those."""
        groups, skipped = {each.group for each in due if each.group}, self._skippable()
        failures: list[str] = []
        try:
            domains = self._inspector.read_all(lambda uuid: groups - skipped.get(uuid, set()))
        except BulkCallFailed as error:
            domains, failures = {}, [f"the bulk call failed: {error}"]
        outlines = {uuid: (each.guest.xml, each.power_state) for uuid, each in domains.items()}
        for uuid in self._instances.discover(outlines) & skipped.keys():
            # Nothing of it may be skipped after all, and the bulk call has left some of it out.
            domains.pop(uuid, None)
            del skipped[uuid]
        answers: _Answers = defaultdict(list)
        unanswered: dict[_Watched, list[Instance]] = defaultdict(list)
        busy: dict[_Watched, list[Instance]] = defaultdict(list)
        for uuid, instance in self._instances.current.items():
            domain = domains.get(uuid)
            asking = [each for each in due if each.group not in skipped.get(uuid, ())]
            waiting = [
                e for e in asking if domain and domain.is_busy and e.group not in ("", "nics")
            ]
            asking = [each for each in asking if each not in waiting]
            found = self._inspect(domain, instance, asking, failures) if domain else {}
            for each in waiting:
                busy[each].append(instance)
            for each in asking:
                if each.method in found:
                    answers[each].append((instance, found[each.method]))
                else:
                    unanswered[each].append(instance)
        for each in due:
            exporter.clear(self._manager.conf, each.name)
            self._take(_readings(each, answers[each], at, fast=False))
            # Heartbeats came in Ceilometer 24.
            if self._instances.current and hasattr(self._manager, "heartbeat"):
                self._manager.heartbeat(each.name, at)
        self._note(failures)
        self._ask_stock(unanswered, at)
        if busy:
            # Stock's pollsters wait for the guest's monitor, which must hold up no other guest.
            wait([self._for_busy.start(partial(self._ask_stock, busy))], _SECONDS_FOR_BUSY)
        return skipped

    def _skippable(self) -> _Groups:
        if not (calls := self.tiers.skippable()):
            return {}
        needed = self._instances.groups_of(self.tiers.followed() - calls)
        for groups in needed.values():
            # The bulk call then reads it anyway.
            groups.update(["memory"] * ("disks" in groups))
        skippable = self._instances.groups_of(calls).items()
        return {uuid: rest for uuid, its in skippable if (rest := its - needed.get(uuid, set()))}

    def _read_some(self, pollsters: list[_Watched], calls: set[Call], at: str, fast: bool) -> None:
        """Keep all that these calls return, but for deltas, which stock's next reading counts."""
        pollsters = [each for each in pollsters if each.pollster.sample_type != Kind.DELTA]
        groups = {each.group for each in pollsters}
        wanted = {u: its for u, its in self._instances.groups_of(calls).items() if its & groups}
        try:
            domains = self._inspector.read(wanted) if wanted else {}
        except BulkCallFailed as error:
            LOG.debug("No readings between default intervals: %s", error)
            return
        answers: _Answers = defaultdict(list)
        for uuid, domain in domains.items():
            instance = self._instances.current[uuid]
            asking = [each for each in pollsters if each.group in wanted[uuid]]
            # What the bulk call cannot answer waits for the next default interval.
            found = self._inspect(domain, instance, asking, [])
            for each in asking:
                answers[each].append((instance, found.get(each.method, [])))
        for each, listed in answers.items():
            self._take(_readings(each, listed, at, fast))

    def _inspect(
        self, domain: Domain, instance: Instance, asking: list[_Watched], failures: list[str]
    ) -> dict[str, list[Any]]:
        found = {}
        for method in {each.method for each in asking if each.method}:
            try:
                found[method] = self._inspector.inspect(domain, instance.found, method)
            except Exception as error:
                failures.append(f"{method} failed on the bulk call: {describe(error)}")
        return found

    def _ask_stock(self, instances: Mapping[_Watched, list[Instance]], at: str = "") -> None:
        cache: dict[str, Any] = {}
        at = at or timeutils.utcnow().isoformat()
        for each, listed in instances.items():
            for instance in listed:
                try:
                    samples = list(
                        each.pollster.get_samples(self._manager, cache, [instance.found])
                    )
                    for readings in instance.readings(samples, at, each.interval, each.group):
                        self._take(readings)
                except Exception:
                    LOG.exception("Continuing after an error from pollster %s.", each.name)

    def _take(self, readings: Readings) -> None:
        self.tiers.observe(readings)
        self._send(readings)

    def _note(self, failures: list[str]) -> None:
        if unforeseen := self._inspector.unforeseen:
            calls = ", ".join(sorted(unforeseen))
            failures.append(f"this Ceilometer asks each guest for {calls}, beside the bulk call")
        before, self.failure = self.failure, next(iter(failures), None)
        if self.failure and not before:
            LOG.warning("Asking libvirt guest by guest, as stock does, since %s.", self.failure)
        elif before and not self.failure:
            LOG.info("The watch works again.")


def _readings(
    watched: _Watched, answers: Iterable[tuple[Instance, list[Any]]], at: str, fast: bool
) -> Readings:
    """As the stock pollster does, it gives up on an instance at the first device that fails."""
    pollster = watched.pollster
    described = pollster.sample_name, pollster.sample_type, pollster.sample_unit
    readings = Readings(*described, at, watched.interval, watched.group, fast)
    for instance, found in answers:
        for stats in found:
            volume = getattr(stats, pollster.sample_stats_key)
            if volume is None:
                if not fast and watched.name not in instance.lacking:
                    instance.lacking.add(watched.name)
                    LOG.warning("%s is not available for %s.", watched.name, instance.found.id)
                break
            try:
                readings.resources.append(instance.resource(pollster, stats))
            except Exception:
                LOG.exception("Could not get %s of %s.", watched.name, instance.found.id)
                break
            readings.volumes.append(volume)
    return readings
