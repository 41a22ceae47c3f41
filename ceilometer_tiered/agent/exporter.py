"""The agent's Prometheus exporter: stock's series, and the faster readings beside them."""

import math
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone
from time import monotonic
from typing import Any

from ceilometer_tiered.agent.readings import Readings
from ceilometer_tiered.config.conf import exports_to_prometheus
from ceilometer_tiered.core import is_reading

with suppress(ImportError):
    # Releases that lack it have no option to turn it on either.
    from ceilometer.polling import prom_exporter
    from prometheus_client import Metric

_INTERVALS_SHOWN = 1.5


def clear(conf: Any, pollster: str) -> None:
    """As stock does before each pollster, from Ceilometer 26."""
    if exports_to_prometheus(conf) and hasattr(prom_exporter, "purge_stale_metrics"):
        prom_exporter.purge_stale_metrics(pollster)


class StockSeries:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # For each meter, when its last poll began to give readings, and those so far.
        self._polls: dict[str, tuple[float, list[dict[str, Any]]]] = {}

    def add(self, readings: Readings) -> None:
        messages = readings.as_messages()
        with self._lock:
            if not hasattr(prom_exporter, "purge_stale_metrics"):
                # Ceilometer 25 clears a meter at each call, so it is given the whole poll again.
                began, earlier = self._polls.get(readings.name, (-math.inf, []))
                if monotonic() - began > readings.interval / 2:
                    began, earlier = monotonic(), []
                messages = earlier + messages
                self._polls[readings.name] = began, messages
            prom_exporter.collect_metrics(messages)


class FastSeries:
    """Each series' newest reading, with its own time, as ceilometer_fast_METER.

    Under stock's names, readings at uneven times would bias rate() and avg_over_time().
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._newest: dict[tuple[str, str], tuple[dict[str, Any], float, float]] = {}
        prom_exporter.CEILOMETER_REGISTRY.register(self)

    def add(self, readings: Readings) -> None:
        at = datetime.fromisoformat(readings.timestamp).replace(tzinfo=timezone.utc).timestamp()
        # A series that a default interval did not bring has ended.
        expires = monotonic() + _INTERVALS_SHOWN * readings.interval
        with self._lock:
            for message in readings.as_messages():
                if is_reading(message["counter_volume"]):
                    self._newest[readings.name, str(message["resource_id"])] = message, at, expires

    def prune(self) -> None:
        now = monotonic()
        with self._lock:
            self._newest = {key: each for key, each in self._newest.items() if now < each[2]}

    def collect(self) -> Iterable[Any]:
        with self._lock:
            newest = list(self._newest.values())
        metrics: dict[str, Any] = {}
        for message, at, _ in newest:
            name = "ceilometer_fast_" + re.sub(r"\W", "_", message["counter_name"], flags=re.ASCII)
            metric = metrics.get(name) or metrics.setdefault(name, Metric(name, "", "gauge"))
            labels = prom_exporter._gen_labels(message)
            pairs = zip(labels["keys"], map(str, labels["values"]), strict=True)
            metric.add_sample(name, dict(pairs), message["counter_volume"], at)
        return metrics.values()
