"""Gathers a tick's readings, and sends them as one batch, or as stock does if none can be taken."""

import json
import math
import threading
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import oslo_messaging
from ceilometer import messaging
from ceilometer.publisher.utils import meter_message_from_counter
from oslo_log import log

from ceilometer_tiered.agent.readings import Readings
from ceilometer_tiered.batch import (
    EVENT_TYPE,
    Batch,
    BatchTooLarge,
    Meter,
    Resource,
    decode,
    encode,
)
from ceilometer_tiered.bus import Broker, batch_topic, fast_topic, sparse_topic
from ceilometer_tiered.config.conf import sends_notifications
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import describe

LOG = log.getLogger(__name__)

# The longest that a reading waits for a slower pollster's, in seconds.
_PATIENCE = 3
_MOST_RESENT_A_TICK = 100


@dataclass(frozen=True)
class Sent:
    """Totals of one run of an agent. `readings` are stock's, and were in `batches` or `unbatched`.

    The bytes are those of the payloads. Stock's are estimated from one sample of each meter.
    """

    batches: int = 0
    readings: int = 0
    unbatched: int = 0
    fast_readings: int = 0
    messages: int = 0
    bytes: int = 0
    stock_messages: int = 0
    stock_bytes: int = 0


class _Takers(NamedTuple):
    """A topic's notification agents: why they take no batch, or what else their sinks can take."""

    refusal: str | None
    fast: bool = False
    sparse: Iterable[str] = ()


