"""Readings between default intervals, skipped polls and aggregated storage, through to the sink."""

import json

import pytest

from ceilometer_tiered.core.sampler import Sampler
from tests.support.node.agent import (
    Agent,
    as_compared,
    has_pollster,
    points,
    prom_exporter,
    tiered_source,
)
from tests.support.node.plans import plan_of

METERS = ("cpu", "vcpus", "memory.usage", "disk.device.read.bytes", "network.incoming.bytes*")
FAST = "tiered://?fast=true&to=test://"
SKIP = "skip_polls = true\n"


def obey(agent, *series, **more):
    agent.plan_file.write_text(json.dumps(plan_of(series, **more)))


def start(agent, *meters, tick=60, **options):
    agent.start(tiered_source(*meters or METERS, tick=tick, interval=300), **options)


def times(samples, meter, resource=None):
    return [at for at, _ in points(samples, meter, resource)]


@pytest.mark.parametrize("tick", [60, 5])
def test_a_busy_series_is_read_at_every_tick_with_all_of_its_group_and_no_other(agent, tick):
    busy, quiet = agent.hypervisor.boot(), agent.hypervisor.boot()
    obey(agent, (busy.id, "cpu", "busy"), (quiet.id, "cpu", "quiet"), tick=tick)
    start(agent, tick=tick, publisher=FAST)
    every = list(range(0, 600, tick))

    samples = agent.run(len(every))

    assert points(samples, "cpu", busy.id) == [(at, 1000 * at) for at in every]
    assert times(samples, "vcpus", busy.id) == (every if has_pollster("vcpus") else [])
    assert times(samples, "cpu", quiet.id) == times(samples, "memory.usage", busy.id) == [0, 300]
    assert agent.hypervisor.calls["BLOCK", busy.id] == 2
    assert agent.report()["fast"]["state"] == "on"
    assert len(agent.queues.carried) == len(every)


def stocks_part(folder, has_plan):
    """What an ordinary sink gets, beside one that holds fast readings."""
    with Agent(folder) as agent:
        vm = agent.hypervisor.boot(network_disks=True)
        disk, nic = (
            (f"{vm.id}-vda", "disk.device.read.bytes"),
            (vm.nic_id, "network.incoming.bytes"),
        )
        if has_plan:
            obey(agent, (vm.id, "cpu", "busy"), (*disk, "busy"), (*nic, "busy"))
        start(agent, *METERS, "disk.device.capacity", publisher=None)
        sinks = [{"name": "sink", "publishers": ["test://stock", FAST]}]
        sources = [{"name": "all", "meters": ["*"], "sinks": ["sink"]}]
        agent.start_notification(pipeline={"sources": sources, "sinks": sinks})
        for change in ({}, {"state": "shutdown"}, {"state": "running"}, {"disks": []}, {}):
            agent.run(3)
            vars(vm).update(change)
            agent.run(3)
        return as_compared(agent.sent), agent.report()["fast"]["readings"]


def test_fast_readings_change_nothing_that_stock_would_have_sent(tmp_path):
    stock, none = stocks_part(tmp_path, has_plan=False)
    ours, fast = stocks_part(tmp_path, has_plan=True)

    assert ours == stock
    assert none == 0 < fast
    assert any("bytes.delta" in each for each in stock)


def test_with_no_sink_for_them_none_are_taken_and_the_report_says_why(agent):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "cpu", "busy"))
    start(agent)

    agent.run(10)

    assert agent.hypervisor.calls["bulk"] == 2
    assert agent.report()["fast"]["reason"].startswith("no sink can hold them")
    agent.start_notification(FAST)
    assert times(agent.run(3), "cpu") == [600, 660, 720]


@pytest.mark.parametrize("options", ["", "watch = false\n"])
def test_a_critical_series_is_read_at_every_tick(agent, options):
    vm, other = agent.hypervisor.boot(), agent.hypervisor.boot()
    critical = {"sampling": "conservative", "flags": ["critical"]}
    obey(agent, (vm.id, "cpu", None, critical))
    start(agent, "cpu", publisher=FAST, options=options)

    samples = agent.run(6)

    assert times(samples, "cpu", vm.id) == [0, 60, 120, 180, 240, 300]
    assert times(samples, "cpu", other.id) == [0, 300]


def test_a_suspended_node_obeys_no_plan(agent):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "cpu", "busy"))
    start(agent, "cpu", publisher=FAST, options=f"state_folder = {agent.folder}")
    agent.run(2)

    (agent.folder / "suspended").touch()

    assert times(agent.run(5), "cpu") == [300]


