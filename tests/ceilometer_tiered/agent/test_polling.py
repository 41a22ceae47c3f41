import gc
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from ceilometer.polling.manager import AgentManager

from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.decisions import _rules as decisions
from ceilometer_tiered.core.policy import Profile, RuleSet, Selector
from ceilometer_tiered.core.sampling import Sampler
from ceilometer_tiered.files import load_mapping
from tests.support.node.agent import (
    START,
    has_pollster,
    points,
    seconds_of,
    stock_source,
    tiered_source,
)
from tests.support.plans import assign, assign_stock, make_plan

HOUR = 12  # ticks


def quiet_memory(agent, **options):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(vm.id, "memory.usage"), **options))
    return vm


def contents(samples):
    volatile = ("id", "monotonic_time")
    dicts = [{k: v for k, v in s.as_dict().items() if k not in volatile} for s in samples]
    return sorted(dicts, key=lambda each: (each["name"], each["resource_id"]))


def test_without_a_plan_the_samples_are_just_stocks(agent):
    meters = ("cpu", "memory.usage", "disk.device.read.bytes", "network.*.bytes", "disk.root.size")
    agent.hypervisor.boot(disks=["vda", "vdb"])
    agent.hypervisor.boot()
    agent.start(stock_source(*meters))
    stock = agent.run()
    agent.now = START
    agent.hypervisor.run_for(-300)
    agent.start(tiered_source(*meters))

    assert len(stock) == (13 if has_pollster("disk.root.size") else 11)
    assert contents(agent.run()) == contents(stock)


def test_installing_changes_nothing_for_a_wildcard_source(agent):
    agent.hypervisor.boot()
    agent.start(stock_source("*", "!disk.device.*", "!perf.*"))

    assert len(points(agent.run(3), "cpu")) == 3


def test_two_instances_follow_different_schedules(agent):
    quiet, nightly = agent.hypervisor.boot(), agent.hypervisor.boot()
    agent.obey(
        make_plan(assign_stock(quiet.id, "cpu") | assign_stock(nightly.id, "cpu", tier="nightly"))
    )
    agent.start(tiered_source("cpu"))
    agent.run()

    day = agent.run(24 * HOUR)

    assert len(points(day, "cpu", quiet.id)) == 24
    assert len(points(day, "cpu", nightly.id)) == 22 + 2 * HOUR
    assert agent.hypervisor.calls["inspect_instance", quiet.id] == 25


def test_a_series_in_no_plan_is_polled_at_its_default_interval(agent):
    quiet_memory(agent)
    new = agent.hypervisor.boot()
    agent.start(tiered_source("memory.usage", tick=60, interval=300))

    assert [time for time, _ in points(agent.run(11), "memory.usage", new.id)] == [0, 300, 600]


def test_each_wrapped_source_keeps_its_own_default_interval(agent):
    agent.hypervisor.boot()
    source = tiered_source("cpu", tick=300)
    source["tiered"].append({"meters": ["disk.device.read.*"], "interval": "900"})
    agent.start(source)

    samples = agent.run(6)

    assert len(points(samples, "cpu")) == 6
    assert [time for time, _ in points(samples, "disk.device.read.bytes")] == [0, 900]


def test_a_new_plan_is_picked_up_without_a_restart(agent):
    vm = agent.hypervisor.boot()
    agent.start(tiered_source("memory.usage"))
    assert len(agent.run(HOUR)) == HOUR

    agent.obey(make_plan(assign_stock(vm.id, "memory.usage")))
    agent.run()
    assert len(agent.run(HOUR)) == 1

    agent.obey(make_plan(assign_stock(vm.id, "memory.usage", tier="busy")))
    assert len(agent.run(HOUR)) == HOUR


