"""A notification agent, Gnocchi's API and metricd, and what they spend."""

import contextlib
import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import oslo_messaging
import psutil
import sqlalchemy as sa
from ceilometer.publisher.utils import meter_message_from_counter
from gnocchi import indexer, storage
from oslo_config import cfg
from oslo_db import options as db_options
from oslo_messaging._drivers.common import serialize_msg

from ceilometer_tiered import batch as batches
from ceilometer_tiered.bus import batch_topic
from ceilometer_tiered.core import SeriesKey
from tests.live.stack.ceilometer import Ceilometer, create_resource_types
from tests.live.stack.gnocchi import Gnocchi
from tests.live.stack.processes import ProcessError
from tests.support import add_on
from tests.support.gnocchi_store import load_conf
from tests.support.waiting import wait_until

_SECRET = "change this for valid signing"
_STOCK_BATCH_SIZE = 50
_PATIENCE = 1800
COSTS = ("bus_bytes", "agent", "metricd", "api", "storage_operations", "bytes_written")


class Site:
    """Stock's messages or batches come in. With no `ceph`, Gnocchi stores files."""

    def __init__(self, servers, folder, ceph, takes_batches, with_add_on):
        folder.mkdir()
        add_on.register()
        self.with_add_on, self._takes_batches = with_add_on, takes_batches
        self._servers, self._folder, self._ceph = servers, folder, ceph
        self._bus_bytes = 0
        self.gnocchi = Gnocchi(
            *(servers.supervisor, folder, servers.postgres, None, folder.name, with_add_on),
            **(ceph.new_pool() if ceph else {}),
        )

    def start(self):
        servers, gnocchi = self._servers, self.gnocchi
        (self._folder / "counts").mkdir()
        gnocchi.sacks = 4
        gnocchi.env = {
            "PYTHONPATH": f"{Path(__file__).with_name('counting')}:{os.environ['PYTHONPATH']}",
            "COUNTED_FOLDER": str(gnocchi.storage["file_basepath"]),
            "COUNTS_FOLDER": str(self._folder / "counts"),
        }
        gnocchi.start()
        create_resource_types(servers.supervisor, self._folder, gnocchi)
        conf = load_conf(gnocchi.config_file)
        db_options.set_defaults(conf)
        self.driver, self.index = storage.get_driver(conf), indexer.get_driver(conf)

        rabbitmq, no_libvirt = servers.wait_for("rabbitmq"), SimpleNamespace(uri="")
        node = Ceilometer(servers.supervisor, self._folder, rabbitmq, gnocchi, gnocchi, no_libvirt)
        wrapper = "tiered://?to=" if self._takes_batches else ""
        node.publish_to(f"{wrapper}gnocchi://?enable_filter_project=false&timeout={_PATIENCE}")
        self.agent = node.start_notification()
        topic = node.sample_queue.removesuffix(".sample")
        topic = batch_topic(topic) if self._takes_batches else topic
        wait_until(lambda: rabbitmq.consumers(f"{topic}.sample"), "the agent to listen")
        oslo_messaging.set_transport_defaults("ceilometer")
        bus = oslo_messaging.get_notification_transport(cfg.ConfigOpts(), rabbitmq.transport_url)
        self._notifier = oslo_messaging.Notifier(
            bus, "ceilometer.polling", "messagingv2", topics=[topic]
        )

    def deliver(self, batch):
        """Send one tick as its polling agent would, and wait until Gnocchi has taken it in."""
        began = datetime.now(UTC).replace(tzinfo=None)
        for event_type, payload in self._messages(batch):
            self._notifier.sample({}, event_type, payload)
            message = {"publisher_id": "ceilometer.polling", "event_type": event_type}
            self._bus_bytes += len(json.dumps(serialize_msg(message | {"payload": payload})))
        query = sa.text("SELECT count(*) FROM metric WHERE last_measure_timestamp > :began")

        def is_taken():
            self._require_no_errors()
            with self.index.facade.independent_reader() as session:
                return session.scalar(query, {"began": began}) >= batch.readings()

        wait_until(is_taken, "Gnocchi to take a tick", _PATIENCE, interval=0.03)

    def settle(self):
        """Wait until nothing is queued, due or at work."""

        def is_quiet():
            before = self._cpu()
            time.sleep(0.5)
            if (self._cpu() - before).sum() > 0.03:
                return False
            is_due = self.with_add_on and any(self.driver.logs.names().values())
            return not is_due and not self.gnocchi.backlog()

        wait_until(is_quiet, "the daemons to finish", _PATIENCE, interval=0)
        self._require_no_errors()

    @contextlib.contextmanager
    def paused(self):
        """metricd, which looks for work every second."""
        workers = list(_family(self.gnocchi.processes[:1]))
        for each in workers:
            each.suspend()
        try:
            yield
        finally:
            for each in workers:
                each.resume()

    def costs(self):
        """As in COSTS, since the start."""
        if self._ceph:
            stored = self._ceph.counters()
        else:
            counts = (self._folder / "counts").iterdir()
            written = (each.io_counters().write_chars for each in _family(self.gnocchi.processes))
            stored = sum(np.fromfile(each, "i8").sum() for each in counts), sum(written)
        return np.array([self._bus_bytes, *self._cpu(), *stored], float)

    def api_seconds(self):
        return self._cpu()[-1]

    def bytes_at_rest(self):
        if self._ceph:
            return self._ceph.bytes_in(self.gnocchi.storage["ceph_pool"])
        return bytes_under(self.gnocchi.storage["file_basepath"])

    def metrics(self):
        return {
            SeriesKey(metric.resource.original_resource_id, metric.name): metric
            for metric in self.index.list_metrics(details=True)
        }

    def _require_no_errors(self):
        for daemon in (self.agent, *self.gnocchi.processes):
            log = daemon.log()
            errors = len(re.findall(r"ERROR +(ceilometer|gnocchi)", log))
            # Stock's metricd trips if it sees a metric's folder before the measures that are on
            # their way into it. It takes them at its next pass.
            if not daemon.is_running or errors > log.count("measures['timestamps'][0])\n"):
                raise ProcessError(daemon, f"of {self.gnocchi.name} failed")

    def _cpu(self):
        def seconds(process):
            # The process's own CPU clock, which is finer than /proc's hundredths of a second.
            return time.clock_gettime(~process.pid << 3 | 2)

        daemons = (self.agent, *self.gnocchi.processes)
        return np.array([sum(map(seconds, _family([each]))) for each in daemons])

    def _messages(self, batch):
        if self._takes_batches:
            yield batches.EVENT_TYPE, batches.encode(batch, _SECRET)
            return
        for _, samples in batch.by_meter():
            for start in range(0, len(samples), _STOCK_BATCH_SIZE):
                part = samples[start : start + _STOCK_BATCH_SIZE]
                signed = [meter_message_from_counter(each, _SECRET) for each in part]
                yield "telemetry.polling", {"samples": signed}


def bytes_under(folder):
    return sum(
        Path(parent, name).stat().st_size for parent, _, names in os.walk(folder) for name in names
    )


def _family(daemons):
    for daemon in daemons:
        top = psutil.Process(daemon.pid)
        yield from (top, *top.children(recursive=True))
