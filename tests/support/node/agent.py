"""Ceilometer's real AgentManager, loaded from real files, on a clock that the test turns."""

import contextlib
import json
from datetime import datetime, timedelta, timezone
from importlib import metadata
from unittest import mock

import pytest
import yaml
from ceilometer import publisher, service
from ceilometer.compute.discovery import InstanceDiscovery
from ceilometer.compute.pollsters import GenericComputePollster
from ceilometer.polling import manager
from ceilometer.telemetry.notifications import TelemetryIpc
from oslo_messaging.notify import _impl_test as bus
from oslo_utils import timeutils

from ceilometer_tiered._agent.look import LibvirtLook
from ceilometer_tiered.files import save_plan
from tests.support.node.hypervisor import Hypervisor, Look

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


class Agent(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.plan_file = folder / "plan.json"
        self.hypervisor = Hypervisor()
        self.now = START
        self.sent = []
        self.batches = 0

    def __enter__(self):
        patches = (
            mock.patch.object(GenericComputePollster, "_inspector", self.hypervisor, create=True),
            mock.patch.object(InstanceDiscovery, "discover", self.hypervisor.discover),
            mock.patch.object(timeutils, "utcnow", self._utcnow),
            # These two would take over the test run's logging and signals.
            mock.patch("oslo_log.log.setup"),
            mock.patch("ceilometer.service.gmr"),
        )
        for patch in patches:
            self.enter_context(patch)
        if prom_exporter:
            registry = prom_exporter.prom.CollectorRegistry()
            self.enter_context(mock.patch.object(prom_exporter, "export"))
            self.enter_context(mock.patch.object(prom_exporter, "CEILOMETER_REGISTRY", registry))
        self.callback(bus.reset)
        return self

    def start(self, *sources, namespaces="compute", options="", step=None):
        (self.folder / "polling.yaml").write_text(yaml.safe_dump({"sources": list(sources)}))
        config = self.folder / "ceilometer.conf"
        config.write_text(
            f"[DEFAULT]\nhost = node-1\ntransport_url = fake://\n"
            f"[publisher_notifier]\ntelemetry_driver = test\n"
            f"[polling]\ncfg_file = {self.folder}/polling.yaml\n"
            f"[tiered]\nplan_file = {self.plan_file}\nreport_folder = {self.folder}\n{options}"
        )
        self.conf = service.prepare_service(["agent"], [str(config)])
        self.manager = manager.AgentManager(0, self.conf, namespaces)
        self.manager.polling_manager = manager.PollingManager(self.conf)
        self.tasks = self.manager.setup_polling_tasks()
        self._tick = step or min(self.tasks)
        self._ticks = 0

    def allow_looks(self):
        """Call this before the first tick. Without it, the agent has no watch."""
        self.enter_context(mock.patch.object(LibvirtLook, "through", Look))

    def obey(self, plan):
        save_plan(plan, self.plan_file)

    def run(self, ticks=1):
        """Run some ticks, each followed by its interval, and return the samples sent."""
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
        self.hypervisor.run_for(max(seconds, 0))

    def stop(self):
        """Stop halfway between two ticks, and return the samples sent."""
        first = len(self.sent)
        half = timedelta(seconds=self._tick / 2)
        self.hypervisor.run_for(-half.total_seconds())
        self.now -= half
        self.manager.terminate()
        self.wait(half.total_seconds())
        self.collect()
        return self.sent[first:]

    def published(self, options="", samples=None):
        """What a publisher behind tiered:// gets from all that was sent, one sample at a time."""
        url = f"tiered://?{options}{'&' if options else ''}to=test://"
        outer = publisher.get_publisher(self.conf, url, "ceilometer.sample.publisher")
        for sample in self.sent if samples is None else samples:
            outer.publish_samples([sample])
        return outer._inner.samples

    def report(self, name="tiered.compute"):
        return json.loads((self.folder / f"{name}.json").read_text())

    def _utcnow(self, with_timezone=False):
        return self.now if with_timezone else self.now.replace(tzinfo=None)

    def collect(self):
        """All that was sent so far. A slow thread may still be sending."""
        while bus.NOTIFICATIONS:
            _context, message, *_ = bus.NOTIFICATIONS.pop(0)
            self.batches += 1
            self.sent += TelemetryIpc.build_sample(None, json.loads(json.dumps(message)))
        return self.sent