@pytest.mark.parametrize("method", ["obey", "due", "observe", "track"])
def test_a_fault_in_the_sampler_costs_no_reading(agent, monkeypatch, caplog, method):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "cpu", "busy"))
    start(agent, "cpu", publisher=FAST, options=SKIP)
    monkeypatch.setattr(Sampler, method, lambda *_: 1 / 0)

    assert points(agent.run(11), "cpu") == [(0, 0), (300, 300_000), (600, 600_000)]
    assert caplog.text.count("Doing without the plan") == 1


@pytest.mark.skipif(not prom_exporter, reason="The exporter came in Ceilometer 24")
def test_the_exporter_has_them_under_their_own_names_with_their_times(agent):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "cpu", "busy"))
    start(agent, "cpu", options="[polling]\nenable_prometheus_exporter = true")

    def scraped():
        metrics = prom_exporter.CEILOMETER_REGISTRY.collect()
        return {each.name: each for metric in metrics for each in metric.samples}

    assert times(agent.run(3), "cpu") == [0]
    stock, fast = scraped()["ceilometer_cpu"], scraped()["ceilometer_fast_cpu"]
    assert (stock.value, stock.timestamp) == (0, None)
    assert (fast.value, fast.timestamp) == (120_000, agent.now.timestamp() - 60)
    assert fast.labels == stock.labels
    del agent.hypervisor.instances[vm.id]
    agent.run(8)
    assert "ceilometer_fast_cpu" not in scraped()


def test_nothing_is_skipped_unless_the_admin_asks(agent):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "memory.usage", "quiet"))
    start(agent, "memory.usage", tick=300)

    agent.run(12)

    assert agent.hypervisor.calls["BALLOON", vm.id] == 12


@pytest.mark.parametrize(("options", "call"), [("", "BALLOON"), ("watch = false\n", "memoryStats")])
def test_a_skipped_gauge_repeats_its_last_value_on_time(agent, options, call):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "memory.usage", "quiet"), tick=300)
    start(agent, "memory.usage", tick=300, options=SKIP + options)

    samples = agent.run(25)

    assert points(samples, "memory.usage") == [(at, 512) for at in range(0, 7500, 300)]
    assert agent.hypervisor.calls[call, vm.id] < 25 / 4
    assert agent.report()["stock"]["polls"] == 25
    assert agent.report()["tiered"]["polls"] == agent.hypervisor.calls[call, vm.id]


@pytest.mark.parametrize("options", ["", "watch = false\n"])
@pytest.mark.parametrize("change", [{"state": "shutdown"}, {"flavor": "large", "memory": 9}, None])
def test_nothing_is_repeated_of_an_instance_that_has_changed(agent, options, change):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "memory.usage", "quiet"), tick=300, floor=86_400)
    start(agent, "memory.usage", tick=300, options=SKIP + options)
    agent.run(4)

    vars(vm).update(change or {})
    if change is None:
        agent.hypervisor.instances.clear()

    assert [each.volume for each in agent.run(3)] == ([9] * 3 if vm.memory == 9 else [])


@pytest.mark.parametrize(
    ("publisher", "flags", "is_skipped"),
    [
        ("test://", [], False),
        ("tiered://?sparse=memory.*&to=test://", [], False),
        ("tiered://?sparse=cpu&to=test://", ["charged"], False),
        ("tiered://?sparse=cpu&to=test://", [], True),
    ],
)
def test_a_counter_is_skipped_only_where_its_sinks_can_take_that(
    agent, publisher, flags, is_skipped
):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "cpu", "quiet", {"flags": flags}), tick=300)
    start(agent, "cpu", tick=300, options=SKIP, publisher=publisher)

    found = points(agent.run(25), "cpu")

    assert all(value == 1000 * at for at, value in found)
    assert len(found) <= 4 if is_skipped else len(found) == 25


def test_shadow_mode_sends_everything_and_says_what_skipping_would_lose(agent):
    vm = agent.hypervisor.boot()
    obey(agent, (vm.id, "memory.usage", "quiet"), tick=300, tolerance=10)
    start(agent, "memory.usage", tick=300, options=f"{SKIP}shadow = true")
    agent.run(30)

    vm.memory = 900

    assert [each.volume for each in agent.run(14)] == [900] * 14
    found = agent.report()["in_shadow"]
    assert found["reads"] < found["samples"]
    assert found["wrong"] > 0
