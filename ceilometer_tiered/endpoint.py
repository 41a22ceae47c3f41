"""The notification agent's side: takes batches off the bus, and gives sinks stock's samples."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import oslo_messaging
from ceilometer import messaging
from ceilometer.pipeline.sample import SampleEndpoint
from oslo_log import log

from ceilometer_tiered.batch import EVENT_TYPE, Batch, decode
from ceilometer_tiered.bus import batch_topic, fast_topic, sparse_topic, stock_topics
from ceilometer_tiered.core import STOCK_KINDS, TieredError
from ceilometer_tiered.pipeline_report import Receipt, start_reporting
from ceilometer_tiered.publisher import TieredPublisher, publish_in_parts

LOG = log.getLogger(__name__)


class BatchEndpoint(SampleEndpoint):  # type: ignore[misc]
    """Ceilometer loads this wherever the plugin is installed, and it then listens for batches.

    It has a listener of its own, since Ceilometer's would wait for [notification] batch_size
    messages, and now there are few.
    """

    event_types = (EVENT_TYPE,)

    def __init__(self, conf: Any, publisher: Any) -> None:
        super().__init__(conf, publisher)
        self._pipelines = publisher.pipelines
        self._reporter = start_reporting(conf, self._pipelines)
        self._offering = threading.Lock()
        self._fast_listeners: list[Any] = []
        sparse = [partial(sparse_topic, each) for each in filter(self._can_skip, STOCK_KINDS)]
        self._listeners = self._listen([batch_topic, *sparse], conf.max_parallel_requests)
        self._offer_fast()

    def process_notifications(self, priority: str, notifications: Iterable[Any]) -> None:
        # An exception would put the message back in the queue, for ever.
        for message in notifications:
            try:
                self._publish(decode(message["payload"]))
                self._offer_fast()
            except TieredError as error:
                LOG.error("Refusing a message of %s: %s", message["publisher_id"], error)
            except Exception:
                LOG.exception("Continuing after an error with a batch.")

    def _can_skip(self, meter: str) -> bool:
        fed = (each.sink for each in self._pipelines if each.source.support_meter(meter))
        publishers = [publisher for sink in fed for publisher in sink.publishers]
        return bool(publishers) and all(
            isinstance(each, TieredPublisher) and each.sink.can_skip(meter) for each in publishers
        )

    def _listen(self, namings: Iterable[Callable[[str], str]], threads: int) -> list[Any]:
        conf, listeners = self.conf, []
        topics = [name(topic) for name in namings for topic in stock_topics(conf)]
        for url in conf.notification.messaging_urls or [None]:
            listener = oslo_messaging.get_batch_notification_listener(
                messaging.get_transport(conf, url),
                [oslo_messaging.Target(topic=topic) for topic in topics],
                # Not this endpoint itself, which would get a queue for every priority.
                [SimpleNamespace(sample=self.sample)],
                executor="threading",
                batch_size=1,
            )
            listener.start(override_pool_size=threads)
            listeners.append(listener)
        return listeners

    def _offer_fast(self) -> None:
        """Tell polling agents, by listening or not, whether a sink can hold fast readings."""
        # Starting or stopping takes a second, for which no other batch need wait.
        if not self._offering.acquire(blocking=False):
            return
        try:
            holds = any(_holds_fast(p) for each in self._pipelines for p in each.sink.publishers)
            if holds and not self._fast_listeners:
                self._fast_listeners = self._listen([fast_topic], 1)
            while self._fast_listeners and not holds:
                listener = self._fast_listeners.pop()
                listener.stop()
                listener.wait()
        finally:
            self._offering.release()

    def _publish(self, batch: Batch) -> None:
        receipt = Receipt.of(batch)
        samples, fast = batch.samples(), batch.samples(fast=True)
        for pipeline in self._pipelines:
            wanted, wanted_fast = _filtered(pipeline, samples), _filtered(pipeline, fast)
            for name, publisher in _publishers(pipeline.sink):
                taken = 0
                try:
                    taken = _publish_samples(publisher, wanted) if wanted else 0
                    if wanted_fast and _holds_fast(publisher):
                        publisher.publish_fast(wanted_fast)
                except Exception:
                    LOG.exception("Continuing after an error from publisher %s.", name)
                receipt.add(name, publisher, wanted, taken)
        if self._reporter:
            self._reporter.add(receipt)


def _filtered(pipeline: Any, samples: Sequence[Any]) -> list[Any]:
    """Those that pass the source's filter, and Ceilometer's check of their volumes."""
    meters = set(filter(pipeline.source.support_meter, {each.name for each in samples}))
    return [each for each in samples if each.name in meters and pipeline._validate_volume(each)]


def _publishers(sink: Any) -> Iterator[tuple[str, Any]]:
    for publisher in sink.publishers:
        stock = publisher.inner if isinstance(publisher, TieredPublisher) else publisher
        yield f"{sink.name}: {type(stock).__name__.removesuffix('Publisher').lower()}", publisher


def _holds_fast(publisher: Any) -> bool:
    return isinstance(publisher, TieredPublisher) and publisher.holds_fast


def _publish_samples(publisher: Any, samples: Sequence[Any]) -> int:
    if isinstance(publisher, TieredPublisher):
        return publisher.publish_samples(samples)
    return publish_in_parts(publisher, samples)
