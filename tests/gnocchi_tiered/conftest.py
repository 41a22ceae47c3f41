"""The real agent, publishers and storage drivers in a row, as stock and with the add-on."""

import contextlib
from unittest import mock

import pytest
import yaml
from ceilometer import publisher

from tests.support.gnocchi_store import STOCK_POLICY, Store
from tests.support.node.agent import Agent, stock_source, tiered_source
from tests.support.plans import assign_stock, make_plan

METERS = ("cpu", "memory.usage", "disk.device.write.bytes")
TOLERANCE = 10
GNOCCHI = "gnocchi://?enable_filter_project=false"


class Site:
    def __init__(self, agent, store, tiered, tick, meters):
        self.agent, self.store, self.tiered, self._tick = agent, store, tiered, tick
        self.vms = [agent.hypervisor.boot() for _ in range(2)]
        self._url = f"tiered://?fill=true&to={GNOCCHI}" if tiered else GNOCCHI
        source = {"name": "all", "meters": list(meters), "sinks": ["out"]}
        pipeline = {"sources": [source], "sinks": [{"name": "out", "publishers": [self._url]}]}
        (agent.folder / "pipeline.yaml").write_text(yaml.safe_dump(pipeline))
        self.tolerance = TOLERANCE
        agent.allow_looks()
        self.obey()
        self.start_agent()
        self.start_publisher()

    def obey(self, **options):
        plan, options = {}, {"tolerance": TOLERANCE, "own_tolerance": TOLERANCE} | options
        for vm in self.vms:
            plan |= assign_stock(vm.id, *METERS[:2], **options)
            plan |= assign_stock(f"{vm.id}-vda", METERS[2], **options)
        self.agent.obey(make_plan(plan))

    def start_agent(self, host="node-1"):
        """If one is running, this is how `kill -9` ends it."""
        source = stock_source(*METERS)
        if self.tiered:
            source = tiered_source(*METERS, tick=self._tick, interval=300)
        where = f"host = {host}\npipeline_cfg_file = {self.agent.folder}/pipeline.yaml"
        self.agent.start(source, options=f"heartbeat = true\ncontrol_share = 0\n[DEFAULT]\n{where}")

    def start_publisher(self):
        group = "ceilometer.sample.publisher"
        self.publisher = publisher.get_publisher(self.agent.conf, self._url, group)

    def look(self):
        """Run one default interval, and return its samples without delivering them."""
        return self.agent.run(300 // self._tick if self.tiered else 1)

    def deliver(self, samples):
        for sample in samples:
            self.publisher.publish_samples([sample])
        self.store.process()

    def run(self, ticks=1):
        for _ in range(ticks):
            self.deliver(self.look())

    def series(self):
        """Each as its resource and meter."""
        return [(vm.id + "-vda" * m.startswith("disk"), m) for vm in self.vms for m in METERS]


@pytest.fixture
def run_site(tmp_path_factory, monkeypatch):
    # Gnocchi would start a pool of threads for each few files.
    monkeypatch.setattr("gnocchi.utils.parallel_map.MAX_WORKERS", 1)

    def run(scenario, tiered=True, add_on=True, policy=STOCK_POLICY, tick=300, meters=("*",)):
        folder = tmp_path_factory.mktemp("site")
        store = Store(folder / "gnocchi", add_on, policy, file_subdir_len=0)
        with contextlib.ExitStack() as stack:
            client = store.client()
            stack.enter_context(
                mock.patch("ceilometer.gnocchi_client.get_gnocchiclient", return_value=client)
            )
            stack.enter_context(mock.patch("ceilometer.keystone_client.get_client"))
            site = Site(stack.enter_context(Agent(folder)), store, tiered, tick, meters)
            scenario(site)
        return site

    return run


@pytest.fixture
def side_by_side(run_site):
    def run(scenario, **options):
        stock = run_site(scenario, tiered=False, add_on=False, **options)
        return stock, run_site(scenario, **options)

    return run
