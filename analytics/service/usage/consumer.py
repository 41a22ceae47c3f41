"""Reading the ledger's queue. A message is acknowledged only after its samples are committed."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import oslo_messaging
from oslo_config import cfg
from oslo_messaging.notify.listener import BatchNotificationServer

from analytics.service.health.ledger import Arrivals
from analytics.service.jobs.worker import repeat
from analytics.service.service import Service
from analytics.service.usage.maintenance import LedgerMaintenance
from analytics.usage.ledger.intake import MARKER
from ceilometer_tiered.core.times import HOUR, MINUTE

LOG = logging.getLogger(__name__)

_BATCH = 200
_BATCH_WAIT = 1
_PAUSE = 1
# Seconds for which messages may wait for their commit. RabbitMQ's own limit is half an hour.
_PATIENCE = 10


def open_transport(conf: cfg.ConfigOpts) -> Any:
    url = oslo_messaging.TransportURL.parse(conf, conf.ledger.transport_url)
    if url.transport == "rabbit":
        # By default the broker would hand over its whole backlog at once.
        url.query.setdefault("rabbit_qos_prefetch_count", str(3 * _BATCH))
    # A transport takes its exchange from this option alone, and the agents' bus needs it back.
    conf.set_override("control_exchange", conf.ledger.exchange)
    try:
        return oslo_messaging.get_notification_transport(conf, url)
    finally:
        conf.clear_override("control_exchange")


class _Listener(BatchNotificationServer):  # type: ignore[misc]
    """Leaves each batch unacknowledged, with its consumer."""

    def _process_incoming(self, incoming: Sequence[Any]) -> None:
        self.dispatcher.receive(incoming)


class Consumer:
    """Commits the queue's messages, and leaves the queue alone while it cannot.

    A quorum queue drops a message that comes back too often. So in an outage the messages go back
    once, and none is taken again until all that were read are committed. Duplicates count once.
    """

    supported_priorities = ("sample",)

    def __init__(
        self, conf: cfg.ConfigOpts, maintenance: LedgerMaintenance, arrivals: Arrivals
    ) -> None:
        self._meters_seen = arrivals
        self._maintenance = maintenance
        self._transport = open_transport(conf)
        self._topic = conf.ledger.topic
        self._notifier = oslo_messaging.Notifier(
            self._transport, "ceilometer-tiered", "messagingv2", topics=[self._topic], retry=0
        )
        self._listener: _Listener | None = None
        # The first is empty, and shows that the ledger can take samples.
        self._batches: deque[Sequence[Any]] = deque([()])
        self._arrivals = threading.Event()
        self._busy_since: float | None = None

    def receive(self, batch: Sequence[Any]) -> None:
        self._batches.append(batch)
        self._arrivals.set()

    def commit(self, stopping: threading.Event) -> None:
        """Commit batches as they come. One that fails stays first."""
        while not stopping.is_set():
            self._arrivals.clear()
            if not self._batches:
                self._arrivals.wait(_PAUSE)
                continue
            self._busy_since = self._busy_since or time.monotonic()
            self._maintenance.intake().take(each.message for each in self._batches[0])
            self._meters_seen.note(each.message for each in self._batches[0])
            for message in self._batches[0]:
                message.acknowledge()
            self._busy_since = None
            self._batches.popleft()

    def listen(self) -> None:
        """Start or stop listening. It has its own thread, since a commit may hang."""
        busy_since = self._busy_since
        if self._listener is None and not self._batches:
            targets = [oslo_messaging.Target(topic=self._topic)]
            listener = _Listener(
                self._transport, targets, self, batch_size=_BATCH, batch_timeout=_BATCH_WAIT
            )
            listener.start(override_pool_size=1)
            self._listener = listener
        elif self._listener and busy_since and time.monotonic() - busy_since > _PATIENCE:
            LOG.warning("Samples wait on the queue until the ledger can take them")
            listener, self._listener = self._listener, None
            listener.stop()
            listener.wait()

    def mark(self) -> None:
        """Send a marker, whose arrival shows that nothing is before it."""
        self._notifier.sample({}, MARKER, self._maintenance.ledger.now())


class LedgerWorker:
    """Consumes, folds, settles and expires. Any number can run, and stop at any moment."""

    def __init__(self, service: Service) -> None:
        self._conf = service.context.conf
        self._maintenance = LedgerMaintenance(service)
        self._arrivals = Arrivals(service.context)
        self._stopping = threading.Event()

    def start(self) -> None:
        options, maintenance, stopping = self._conf.ledger, self._maintenance, self._stopping
        repeat(maintenance.fold, options.fold_interval, stopping)
        repeat(maintenance.settle, options.settle_interval, stopping)
        repeat(maintenance.expire, HOUR, stopping)
        if options.transport_url:
            consumer = Consumer(self._conf, maintenance, self._arrivals)
            repeat(self._arrivals.save, 2 * _PAUSE, stopping)
            repeat(lambda: consumer.commit(stopping), _PAUSE, stopping)
            repeat(consumer.listen, _PAUSE, stopping)
            repeat(consumer.mark, MINUTE, stopping)

    def stop(self) -> None:
        self._stopping.set()
