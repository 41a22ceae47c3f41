"""Reading the ledger's queue. A message is acknowledged only after its samples are committed."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import oslo_messaging
from oslo_config import cfg
from oslo_messaging.notify.listener import BatchNotificationServer

from analytics.service._jobs.worker import repeat
from analytics.service._service import Service
from analytics.service._usage.maintenance import LedgerMaintenance
from analytics.usage.ledger import MARKER
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR, MINUTE

LOG = logging.getLogger(__name__)

_BATCH = 200
_BATCH_WAIT = 1
_PAUSE = 1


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


class Consumer:
    """The queue's listener and dispatcher. oslo's would requeue a batch for one odd message."""

    supported_priorities = ("sample",)

    def __init__(
        self, conf: cfg.ConfigOpts, maintenance: LedgerMaintenance, stopping: threading.Event
    ) -> None:
        self._maintenance = maintenance
        self._stopping = stopping
        self._transport = open_transport(conf)
        self._topic = conf.ledger.topic
        self._notifier = oslo_messaging.Notifier(
            self._transport, "ceilometer-tiered", "messagingv2", topics=[self._topic], retry=0
        )
        self._server: Any = None

    def listen(self) -> None:
        """Start if need be, and send a marker, whose arrival shows that nothing is before it."""
        if self._server is None:
            server = BatchNotificationServer(
                self._transport,
                [oslo_messaging.Target(topic=self._topic)],
                self,
                batch_size=_BATCH,
                batch_timeout=_BATCH_WAIT,
            )
            server.start(override_pool_size=1)
            self._server = server
        self._notifier.sample({}, MARKER, self._maintenance.ledger.now())

    def dispatch(self, incoming: Sequence[Any]) -> set[Any]:
        """Commit a batch, and return the messages that go back to the queue.

        It waits out an outage, since a quorum queue drops a message that comes back too often.
        """
        complaint = None
        while not self._stopping.is_set():
            try:
                self._maintenance.intake().take(each.message for each in incoming)
                return set()
            except Exception as error:
                if complaint != str(error):
                    unexpected = not isinstance(error, TieredError)
                    LOG.warning("Samples wait on the queue: %s", error, exc_info=unexpected)
                complaint = str(error)
            self._stopping.wait(_PAUSE)
        return set(incoming)


class LedgerWorker:
    """Consumes, folds, settles and expires. Any number can run, and stop at any moment."""

    def __init__(self, service: Service) -> None:
        self._conf = service.context.conf
        self._maintenance = LedgerMaintenance(service)
        self._stopping = threading.Event()

    def start(self) -> None:
        options, maintenance, stopping = self._conf.ledger, self._maintenance, self._stopping
        repeat(maintenance.fold, options.fold_interval, stopping)
        repeat(maintenance.settle, options.settle_interval, stopping)
        repeat(maintenance.expire, HOUR, stopping)
        if options.transport_url:
            repeat(Consumer(self._conf, maintenance, stopping).listen, MINUTE, stopping)

    def stop(self) -> None:
        self._stopping.set()