@pytest.mark.parametrize(
    ("damage", "warning"),
    [
        (Path.unlink, "cannot be read"),
        (lambda path: path.write_text(path.read_text()[:200]), "not valid JSON"),
        (lambda path: path.write_bytes(b""), "not valid JSON"),
        (lambda path: path.write_bytes(b"\x00\xff\x00\x00\x81"), "not text"),
        (lambda path: path.write_text('{"format": 99}'), "format 99 is newer"),
        (lambda path: path.write_text("[]"), "cannot be a list"),
    ],
)
def test_a_lost_or_broken_plan_means_full_sampling_and_one_warning(agent, caplog, damage, warning):
    quiet_memory(agent)
    agent.start(tiered_source("memory.usage"))
    assert len(agent.run(HOUR + 1)) == 2

    damage(agent.plan_file)

    assert len(agent.run(HOUR)) == HOUR
    assert caplog.text.count(warning) == 1


def test_a_plan_is_dropped_at_the_moment_it_expires(agent, caplog):
    quiet_memory(agent, expires=int(START.timestamp()) + 3900)
    agent.start(tiered_source("memory.usage"))

    assert len(agent.run(HOUR + 1)) == 2
    assert len(agent.run(HOUR)) == HOUR
    assert caplog.text.count("expired") == 1


def test_a_fault_in_the_sampler_means_full_sampling(agent, monkeypatch):
    agent.expects_failure = True
    quiet_memory(agent)
    monkeypatch.setattr(decisions, "risk_after_poll", lambda *_: 1 / 0)
    agent.start(tiered_source("memory.usage"))
    agent.run(HOUR + 1)

    assert len(agent.run(HOUR)) == HOUR


def test_a_bad_option_means_full_sampling(agent, caplog):
    quiet_memory(agent)
    agent.start(tiered_source("memory.usage"), options="shadow = maybe")

    assert len(agent.run(HOUR)) == HOUR
    assert "an option in [tiered] is bad" in caplog.text


def test_a_fault_in_reporting_loses_no_sample(agent, monkeypatch):
    agent.hypervisor.boot()
    monkeypatch.setattr("ceilometer_tiered._agent.report.Reporter.report", lambda *_: 1 / 0)
    agent.start(tiered_source("memory.usage"))

    assert len(agent.run(2)) == 2


def test_a_malformed_source_takes_every_meter_that_no_other_has(agent, caplog):
    agent.hypervisor.boot()
    broken = tiered_source() | {"tiered": [{"metres": ["cpu"]}]}
    agent.start(broken, stock_source("memory.usage", "disk.*", "perf.*"))

    samples = agent.run(2)

    assert len(points(samples, "cpu")) == len(points(samples, "memory.usage")) == 2
    assert "unknown key 'metres'" in caplog.text


def test_a_meter_that_is_also_in_a_stock_source_is_warned_of(agent, caplog):
    agent.start(tiered_source("cpu", "memory.resident"), stock_source("cpu"))
    agent.run()

    assert "cpu is polled twice" in caplog.text
    assert "memory.resident is polled twice" not in caplog.text


def test_a_wildcard_source_with_another_interval_does_not_run_the_wrapper_twice(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", tick=60), stock_source("t*", interval=120))

    assert len(points(agent.run(4), "cpu")) == 4


def test_an_agent_with_two_namespaces_polls_once(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), namespaces=["compute", "central"])

    assert len(agent.run(2)) == 2


def test_a_series_of_another_type_than_was_learned_stays_at_full_sampling(agent):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan({SeriesKey(vm.id, "cpu"): assign()}))
    agent.start(tiered_source("cpu"))

    assert len(agent.run(HOUR)) == HOUR


def test_a_permanent_error_stops_one_meter_only(agent, caplog):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", "network.incoming.bytes.rate"))

    assert [sample.name for sample in agent.run(3)] == ["cpu"] * 3
    assert caplog.text.count("will not poll") == 1


def test_an_error_in_one_pollster_loses_no_other_sample(agent, monkeypatch):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", "memory.usage", "memory.resident"))
    [memory] = [each.obj for each in agent.manager.extensions if each.name == "memory.usage"]
    monkeypatch.setattr(memory, "get_samples", lambda **_: 1 / 0)

    assert sorted(sample.name for sample in agent.run()) == ["cpu", "memory.resident"]


