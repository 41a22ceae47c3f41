"""What the watch asks of libvirt. test_as_stock.py compares its samples with stock's."""

import threading
from importlib.metadata import entry_points

import pytest
from ceilometer.compute.virt.libvirt.inspector import LibvirtInspector

from ceilometer_tiered.agent import outbox
from ceilometer_tiered.agent.watch import group_of
from ceilometer_tiered.core.calls import CALL_OF_METER
from tests.support.node.agent import points, tiered_source
from tests.support.node.hypervisor import GIB, Domain
from tests.support.waiting import wait_until

METERS = ("cpu", "memory.usage", "disk.device.read.bytes", "network.incoming.bytes")


def calls_of_a_tick(agent):
    agent.hypervisor.calls.clear()
    agent.run()
    return {name: count for name, count in agent.hypervisor.calls.items() if isinstance(name, str)}


def test_replay_groups_stocks_meters_as_the_agent_does():
    stock = {e.name: group_of(e.load()) for e in entry_points(group="ceilometer.poll.compute")}

    assert stock["cpu"] == "cpu"
    assert {name: CALL_OF_METER.get(name, "") for name in stock} == stock


def test_a_settled_host_costs_one_bulk_call_and_each_guests_xml(agent):
    for _ in range(3):
        agent.hypervisor.boot()
    agent.start(tiered_source(*METERS))
    agent.run(2)

    assert calls_of_a_tick(agent) == {"listAllDomains": 1, "bulk": 1, "XMLDesc": 3}
    assert agent.report()["watch"] == {
        "state": "on",
        "reason": None,
        "series": 12,
        "unwatched_meters": [],
    }


@pytest.mark.parametrize(("schedstats", "rate", "asked"), [(True, 1000, 0), (False, 2000, 3)])
def test_the_total_cpu_time_is_read_only_where_stock_falls_back_on_it(
    agent, schedstats, rate, asked
):
    vm = agent.hypervisor.boot(schedstats=schedstats)
    agent.start(tiered_source("cpu"))

    assert points(agent.run(3), "cpu") == [(at, rate * at) for at in (0, 300, 600)]
    assert agent.hypervisor.calls["CPU_TOTAL", vm.id] == asked
    assert calls_of_a_tick(agent)["bulk"] == 1


def test_metadata_is_never_late(agent):
    vm = agent.hypervisor.boot()
    agent.start(tiered_source("cpu"))
    agent.run(4)

    vm.name = "web"

    assert agent.run()[0].resource_metadata["display_name"] == "web"


def test_a_change_that_only_discovery_saw_does_not_last(agent, monkeypatch):
    vm, state = agent.hypervisor.boot(), Domain.state
    agent.start(tiered_source("cpu"))
    monkeypatch.setattr(Domain, "state", lambda _: [3, 0])
    agent.run()
    monkeypatch.setattr(Domain, "state", state)

    assert {each.resource_metadata["state"] for each in agent.run(3)} == {vm.state}


def test_an_ovs_dpdk_port_keeps_every_meter(agent):
    agent.hypervisor.boot(dpdk=True)
    agent.start(tiered_source("network.outgoing.bytes", "network.outgoing.packets.error"))

    samples = agent.run(2)

    assert points(samples, "network.outgoing.bytes") == [(0, 0), (300, 6000)]
    assert points(samples, "network.outgoing.packets.error") == [(0, -1), (300, -1)]


def test_a_stopped_guests_disks_are_not_opened(agent):
    vm = agent.hypervisor.boot(state="shutdown")
    agent.start(tiered_source("disk.device.*"))

    assert agent.run() == []
    assert not agent.hypervisor.calls["BLOCK", vm.id] + agent.hypervisor.calls["blockInfo", vm.id]


@pytest.mark.parametrize(("network", "capacity", "asked"), [(True, 10, 0), (False, 11, 1)])
def test_capacity_comes_from_the_bulk_call_where_that_is_exact(agent, network, capacity, asked):
    agent.hypervisor.boot(network_disks=network)
    agent.start(tiered_source("disk.device.capacity", "disk.device.usage"))

    assert points(agent.run(), "disk.device.capacity") == [(0, capacity * GIB)]
    assert agent.hypervisor.calls["blockInfo"] == asked


def test_a_busy_guest_holds_up_no_other_and_is_sent_when_it_answers(agent, monkeypatch):
    busy, free = agent.hypervisor.boot(busy=True), agent.hypervisor.boot()
    release, stats = threading.Event(), Domain.memoryStats
    monkeypatch.setattr(Domain, "memoryStats", lambda self: release.wait(60) and stats(self))
    monkeypatch.setattr(outbox, "_PATIENCE", 0.05)
    agent.callback(release.set)
    agent.start(tiered_source(*METERS))

    samples = agent.run()
    release.set()

    assert len(points(samples, "cpu", free.id)) == len(points(samples, "cpu")) == 1
    assert points(samples, "network.incoming.bytes", busy.nic_id) == [(0, 0)]
    wait_until(lambda: points(agent.collect(), "cpu", busy.id), "the busy guest's reading")


def test_when_the_bulk_call_fails_stock_is_asked_and_the_report_says_so(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu"))
    agent.hypervisor.failing.add("bulk")

    assert points(agent.run(), "cpu") == [(0, 0)]
    assert agent.report()["watch"]["reason"] == "the bulk call failed: bulk failed"
    agent.hypervisor.failing.clear()
    agent.run()
    assert agent.report()["watch"]["state"] == "on"


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (lambda domain: domain.state(), "asks each guest for state"),
        (lambda domain: domain.info(), None),
        (lambda domain: domain.blockStats(device="vda"), None),
        (lambda domain: domain.memoryStats(0), "inspect_instance failed on the bulk call"),
    ],
)
def test_if_the_inspector_changes_no_sample_is_lost_and_the_report_says_so(
    agent, monkeypatch, ask, reason
):
    stock, memory = LibvirtInspector.inspect_instance, Domain.memoryStats

    def changed(self, instance, duration):
        ask(self._lookup_by_uuid(instance))
        return stock(self, instance, duration)

    monkeypatch.setattr(LibvirtInspector, "inspect_instance", changed)
    monkeypatch.setattr(Domain, "memoryStats", lambda self, flags=0: memory(self))
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", "disk.device.read.bytes"))

    assert points(agent.run(2), "cpu") == [(0, 0), (300, 300_000)]
    watch = agent.report()["watch"]
    assert watch["state"] == ("failed" if reason else "on")
    assert not reason or reason in watch["reason"]


def test_a_meter_that_it_does_not_cover_is_named(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", "network.incoming.bytes.rate"))
    agent.run()

    assert agent.report()["watch"]["unwatched_meters"] == ["network.incoming.bytes.rate"]


def test_it_can_be_turned_off(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), options="watch = false")

    assert points(agent.run(), "cpu") == [(0, 0)]
    assert not agent.hypervisor.calls["bulk"]
    assert agent.report()["watch"]["state"] == "off"
