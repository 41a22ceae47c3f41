"""The agent and the publisher together, against what stock would have stored."""

import itertools
import random
from dataclasses import replace

import pytest

from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Relation, StorageMode, StorageRule
from tests.support.node.agent import points, tiered_source
from tests.support.plans import assign, assign_stock, make_plan

HOUR = 12  # ticks of 300 s
DELTA = "network.incoming.bytes.delta"


def start(agent, tick=300, **options):
    vm = agent.hypervisor.boot()
    series = assign_stock(vm.id, "cpu", "memory.usage", **options)
    agent.obey(make_plan(series | assign_stock(vm.nic_id, DELTA, **options)))
    agent.start(tiered_source("cpu", "memory.usage", DELTA, tick=tick, interval=300))
    return vm


def times(samples, meter):
    return [time for time, _ in points(samples, meter)]


def run_to_floor(agent):
    agent.run(HOUR)
    while not agent.run():
        pass
    return times(agent.sent, "cpu")[-1]


@pytest.mark.parametrize("keep_alive", [None, 3600, 6 * 3600])
def test_steady_series_are_restored_exactly_up_to_shutdown(agent, keep_alive):
    start(agent, keep_alive=keep_alive)
    agent.run(40)
    agent.stop()

    published = agent.published()

    assert len(points(agent.sent, "cpu")) <= 6
    assert points(published, "cpu") == [(300 * n, 300_000 * n) for n in range(40)]
    assert points(published, "memory.usage") == [(300 * n, 512) for n in range(40)]
    assert [value for _, value in points(published, DELTA)] == [0, *[6000] * 38, 9000]


def test_delivery_in_reverse_gives_the_same_points(agent):
    start(agent)
    agent.run(3 * HOUR)

    backwards = agent.published(samples=agent.sent[::-1])

    assert points(backwards, "cpu") == points(agent.published(), "cpu")
    assert len(points(backwards, "cpu")) > 2 * HOUR


def test_a_step_stored_on_change_stays_a_step(agent):
    vm = start(agent, tier=None, keep_alive=3600)
    agent.run(6)
    vm.rates["cpu"], vm.memory = 5000, 900
    agent.run(2)

    cpu = [value for _, value in points(agent.published(), "cpu")]

    assert len(points(agent.sent, "cpu")) == 3
    assert [b - a for a, b in itertools.pairwise(cpu)] == [300_000] * 6 + [1_500_000]
    assert [value for _, value in points(agent.published(), "memory.usage")] == [512] * 6 + [900]


def test_nothing_is_restored_across_a_reset(agent):
    vm = start(agent)
    last = run_to_floor(agent)
    agent.run(10)
    vm.counters["cpu"] = 0
    agent.run(2)

    assert times(agent.published(), "cpu")[-2:] == [last, last + 3600]


@pytest.mark.parametrize("outage", ["stall", "discover"])
def test_ticks_that_the_agent_lost_are_not_filled(agent, outage):
    start(agent)
    last = run_to_floor(agent)
    agent.run(2)
    if outage == "stall":
        agent.wait(3 * 300)
    else:
        agent.hypervisor.failing.add(outage)
        agent.run(3)
        agent.hypervisor.failing.clear()
    agent.run(7)

    restored = [(time - last) / 300 for time in times(agent.published(), "cpu") if time > last]

    assert restored == [1, 2, 6, 7, 8, 9, 10, 11, 12]


def test_a_failed_poll_is_retried_and_its_tick_is_not_filled(agent):
    start(agent)
    last = run_to_floor(agent)
    agent.run(11)
    agent.hypervisor.failing.add("inspect_instance")
    agent.run()
    agent.hypervisor.failing.clear()
    agent.run()

    restored = [(time - last) / 300 for time in times(agent.published(), "cpu") if time > last]

    assert restored == [*range(1, 12), 13]


def test_held_values_are_sent_at_shutdown_even_if_libvirt_is_down(agent):
    start(agent, tier=None, keep_alive=3600)
    agent.run(8)
    agent.hypervisor.failing.add("discover")

    agent.stop()

    assert points(agent.published(), "cpu") == [(300 * n, 300_000 * n) for n in range(8)]


@pytest.mark.parametrize("seed", range(4))
def test_bursts_at_a_shorter_tick_leave_the_grid_and_the_totals_as_stocks(agent, seed):
    chance = random.Random(seed)
    vm = start(agent, tick=60, keep_alive=chance.choice([None, 3600]))
    for _ in range(300):
        if chance.random() < 0.04:
            vm.rates = {"cpu": chance.randrange(9000), "network": chance.randrange(900)}
            vm.memory = chance.randrange(2000)
        agent.run()
    agent.stop()

    published, fast = agent.published(), agent.published("fast=true")

    grid = list(range(0, 300 * 60, 300))
    assert times(published, "cpu") == times(published, "memory.usage") == grid
    # What a delta has gathered since the last grid point can only go out at shutdown.
    assert times(published, DELTA) in (grid, [*grid, 300 * 60 - 30])
    assert sum(value for _, value in points(published, DELTA)) == vm.network_last_read
    assert set(times(fast, "cpu")) > set(times(published, "cpu"))
    assert all(time % 300 == 0 for time in times(agent.published("sparse=*"), "cpu"))


def test_a_change_between_grid_points_reaches_a_sparse_sink_at_the_next_one(agent):
    vm = start(agent, tick=60, tier="busy", keep_alive=3600)
    agent.run(7)
    vm.memory = 900
    agent.run(4)

    assert points(agent.published("sparse=*"), "memory.usage")[-1] == (600, 900)


def test_restoring_is_turned_off_meter_by_meter(agent):
    start(agent)
    agent.run(3 * HOUR)

    published = agent.published("sparse=memory.*")

    assert points(published, "memory.usage") == points(agent.sent, "memory.usage")
    assert len(points(published, "cpu")) > 2 * HOUR


def test_a_follower_is_sent_only_where_it_departs_and_is_still_restored_exactly(agent):
    vm = agent.hypervisor.boot()
    rule = StorageRule(StorageMode.FOLLOW, 10, 3600, Relation("memory.usage", 1, 0))
    follower = {SeriesKey(vm.id, "memory.resident"): replace(assign(None), storage=rule)}
    agent.obey(make_plan(follower | assign_stock(vm.id, "memory.usage", tier=None)))
    agent.start(tiered_source("memory.resident", "memory.usage"))
    values = [100 * (tick % 7) for tick in range(2 * HOUR + 1)]
    for vm.memory in values:
        agent.run()

    assert times(agent.sent, "memory.resident") == [0, 3600, 7200]
    assert [value for _, value in points(agent.published(), "memory.resident")] == values

    rule = replace(rule, relation=Relation("memory.usage", 2, 0))
    agent.obey(make_plan({key: replace(each, storage=rule) for key, each in follower.items()}))
    assert len(points(agent.run(3), "memory.resident")) == 3
