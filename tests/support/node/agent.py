"""Ceilometer's real polling agent and pipeline, from real files, on a clock that the test turns."""

import contextlib
import json
from collections import Counter
from datetime import datetime, timedelta, timezone
from importlib import metadata
from unittest import mock

import pytest
import yaml
from ceilometer import messaging, service
from ceilometer.compute import discovery
from ceilometer.compute.pollsters import GenericComputePollster
from ceilometer.compute.virt.libvirt import inspector, utils
from ceilometer.pipeline.sample import SamplePipelineManager
from ceilometer.polling import manager
from ceilometer.telemetry.notifications import TelemetryIpc
from oslo_messaging._drivers.impl_fake import FakeDriver
from oslo_utils import timeutils

from ceilometer_tiered.agent import libvirt as bulk
from ceilometer_tiered.bus import Broker
from ceilometer_tiered.endpoint import BatchEndpoint
from ceilometer_tiered.files import save_plan
from tests.support.node.broker import Queues
from tests.support.node.hypervisor import Hypervisor

prom_exporter = getattr(manager, "prom_exporter", None)

# A Monday, a little after the hour, because real ticks are not aligned to the clock.
START = datetime(2024, 1, 1, 12, 0, 7, tzinfo=timezone.utc)


def has_pollster(name):
    groups = (f"ceilometer.poll.{namespace}" for namespace in ("compute", "central"))
    return any(metadata.entry_points(group=group, name=name) for group in groups)


def needs_pollster(name):
    return pytest.mark.skipif(not has_pollster(name), reason=f"this Ceilometer has no {name}")


def tiered_source(*meters, tick=300, interval=None, **keys):
    wrapped = {"meters": list(meters), "interval": interval or tick, **keys}
    return {"name": "tiered", "interval": tick, "meters": ["tiered.*"], "tiered": [wrapped]}


def stock_source(*meters, interval=300):
    return {"name": "stock", "interval": interval, "meters": list(meters)}


def seconds_of(sample):
    """Seconds from the start to a sample's timestamp."""
    return round((sample.get_iso_timestamp() - START).total_seconds(), 3)


def points(samples, meter, resource_id=None):
    chosen = (s for s in samples if s.name == meter and resource_id in (None, s.resource_id))
    return sorted((seconds_of(sample), sample.volume) for sample in chosen)


def as_compared(samples):
    """All that a sink gets, in no order, but for the ids, which are random under stock."""
    return Counter(json.dumps(each.as_dict() | {"id": None}, sort_keys=True) for each in samples)


