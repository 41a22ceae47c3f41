"""The publisher's side of the Gnocchi add-on: whether Gnocchi fills, and posting heartbeats."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ceilometer import gnocchi_client
from gnocchiclient import exceptions
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered.checks import PROBES, probe
from ceilometer_tiered.config import SinkPublisher, loaded_pipeline
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.restore import HEARTBEAT_METER, Heartbeat, Sink, format_sink
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, as_timestamp
from gnocchi_tiered import (
    CONTROL_METRIC,
    HEARTBEAT_METRIC,
    METRICD_IS_STOCK,
    SENT_METRIC,
    TOLERANCE_METRIC,
    Flag,
    Marker,
)

LOG = log.getLogger(__name__)

_TIMEOUT = 20
_PAUSE = 1
_RESOURCES_A_POST = 100
_RETRY_AFTER = 10 * MINUTE
# The add-on keeps a heartbeat's ticks itself, so this only lets the metric exist.
_POLICY = {
    "name": "ceilometer-tiered-heartbeat",
    "aggregation_methods": ["mean"],
    "definition": [{"granularity": "1 day", "points": 1}],
}

# Each resource's metrics, as Gnocchi's batch call takes them.
Batch = dict[str, dict[str, dict[str, Any]]]


class AddOnClient:
    """Stores what the stock Gnocchi publisher would, of the meters that its sink `takes`."""

    def __init__(self, conf: cfg.ConfigOpts, stock: Any, takes: Callable[[str], bool]) -> None:
        self._gnocchi = gnocchi_client.get_gnocchiclient(conf, request_timeout=_TIMEOUT)
        self._stock = stock
        self._policies = archive_policies(stock, takes)
        self._checking = threading.Lock()
        self._fills = False
        # Why it restores, until Gnocchi is next found to fill.
        self.fault: str | None = None
        self._next_check = time.monotonic()
        # Until when each resource that Gnocchi did not know is waited for.
        self._awaited: dict[str, float] = {}

    def fills(self, heartbeat: int) -> bool:
        """Whether every API worker that was asked fills, and none lately failed to."""
        with self._checking:
            if not self._fills and time.monotonic() >= self._next_check:
                self._next_check = time.monotonic() + _TIMEOUT
                try:
                    answers = (self._last_tick(heartbeat, time.time()) for _ in range(PROBES))
                    self._fills = all(map(self._is_sound, answers))
                    self.fault = None if self._fills else self.fault
                except Exception as error:
                    LOG.warning("Restoring, as Gnocchi cannot be asked if it fills: %s", error)
            return self._fills

    def post(self, heartbeat: Heartbeat) -> None:
        """Post what Gnocchi lacks, and only then the tick, which vouches for all before it."""
        last_tick = self._last_tick(heartbeat.number, heartbeat.time / 1000)
        self._is_sound(last_tick)
        if last_tick is None:
            return
        # On a new Gnocchi, a heartbeat can come before any sample.
        self._stock.ensures_archives_policies()
        since, is_whole = round(last_tick * 1000), True
        resources = iter(self._missing(heartbeat, since).items())
        while batch := dict(islice(resources, _RESOURCES_A_POST)):
            is_whole &= self._post_readings(batch, heartbeat)
        if heartbeat.tick:
            # Later heartbeats post the same again, but not for ever: a resource may never be made.
            again = not is_whole and heartbeat.time - max(since, heartbeat.started) < 1000 * HOUR
            marker = Marker(heartbeat.time, heartbeat.tick, Flag.FIRST * again)
            name = _name_of(heartbeat.number)
            tick = _metric(str(_POLICY["name"]), _marked(heartbeat, heartbeat.started, marker))
            self._post({name: {name: tick, **dict(self._control(heartbeat))}})

    def _is_sound(self, last_tick: float | None) -> bool:
        if last_tick is not None and last_tick != METRICD_IS_STOCK:
            return True
        self._fills, self._next_check = False, time.monotonic() + _RETRY_AFTER
        workers = "API workers" if last_tick is None else "metricd workers"
        self.fault = f"one of Gnocchi's {workers} runs without the add-on"
        LOG.error(
            "Restoring, as %s. Set [storage] driver = tiered on each of its hosts and restart it, "
            "or take fill=true out of pipeline.yaml.",
            self.fault,
        )
        return False

    def _last_tick(self, heartbeat: int, before: float) -> float | None:
        name = _name_of(heartbeat)
        path = f"v1/resource/generic/{name}/metric/{name}"
        try:
            return probe(self._gnocchi, path, "mean", before)
        except exceptions.NotFound:
            with suppress(exceptions.Conflict):
                self._gnocchi.archive_policy.create(_POLICY)
            with suppress(exceptions.Conflict):
                self._gnocchi.resource.create("generic", {"id": name})
            # Gnocchi answers 400 if another worker has just made it.
            with suppress(exceptions.Conflict, exceptions.BadRequest):
                metric = {"name": name, "resource_id": name, "archive_policy_name": _POLICY["name"]}
                self._gnocchi.api.post("v1/metric", json=metric)
        return probe(self._gnocchi, path, "mean", before)

    def _missing(self, heartbeat: Heartbeat, last_tick: int) -> Batch:
        batch: Batch = defaultdict(dict)
        for key, series in heartbeat.series.items():
            readings = series.since(last_tick)
            if not readings or not (policy := self._policy_of(key, series.project)):
                continue
            measures = []
            for at, value, flags, _ in readings:
                measures += _marked(heartbeat, value, Marker(at, series.keep_alive, flags))
            unit = {"unit": series.unit} if series.unit else {}
            batch[_resource_of(key)][key.meter] = _metric(policy, measures) | unit
        return batch

    def _control(self, heartbeat: Heartbeat) -> Iterator[tuple[str, dict[str, Any]]]:
        for key, reading in heartbeat.control.items():
            series = heartbeat.series.get(key)
            policy = series and self._policy_of(key, series.project)
            if not policy:
                continue
            name = f"{key.meter}@{_resource_of(key)}"
            # Marked, so that Gnocchi keeps the reading's exact time.
            alone = Marker(heartbeat.time, 0, Flag.FIRST | Flag.LAST)
            yield CONTROL_METRIC + name, _metric(policy, _marked(heartbeat, reading.value, alone))
            for prefix, value in zip((TOLERANCE_METRIC, SENT_METRIC), reading[1:], strict=True):
                if value is not None:
                    yield prefix + name, _metric(policy, [_measure(heartbeat.time, value)])

    def _policy_of(self, key: SeriesKey, project: str | None) -> str | None:
        is_filtered = project is not None and project == self._stock.gnocchi_project_id
        return None if is_filtered else self._policies.get(key.meter)

    def _post_readings(self, batch: Batch, heartbeat: Heartbeat) -> bool:
        """Whether Gnocchi took them all.

        Only the wrapped publisher can make a resource. After a backlog many ticks are in hand at
        once, so another thread or worker may be making it from an earlier tick's sample.
        """
        while batch := self._post_to_known(batch):
            sent_earlier = batch.keys() & {
                _resource_of(key)
                for key, series in heartbeat.series.items()
                if any(reading.sent < heartbeat.time for reading in series.readings)
            }
            if not self._awaits(sent_earlier):
                return False
            time.sleep(_PAUSE)
        return True

    def _awaits(self, resources: Iterable[str]) -> bool:
        """A resource that never comes holds the publisher up once a day at most."""
        # The lock also keeps the wait from starting while `fills` holds the samples up.
        with self._checking:
            now = time.monotonic()
            self._awaited = {name: at for name, at in self._awaited.items() if now < at + DAY}
            ends = [self._awaited.setdefault(name, now + _TIMEOUT) for name in resources]
        return now < max(ends, default=now)

    def _post_to_known(self, batch: Batch) -> Batch:
        """Post what Gnocchi has resources for, and return the rest."""
        try:
            self._post(batch)
        except exceptions.BadRequest as error:
            if not isinstance(error.message, dict) or error.message["cause"] != "Unknown resources":
                raise
            unknown = {each["original_resource_id"] for each in error.message["detail"]}
            if known := {name: batch[name] for name in batch.keys() - unknown}:
                self._post(known)
            return {name: batch[name] for name in unknown}
        return {}

    def _post(self, batch: Batch) -> None:
        self._gnocchi.metric.batch_resources_metrics_measures(batch, create_metrics=True)


def archive_policies(stock: Any, takes: Callable[[str], bool]) -> dict[str, str]:
    """The policy of each meter that a stock Gnocchi publisher is sent, and stores."""
    return {
        meter: definition.metrics[meter]["archive_policy_name"]
        for meter, definition in stock.metric_map.items()
        if takes(meter)
    }


def add_on_client(conf: cfg.ConfigOpts, sink: Sink, stock: Any) -> AddOnClient | None:
    """The client of a sink with fill=true, unless heartbeats would not reach that sink."""
    # Ceilometer does not tell a publisher which meters it is for, and a heartbeat has them all.
    url = format_sink(sink)
    ours = [each for each in loaded_pipeline(conf) if _is_url(each, url)]
    if ours and all(each.takes(HEARTBEAT_METER) for each in ours):
        return AddOnClient(conf, stock, lambda meter: any(each.takes(meter) for each in ours))
    LOG.error("Restoring in spite of fill=true, as the pipeline keeps %s from it.", HEARTBEAT_METER)
    return None


def _is_url(publisher: SinkPublisher, url: str) -> bool:
    try:
        return format_sink(publisher.sink()) == url
    except TieredError:
        return False


def _name_of(heartbeat: int) -> str:
    return f"{HEARTBEAT_METRIC}{heartbeat:x}"


def _resource_of(key: SeriesKey) -> str:
    # As the Gnocchi publisher names it.
    return key.resource_id.replace("/", "_")


def _metric(policy: str, measures: list[dict[str, Any]]) -> dict[str, Any]:
    return {"archive_policy_name": policy, "measures": measures}


def _marked(heartbeat: Heartbeat, value: float, marker: Marker) -> list[dict[str, Any]]:
    mark = {"timestamp": marker.timestamp(), "value": heartbeat.number}
    return [_measure(marker.milliseconds, value), mark]


def _measure(milliseconds: int, value: float) -> dict[str, Any]:
    return {"timestamp": as_timestamp(milliseconds / 1000), "value": value}
