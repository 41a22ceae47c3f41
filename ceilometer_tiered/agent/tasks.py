"""The pollsters that the watch does not cover. Ceilometer's own polling task runs them."""

from collections.abc import Callable, Sequence
from typing import Any

from ceilometer.polling.manager import PollingSource, PollingTask, hash_of_set
from oslo_log import log

from ceilometer_tiered.agent.readings import Readings, from_messages
from ceilometer_tiered.agent.ticks import Tick
from ceilometer_tiered.agent.wiring import WrappedPollster

LOG = log.getLogger(__name__)


class StockTask(PollingTask):  # type: ignore[misc]
    """One default interval's. Discovery, partitioning, threads and errors are all stock's."""

    def __init__(
        self, manager: Any, pollsters: Sequence[WrappedPollster], send: Callable[[Readings], None]
    ) -> None:
        super().__init__(manager)
        # The batch is signed instead.
        self._telemetry_secret = ""
        self._interval = pollsters[0].interval
        self._send = send
        self._last: Tick | None = None
        self.calls = 0
        for wrapped in pollsters:
            for source in wrapped.sources:
                self.add(wrapped.extension, _as_stock(source))
                _join_ring(manager, source.resources)

    def poll(self, tick: Tick) -> None:
        last, self._last = self._last, tick
        if tick.is_due(self._interval, last):
            self.poll_and_notify()

    def _send_notification(self, samples: list[dict[str, Any]]) -> None:
        try:
            found = from_messages(samples, self._interval, samples[0]["counter_name"])
        except (TypeError, ValueError):
            LOG.exception("As under stock, samples that JSON cannot hold are not sent.")
            return
        for readings in found:
            self._send(readings)


def _as_stock(source: Any) -> Any:
    lists = {key: list(getattr(source, key)) for key in ("meters", "discovery", "resources")}
    return PollingSource({"name": source.name, "interval": source.interval, **lists})


def _join_ring(manager: Any, resources: Sequence[str]) -> None:
    """Agents share static resources among those that have the same list."""
    if resources and manager.partition_coordinator:
        group = manager.construct_group_id(hash_of_set(resources))
        if group not in manager.hashrings:
            manager.hashrings[group] = manager.partition_coordinator.join_partitioned_group(group)