class Agent(contextlib.ExitStack):
    """A polling agent, and a notification agent whose one sink fills `sent`."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.plan_file = folder / "plan.json"
        self.hypervisor = Hypervisor()
        self.queues = Queues()
        self.now = START
        self.sent = []
        self._elapsed = 0

    def __enter__(self):
        bindings = self.hypervisor.bindings
        patches = (
            *(
                mock.patch.object(module, "libvirt", bindings, create=True)
                for module in (inspector, utils, discovery, bulk)
            ),
            mock.patch.object(GenericComputePollster, "_inspector", None, create=True),
            mock.patch("ceilometer.nova_client.Client", _Nova),
            mock.patch.dict(messaging.TRANSPORTS),
            mock.patch.object(timeutils, "utcnow", self._utcnow),
            *(
                mock.patch(f"ceilometer_tiered.agent.{each}.monotonic", self._monotonic)
                for each in ("ticks", "exporter")
            ),
            mock.patch.object(FakeDriver, "send_notification", self.queues.send),
            mock.patch("oslo_messaging.get_batch_notification_listener", self.queues.listener),
            mock.patch.object(Broker, "of", return_value=self.queues),
            # These two would take over the test run's logging and signals.
            mock.patch("oslo_log.log.setup"),
            mock.patch("ceilometer.service.gmr"),
        )
        for patch in patches:
            self.enter_context(patch)
        if prom_exporter:
            self.enter_context(mock.patch.object(prom_exporter, "export"))
            self.enter_context(mock.patch.object(prom_exporter, "CEILOMETER_REGISTRY"))
        return self

    def start(self, *sources, namespaces="compute", options="", step=None, publisher="test://"):
        """Start both agents. With no `publisher`, start the polling agent alone."""
        (self.folder / "polling.yaml").write_text(yaml.safe_dump({"sources": list(sources)}))
        config = self.folder / "ceilometer.conf"
        config.write_text(
            f"[DEFAULT]\nhost = node-1\ntransport_url = fake://\n"
            f"pipeline_cfg_file = {self.folder}/pipeline.yaml\n"
            f"[polling]\ncfg_file = {self.folder}/polling.yaml\n"
            f"[tiered]\nplan_file = {self.plan_file}\nreport_folder = {self.folder}\n{options}"
        )
        self.conf = service.prepare_service(["agent"], [str(config)])
        messaging.TRANSPORTS.clear()
        GenericComputePollster._inspector = inspector.LibvirtInspector(self.conf)
        if prom_exporter:
            prom_exporter.CEILOMETER_REGISTRY = prom_exporter.prom.CollectorRegistry()
        self.manager = manager.AgentManager(0, self.conf, namespaces)
        self.manager.polling_manager = manager.PollingManager(self.conf)
        self.tasks = self.manager.setup_polling_tasks()
        self._tick = step or min(self.tasks)
        self._ticks = 0
        if publisher:
            self.start_notification(publisher)

    def start_notification(self, publisher="test://", has_plugin=True, pipeline=None):
        """In the place of the one that runs. Its first publisher fills `sent`."""
        sinks = [{"name": "sink", "publishers": [publisher]}]
        sources = [{"name": "all", "meters": ["*"], "sinks": ["sink"]}]
        document = pipeline or {"sources": sources, "sinks": sinks}
        (self.folder / "pipeline.yaml").write_text(yaml.safe_dump(document))
        self.stop_notification()
        self.pipelines = SamplePipelineManager(self.conf)
        first = self.pipelines.pipelines[0].sink.publishers[0]
        getattr(first, "inner", first).samples = self.sent
        if has_plugin:
            self.endpoint = BatchEndpoint(self.conf, self.pipelines.publisher())
        stock = TelemetryIpc(self.conf, self.pipelines.publisher())
        self.queues.consumers["notifications"].append(stock.sample)

    def stop_notification(self):
        self.queues.consumers.clear()

    def obey(self, plan):
        save_plan(plan, self.plan_file)

    def run(self, ticks=1):
        """Run some ticks, each followed by its interval, and return what the sink got."""
        first = len(self.sent)
        for _ in range(ticks):
            for interval, task in self.tasks.items():
                if self._ticks * self._tick % interval == 0:
                    self.manager.interval_task(task)
            self._ticks += 1
            self.collect()
            self.wait(self._tick)
        return self.sent[first:]

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        self._elapsed += seconds
        self.hypervisor.run_for(seconds)

    def stop(self):
        """Stop the polling agent, and return what the sink then got."""
        first = len(self.sent)
        self.manager.terminate()
        return self.collect()[first:]

    def report(self, name="tiered.compute"):
        return json.loads((self.folder / f"{name}.json").read_text())

    def collect(self):
        """All that the sink has got so far. A slow thread may still be sending."""
        self.queues.deliver()
        return self.sent

    def _monotonic(self):
        return self._elapsed

    def _utcnow(self, with_timezone=False):
        return self.now if with_timezone else self.now.replace(tzinfo=None)


class _Nova:
    """Discovery asks it for a flavor's id, and up to Ceilometer 25 for each server's metadata."""

    def __init__(self, conf):
        server = mock.Mock(metadata={}, flavor={"id": "1"})
        self.nova_client = mock.Mock(**{"servers.get.return_value": server})
        self.nova_client.flavors.find.return_value.id = "1"