def test_what_a_failed_send_lost_is_polled_again(agent, monkeypatch):
    agent.expects_failure = True
    vms = [agent.hypervisor.boot() for _ in range(3)]
    agent.obey(
        make_plan({k: v for vm in vms for k, v in assign_stock(vm.id, "memory.resident").items()})
    )
    agent.start(tiered_source("memory.resident"), options="[polling]\nbatch_size = 1")
    with monkeypatch.context() as patch:
        patch.setattr(agent.manager.notifier, "sample", lambda *_: 1 / 0)
        assert agent.run() == []

    assert {sample.resource_id for sample in agent.run()} == {vm.id for vm in vms}


def test_a_run_from_another_thread_does_not_disturb_one_in_progress(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", "memory.resident"))
    [wrapper] = [each.obj for each in agent.manager.extensions if each.name == "tiered.compute"]
    running = wrapper.get_samples(agent.manager, {}, [])
    next(running)
    agent.wait(300)

    with ThreadPoolExecutor() as another:
        assert another.submit(agent.run).result() == []
    assert len(list(running)) == 1
    assert len(agent.run()) == 2


def test_metadata_seen_only_by_the_agent_adds_protection(agent):
    gold = Profile(
        "gold", Selector(metadata={"user_metadata.level": ("gold",)}), {"critical": True}
    )
    vm = quiet_memory(agent, rule_set=RuleSet(load_mapping(), (gold,)))
    agent.start(tiered_source("memory.usage"))
    assert len(agent.run(HOUR + 1)) == 2

    vm.metadata["metering.level"] = "gold"
    agent.run(HOUR)

    assert len(agent.run(HOUR)) == HOUR


def test_a_profile_seen_only_by_the_agent_takes_no_protection_away(agent):
    vm = agent.hypervisor.boot()
    loose = Profile("loose", Selector(project=("*",)), {"independent": False})
    plan = make_plan(assign_stock(vm.id, "memory.resident", tier=None))
    agent.obey(replace(plan, rule_set=RuleSet(load_mapping(), (loose,))))
    agent.start(tiered_source("memory.resident"))

    assert len(agent.run(HOUR)) == HOUR


def test_deleted_instances_are_forgotten(agent):
    def samplers():
        gc.collect()
        return sum(isinstance(each, Sampler) for each in gc.get_objects())

    agent.start(tiered_source("cpu", "disk.device.read.bytes"))
    before = samplers()
    for _ in range(5):
        agent.hypervisor.boot()
    agent.run()
    assert samplers() == before + 10

    agent.hypervisor.instances.clear()
    agent.run()

    assert samplers() == before


@pytest.mark.skipif(not hasattr(AgentManager, "heartbeat"), reason="this release has none")
def test_wrapped_meters_keep_their_heartbeats(agent, monkeypatch):
    quiet_memory(agent)
    agent.start(tiered_source("memory.usage"))
    agent.run()
    minutes = []
    monkeypatch.setattr(agent.manager, "heartbeat", lambda name, _: minutes.append(name))

    agent.run(3)

    assert minutes.count("memory.usage") == 3


def test_late_ticks_keep_the_floor(agent):
    quiet_memory(agent)
    agent.start(tiered_source("memory.usage"))
    for _ in range(5 * HOUR):
        agent.run()
        agent.wait(140)

    times = [seconds_of(sample) for sample in agent.sent]

    assert len(times) >= 8
    assert max(b - a for a, b in itertools.pairwise(times)) <= 3600 + 440


@pytest.mark.parametrize("step", [-86_400, -400, 86_400])
def test_after_a_clock_step_polling_goes_on_at_once(agent, step):
    quiet_memory(agent)
    agent.start(tiered_source("memory.usage"))
    agent.run(3)

    agent.wait(step)

    assert 900 + step in map(seconds_of, agent.run())
    assert len(agent.run(2 * HOUR)) == 2


def test_the_plugins_import_no_numpy():
    code = (
        "import sys, ceilometer_tiered.pollster, ceilometer_tiered.publisher\n"
        "print(sorted({'numpy', 'analytics', 'pyarrow'} & set(sys.modules)))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert result.stdout == "[]\n"
