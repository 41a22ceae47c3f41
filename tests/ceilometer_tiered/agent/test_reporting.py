"""Shadow mode, the report, and the agent's Prometheus exporter."""

import pytest
from ceilometer.polling import prom_exporter

from tests.support.node.agent import points, tiered_source
from tests.support.plans import assign_stock, make_plan

HOUR = 12  # ticks
EXPORTER = "[polling]\nenable_prometheus_exporter = true"


def start(agent, options="", tick=300):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(vm.id, "cpu", "memory.usage")))
    agent.start(tiered_source("cpu", "memory.usage", tick=tick, interval=300), options=options)
    return vm


def exposed(label="resource"):
    metrics = prom_exporter.CEILOMETER_REGISTRY.collect()
    return sorted(s.labels[label] for m in metrics for s in m.samples if m.name == "ceilometer_cpu")


def test_the_report_counts_what_was_really_done(agent):
    start(agent)
    agent.run(2 * HOUR + 1)

    report = agent.report()

    assert report["stock"] == {"polls": 50, "calls": 25, "messages": 50, "stored_points": 50}
    assert report["tiered"] == {
        "polls": 6,
        "calls": sum(agent.hypervisor.calls.values()),
        "messages": len(agent.sent),
        "stored_points": 50,
        "stored_points_without_restoring": len(agent.published("sparse=*")),
    }


@pytest.mark.parametrize("tick", [300, 60])
def test_shadow_mode_does_as_stock_and_reports_what_the_plan_would_save_and_miss(agent, tick):
    vm = start(agent, "shadow = true", tick)
    stock_tick = 300 // tick
    agent.run(2 * stock_tick)
    vm.memory += 100
    agent.run(stock_tick)
    vm.memory -= 100
    agent.run((2 * HOUR - 2) * stock_tick)

    report = agent.report()

    assert [time for time, _ in points(agent.sent, "cpu")] == list(range(0, 7500, 300))
    assert not any("tiered" in sample.resource_metadata for sample in agent.sent)
    assert sum(agent.hypervisor.calls.values()) == report["stock"]["calls"] == 25
    assert (report["tiered"]["polls"], report["tiered"]["calls"]) == (6, 3)
    assert (report["anomalies"], report["missed"]) == (2, 2)


def test_shadow_mode_foretells_what_the_real_mode_does(agent):
    def figures(options):
        agent.hypervisor.instances.clear()
        agent.hypervisor._booted = 0
        vm = start(agent, options)
        for tick in range(24 * HOUR):
            vm.memory = 512 + 100 * (tick % 2) * (100 < tick < 130)
            agent.run()
        return agent.report()["tiered"]

    real = figures("")

    assert figures("shadow = true") == real
    assert 60 < real["polls"] < 400


def test_a_report_that_cannot_be_written_is_warned_of_once(agent, caplog):
    start(agent, f"report_folder = {agent.folder}/absent")

    assert len(agent.run(3)) >= 2
    assert caplog.text.count("No report is kept") == 1


def test_skipped_instances_stay_exposed_and_deleted_ones_leave(agent):
    vm = start(agent, EXPORTER)
    agent.run()
    assert agent.run() == []
    assert exposed() == [vm.id]

    del agent.hypervisor.instances[vm.id]
    agent.run()

    assert exposed() == []


def test_a_stopped_instance_leaves_the_exporter_as_under_stock(agent):
    vm = start(agent, EXPORTER)
    agent.run()

    vm.state = "shutdown"
    agent.run()

    assert exposed() == []


@pytest.mark.parametrize(("field", "label"), [("flavor", "flavor_name"), ("project", "project")])
def test_a_relabelled_instance_is_exposed_once(agent, field, label):
    vm = start(agent, EXPORTER)
    agent.run()

    setattr(vm, field, "other")
    agent.run(HOUR)

    assert exposed(label) == ["other"]
