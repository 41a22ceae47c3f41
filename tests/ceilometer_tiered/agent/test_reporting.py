"""Shadow mode and the report."""

import pytest

from tests.support.node.agent import points, tiered_source
from tests.support.plans import assign_stock, make_plan

HOUR = 12  # ticks


def start(agent, options="", tick=300):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(vm.id, "cpu", "memory.usage")))
    agent.start(tiered_source("cpu", "memory.usage", tick=tick, interval=300), options=options)
    return vm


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