class Outbox:
    """`counters` are those that the agent would skip, if their sinks could take that."""

    def __init__(self, conf: Any, tick: int, counters: frozenset[str]) -> None:
        self.run = uuid.uuid4().hex
        self.sent = Sent()
        # Why the last readings went as stock's messages, if they did.
        self.unbatched_because: str | None = None
        # What the notification agents' sinks could take, when the last readings were sent.
        self.takes_fast = False
        self.sparse: frozenset[str] = frozenset()
        self._counters = counters
        self.is_used = sends_notifications(conf)
        self._conf, self._tick = conf, tick
        self._secret = conf.publisher.telemetry_secret
        self._waiting: list[Readings] = []
        self._timer: threading.Timer | None = None
        self._adding, self._sending = threading.Lock(), threading.Lock()
        self._notifiers: dict[str, Any] = {}

    def add(self, readings: Readings) -> None:
        if not (self.is_used and readings.volumes) or (readings.fast and not self.takes_fast):
            return
        with self._adding:
            self._waiting.append(readings)
            if self._timer is None:
                self._timer = threading.Timer(_PATIENCE, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """As under stock, this waits while the broker is down."""
        with self._sending:
            with self._adding:
                waiting, self._waiting = self._waiting, []
                if self._timer:
                    self._timer.cancel()
                self._timer = None
            if waiting:
                self._send(Batch(self._conf.host, self.run, 0, self._tick, *_tabulated(waiting)))

    def _send(self, batch: Batch) -> None:
        takers = {each: self._ask(each) for each in self._conf.oslo_messaging_notifications.topics}
        because = next((each.refusal for each in takers.values() if each.refusal), None)
        if because != self.unbatched_because:
            LOG.info("Sending %s.", f"as stock does, since {because}" if because else "batches")
        self.unbatched_because = because
        self.takes_fast = any(each.fast for each in takers.values())
        self.sparse = self._counters.intersection(*(each.sparse for each in takers.values()))
        self._count_as_stock(batch)
        if taking := [topic for topic, each in takers.items() if not each.refusal]:
            self._send_batch(batch, taking)
        else:
            self._count(unbatched=batch.readings())
        for topic in takers.keys() - taking:
            self._send_as_stock(batch, topic)

    def _ask(self, topic: str) -> _Takers:
        try:
            is_on_bus = self._conf.publisher_notifier.telemetry_driver.startswith("messaging")
            broker = Broker.of(self._conf) if is_on_bus else None
            if broker is None:
                return _Takers("the bus is not RabbitMQ")
            consumers, waiting = broker.count(batch_topic(topic))
            if consumers:
                listening = {m: broker.count(sparse_topic(m, topic))[0] for m in self._counters}
                sparse = [meter for meter, count in listening.items() if count >= consumers]
                return _Takers(None, broker.count(fast_topic(topic))[0] > 0, sparse)
            if waiting and broker.count(topic)[0]:
                self._resend(broker, topic, min(waiting, _MOST_RESENT_A_TICK))
        except Exception as error:
            return _Takers(f"the broker could not be asked who takes batches: {describe(error)}")
        return _Takers("no notification agent that has the plugin is listening")

    def _resend(self, broker: Broker, topic: str, count: int) -> None:
        """The plugin was taken off the notification agents while batches waited for them."""
        for _ in range(count):
            with broker.taking(batch_topic(topic)) as payload:
                if payload is None:
                    return
                try:
                    self._send_as_stock(decode(payload), topic)
                except TieredError as error:
                    LOG.error("Dropping a message that no agent could take: %s", error)

    def _send_batch(self, batch: Batch, topics: list[str]) -> None:
        try:
            payload = encode(replace(batch, number=self.sent.batches), self._secret)
        except BatchTooLarge:
            if len(batch.resources) > 1:
                for half in batch.halves():
                    self._send_batch(half, topics)
                return
            self._count(unbatched=batch.readings())
            for topic in topics:
                self._send_as_stock(batch, topic)
            return
        for topic in topics:
            self._notify(batch_topic(topic), EVENT_TYPE, payload)
        self._count(batches=1, fast_readings=batch.readings(fast=True))

    def _send_as_stock(self, batch: Batch, topic: str) -> None:
        size = self._conf.polling.batch_size or 1
        # A new run, so that no two samples get one id.
        for _, samples in replace(batch, run=uuid.uuid4().hex).by_meter():
            messages = [meter_message_from_counter(each, self._secret) for each in samples]
            for start in range(0, len(messages), size):
                self._notify(
                    topic, "telemetry.polling", {"samples": messages[start : start + size]}
                )

    def _notify(self, topic: str, event_type: str, payload: dict[str, Any]) -> None:
        if topic not in self._notifiers:
            self._notifiers[topic] = oslo_messaging.Notifier(
                messaging.get_transport(self._conf),
                "ceilometer.polling",
                self._conf.publisher_notifier.telemetry_driver,
                topics=[topic],
            )
        self._notifiers[topic].sample({}, event_type, payload)
        self._count(messages=1, bytes=len(json.dumps(payload)))

    def _count_as_stock(self, batch: Batch) -> None:
        size, messages, length = self._conf.polling.batch_size or 1, 0, 0
        meters = [meter for meter in batch.meters if not meter.fast]
        firsts = [m._replace(resources=m.resources[:1], volumes=m.volumes[:1]) for m in meters]
        for meter, sample in zip(meters, replace(batch, meters=firsts).samples(), strict=True):
            messages += math.ceil(len(meter.volumes) / size)
            length += len(meter.volumes) * len(json.dumps(meter_message_from_counter(sample, "")))
        topics = len(self._conf.oslo_messaging_notifications.topics)
        self._count(
            readings=batch.readings(), stock_messages=topics * messages, stock_bytes=topics * length
        )

    def _count(self, **more: int) -> None:
        self.sent = replace(self.sent, **{k: getattr(self.sent, k) + n for k, n in more.items()})


def _tabulated(waiting: Iterable[Readings]) -> tuple[list[Resource], list[Meter]]:
    """Each resource once, and each meter's readings by the resources' numbers."""
    resources: list[Resource] = []
    numbers: dict[str, list[int]] = {}

    def number_of(resource: Resource) -> int:
        alike = numbers.setdefault(str(resource.resource_id), [])
        # One resource's samples can differ in their metadata, but seldom in many ways.
        for number in alike[-4:]:
            if resources[number] is resource or resources[number] == resource:
                return number
        alike.append(len(resources))
        resources.append(resource)
        return alike[-1]

    meters: dict[tuple[Any, ...], Meter] = {}
    for each in waiting:
        key = each.name, each.type, each.unit, each.timestamp, each.interval, each.fast
        meter = meters.setdefault(key, Meter(*key, [], []))
        meter.resources.extend(map(number_of, each.resources))
        meter.volumes.extend(each.volumes)
    return resources, list(meters.values())
