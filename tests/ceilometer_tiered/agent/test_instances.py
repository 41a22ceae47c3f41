"""Shared libvirt calls, disks and NICs, and the life of an instance."""

import pytest

from tests.support.node.agent import needs_pollster, points, tiered_source
from tests.support.plans import assign_stock, make_plan

HOUR = 12  # ticks
WRITES = "disk.device.write.bytes"


@pytest.fixture
def vm(agent):
    """An instance with four quiet series over two calls, just after a poll by the floor."""
    vm = agent.hypervisor.boot()
    meters = ("cpu", "memory.usage", "power.state")
    agent.obey(make_plan(assign_stock(vm.id, *meters) | assign_stock(f"{vm.id}-vda", WRITES)))
    agent.start(tiered_source(*meters, WRITES))
    agent.run(HOUR)
    while not agent.run():
        pass
    agent.hypervisor.calls.clear()
    return vm


@needs_pollster("power.state")
def test_an_instances_meters_and_disks_come_due_together(agent, vm):
    assert agent.run(HOUR - 1) == []
    assert not agent.hypervisor.calls

    assert len(agent.run()) == 4
    assert sum(agent.hypervisor.calls.values()) == 2


def test_a_surprise_wakes_siblings_on_other_calls(agent, vm):
    vm.memory += 100
    agent.run(HOUR)
    vm.memory += 100

    assert {sample.name for sample in agent.run()} >= {"memory.usage", WRITES}


def test_a_free_look_is_sent_only_if_it_is_worth_storing(agent):
    vm = agent.hypervisor.boot()
    agent.obey(
        make_plan(assign_stock(vm.id, "cpu", tier=None) | assign_stock(vm.id, "memory.usage"))
    )
    agent.start(tiered_source("cpu", "memory.usage"))
    agent.run(HOUR)
    while not points(agent.run(), "memory.usage"):
        pass

    vm.memory += 5
    assert points(agent.run(2), "memory.usage") == []
    vm.memory += 100
    assert [value for _, value in points(agent.run(), "memory.usage")] == [617]


def test_each_disk_is_a_series_of_its_own(agent):
    vm = agent.hypervisor.boot(disks=["vda", "vdb"])
    agent.obey(
        make_plan(
            assign_stock(f"{vm.id}-vda", WRITES) | assign_stock(f"{vm.id}-vdb", WRITES, tier="busy")
        )
    )
    agent.start(tiered_source(WRITES))
    agent.run(HOUR)

    hour = agent.run(HOUR)

    assert len(points(hour, WRITES, f"{vm.id}-vda")) == 1
    assert len(points(hour, WRITES, f"{vm.id}-vdb")) == HOUR


def test_a_detached_disk_stops_costing_calls(agent):
    vm = agent.hypervisor.boot(disks=["vda", "vdb"])
    agent.obey(make_plan(assign_stock(f"{vm.id}-vda", WRITES)))
    agent.start(tiered_source(WRITES))
    agent.run(HOUR)
    vm.disks.remove("vdb")
    agent.run(3)
    agent.hypervisor.calls.clear()

    agent.run(HOUR)

    assert sum(agent.hypervisor.calls.values()) == 1


@pytest.mark.parametrize("keep_alive", [None, 3600])
def test_a_delta_keeps_its_sum_though_a_sibling_resets_it_at_every_tick(agent, keep_alive):
    vm = agent.hypervisor.boot()
    delta = "network.incoming.bytes.delta"
    agent.obey(make_plan(assign_stock(vm.nic_id, delta, keep_alive=keep_alive)))
    agent.start(tiered_source(delta, "network.incoming.bytes"))

    agent.run(3 * HOUR)
    agent.stop()

    assert len(points(agent.sent, delta)) < 8
    assert sum(value for _, value in points(agent.sent, delta)) == 20 * (3 * 3600 - 150)


def test_a_delta_is_not_tiered_while_a_stock_source_makes_its_call(agent):
    vm = agent.hypervisor.boot()
    delta = "network.incoming.bytes.delta"
    agent.obey(make_plan(assign_stock(vm.nic_id, delta)))
    stock = {"name": "stock", "interval": 300, "meters": ["network.outgoing.bytes"]}
    agent.start(tiered_source(delta), stock)

    assert [value for _, value in points(agent.run(4), delta)] == [0, 6000, 6000, 6000]


@needs_pollster("power.state")
def test_a_change_of_power_state_is_sent_at_the_next_tick(agent, vm):
    agent.run(2)
    assert not agent.hypervisor.calls

    vm.state = "paused"

    assert [value for _, value in points(agent.run(), "power.state")] == [3]


def test_a_new_instance_is_polled_at_once(agent, vm):
    new = agent.hypervisor.boot()

    assert len(points(agent.run(3), "cpu", new.id)) == 3


def test_a_stopped_instance_has_points_until_it_stopped_and_none_until_it_starts(agent, vm):
    ran = len(points(agent.published(), "memory.usage")) + 4
    agent.run(4)
    vm.state = "shutdown"
    agent.run(5)
    vm.state = "running"
    vm.counters.clear()
    agent.run()

    times = [time for time, _ in points(agent.published(), "memory.usage")]

    assert times == [*range(0, ran * 300, 300), (ran + 5) * 300]
    assert points(agent.published(), "cpu")[-2][0] == (ran - 5) * 300


def test_nothing_is_restored_across_a_resize_even_if_the_counter_has_overtaken(agent, vm):
    before = points(agent.published(), "cpu")
    agent.run(4)
    vm.flavor, vm.memory = "large", 4096
    agent.run()

    assert points(agent.published(), "cpu")[:-1] == before
    assert [value for _, value in points(agent.published(), "memory.usage")[-3:]] == [
        512,
        512,
        4096,
    ]


def test_no_late_sample_brings_back_the_old_flavor(agent, vm):
    agent.run(4)
    vm.flavor = "large"

    flavors = {sample.resource_metadata.get("instance_type") for sample in agent.run()}

    assert flavors == {"large", None}


@needs_pollster("power.state")
def test_an_instance_that_leaves_has_its_gauges_until_then(agent, vm):
    ran = len(points(agent.published(), "power.state")) + 4
    agent.run(4)
    del agent.hypervisor.instances[vm.id]
    agent.run(2 * HOUR)

    assert points(agent.published(), "power.state") == [(300 * tick, 1) for tick in range(ran)]


def test_a_migrated_instance_keeps_its_phase_on_another_agent(agent, vm):
    floor_poll = points(agent.sent, "cpu")[-1][0]
    agent.run(5)
    agent.start(tiered_source("cpu"))
    agent.run()

    assert [time for time, _ in points(agent.run(HOUR), "cpu")] == [floor_poll + 3600]
