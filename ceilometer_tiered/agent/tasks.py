"""The pollsters that the watch does not cover. Ceilometer's own polling task runs them."""

from collections.abc import Callable, Sequence
from typing import Any

from ceilometer.compute.discovery import NovaLikeServer
from ceilometer.polling.manager import PollingSource, PollingTask, Resources, hash_of_set
from ceilometer.publisher.utils import meter_message_from_counter
from oslo_log import log
from oslo_utils import timeutils
from stevedore.extension import Extension

from ceilometer_tiered.agent.readings import Readings, from_messages
from ceilometer_tiered.agent.ticks import Tick
from ceilometer_tiered.agent.tiers import Call, Tiers
from ceilometer_tiered.agent.wiring import WrappedPollster
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.sampler import Cause

LOG = log.getLogger(__name__)

# Each run lists a whole service's resources, so only an admin's own word is worth one more.
_WORTH_A_RUN = (Cause.INCIDENT, Cause.CRITICAL, Cause.PIN)


class StockTask(PollingTask):  # type: ignore[misc]
    """One default interval's. Discovery, partitioning, threads and errors are all stock's."""

    def __init__(
        self,
        manager: Any,
        pollsters: Sequence[WrappedPollster],
        tiers: Tiers,
        send: Callable[[Readings], None],
    ) -> None:
        super().__init__(manager)
        # The batch is signed instead.
        self._telemetry_secret = ""
        self._interval = pollsters[0].interval
        self.tiers, self._send = tiers, send
        self._last: Tick | None = None
        self._skipping = [_Skipping(each.name, each.extension.obj) for each in pollsters]
        # Reading a delta resets it, and so does reading a libvirt NIC's other meters.
        self._resetting = {
            each.name
            for each in self._skipping
            if getattr(each.stock, "inspector_method", None) == "inspect_vnics"
        }
        for wrapped, skipping in zip(pollsters, self._skipping, strict=True):
            extension = Extension(wrapped.name, None, None, skipping)  # type: ignore[arg-type]
            for source in wrapped.sources:
                self.add(extension, _as_stock(source))
                _join_ring(manager, source.resources)

    def poll(self, tick: Tick) -> None:
        last, self._last = self._last, tick
        self.tiers.begin(tick)
        due = self.tiers.due()
        if tick.is_due(self._interval, last):
            self._poll_as_stock(self.tiers.skippable())
        elif tick.fast:
            self._poll_between({call for call, cause in due.items() if cause in _WORTH_A_RUN})

    def _poll_as_stock(self, skippable: set[Call]) -> None:
        for each in self._skipping:
            each.skippable = {owner for owner, call in skippable if call == each.name}
            each.skipped = set()
        timestamp = timeutils.utcnow().isoformat()
        self.poll_and_notify()
        skipped = {(owner, each.name) for each in self._skipping for owner in each.skipped}
        for readings in self.tiers.repeat(skipped, [self._interval], timestamp):
            self._send(readings)

    def _poll_between(self, due: set[Call]) -> None:
        """Not through stock's task, which would clear the exporter's series."""
        discovered: dict[str, Any] = {}
        names = {name for _, name in due} - self._resetting
        followed = self.tiers.followed()
        for source, extensions in self.pollster_matches.items():
            for each in (each for each in extensions if each.name in names):
                stock, name = each.obj.stock, each.name
                try:
                    found = self.resources[Resources.key(source, each)].get(discovered)
                    found = found or self.manager.discover([stock.default_discovery], discovered)
                    wanted = [r for r in found if (_id_of(r), name) not in followed - due]
                    timestamp = timeutils.utcnow().isoformat()
                    samples = stock.get_samples(manager=self.manager, cache={}, resources=wanted)
                    messages = [meter_message_from_counter(sample, "") for sample in samples]
                    self._take([each | {"timestamp": timestamp} for each in messages], fast=True)
                except Exception:
                    LOG.exception("Continuing after an error from pollster %s.", name)

    def _send_notification(self, samples: list[dict[str, Any]]) -> None:
        try:
            self._take(samples, fast=False)
        except (TypeError, ValueError):
            LOG.exception("As under stock, samples that JSON cannot hold are not sent.")

    def _take(self, messages: list[dict[str, Any]], fast: bool) -> None:
        for readings in from_messages(messages, self._interval, "", fast):
            readings.call = readings.name
            if readings.type == Kind.DELTA:
                self._resetting.add(readings.name)
            self.tiers.observe(readings)
            self._send(readings)


class _Skipping:
    """A stock pollster, less the resources that may be skipped and are as they were last found."""

    def __init__(self, name: str, stock: Any) -> None:
        self.name, self.stock = name, stock
        self.default_discovery = stock.default_discovery
        self.skippable: set[str] = set()
        self.skipped: set[str] = set()
        self._found: dict[str, Any] = {}

    def get_samples(self, manager: Any, cache: dict[str, Any], resources: list[Any]) -> Any:
        before, self._found = self._found, {_id_of(each): each for each in resources}
        same = self.skippable & before.keys() & self._found.keys()
        self.skipped |= {key for key in same if _is_unchanged(before[key], self._found[key])}
        if self.skipped:
            # Swift's pollsters cache one result for whatever tenants they were first given.
            resources, cache = [each for each in resources if _id_of(each) not in self.skipped], {}
        return self.stock.get_samples(manager=manager, cache=cache, resources=resources)


def _is_unchanged(before: Any, now: Any) -> bool:
    """Of a discovered resource. Instances compare by their ids alone."""
    return bool(vars(before) == vars(now) if isinstance(now, NovaLikeServer) else before == now)


def _id_of(resource: Any) -> str:
    return str(resource.get("id") if isinstance(resource, dict) else getattr(resource, "id", None))


def _as_stock(source: Any) -> Any:
    lists = {key: list(getattr(source, key)) for key in ("meters", "discovery", "resources")}
    return PollingSource({"name": source.name, "interval": source.interval, **lists})


def _join_ring(manager: Any, resources: Sequence[str]) -> None:
    """Agents share static resources among those that have the same list."""
    if resources and manager.partition_coordinator:
        group = manager.construct_group_id(hash_of_set(resources))
        if group not in manager.hashrings:
            manager.hashrings[group] = manager.partition_coordinator.join_partitioned_group(group)
