"""The tiered pollster's ticks, threads and faults."""

import threading
from types import SimpleNamespace

import pytest
from ceilometer import cache_utils
from ceilometer.polling import manager

from ceilometer_tiered.agent import outbox
from ceilometer_tiered.agent.report import Reporter
from tests.support.node.agent import points, stock_source, tiered_source
from tests.support.waiting import wait_until

HAS_THREADS = any(opt.name == "threads_to_process_pollsters" for opt in manager.POLLING_OPTS)
NO_WATCH = "watch = false\n"


def times(samples, meter="cpu"):
    return [seconds for seconds, _ in points(samples, meter)]


def test_each_source_is_polled_at_the_start_and_then_at_its_own_interval(agent):
    agent.hypervisor.boot()
    source = tiered_source("cpu", tick=60, interval=300)
    source["tiered"].append({"meters": ["memory.usage"], "interval": 120})
    agent.start(source)

    samples = agent.run(11)

    assert times(samples) == [0, 300, 600]
    assert times(samples, "memory.usage") == [0, 120, 240, 360, 480, 600]
    assert agent.report()["batches"]["sent"] == len(agent.queues.carried) == 7


def test_after_a_stall_an_overdue_interval_is_polled_at_once(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", tick=60, interval=300))
    agent.run()

    agent.wait(600)

    assert times(agent.run()) == [660]


def test_installing_changes_nothing_for_a_wildcard_source(agent):
    agent.hypervisor.boot()
    source = {"interval": 60, "meters": ["!disk.*"]}
    agent.start(source | {"name": "a"}, source | {"name": "b", "discovery": ["local_instances"]})

    assert times(agent.run()) == [0]
    assert {topic for topic, _ in agent.queues.carried} == {"notifications"}


def test_a_wildcard_source_with_another_interval_does_not_run_the_wrapper_twice(agent):
    agent.hypervisor.boot()
    others = stock_source("!cpu", "!disk.*", "!network.*", interval=120)
    agent.start(tiered_source("cpu", tick=60, interval=180), others)

    assert times(agent.run(7)) == [0, 180, 360]


def test_an_agent_with_two_namespaces_polls_once(agent):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), namespaces=["compute", "ipmi"])

    assert times(agent.run(2)) == [0, 300]


def test_a_malformed_source_takes_every_meter_that_no_other_has(agent, caplog):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu") | {"tiered": "cpu"}, stock_source("memory.usage"))

    samples = agent.run()

    assert times(samples) == times(samples, "memory.usage") == [0]
    assert "polling.yaml, source tiered" in caplog.text


def test_a_meter_that_is_also_in_a_stock_source_is_warned_of(agent, caplog):
    agent.start(tiered_source("cpu"), stock_source("cpu"))
    agent.run()

    assert "cpu is polled twice" in caplog.text


@pytest.mark.parametrize("options", ["shadow = perhaps\n", "report_folder = /proc/none\n"])
def test_a_bad_option_costs_no_sample_and_is_logged_once(agent, caplog, options):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), options=options)

    assert times(agent.run(3)) == [0, 300, 600]
    assert len([r for r in caplog.records if r.name.startswith("ceilometer_tiered")]) == 1


def test_a_broken_plan_costs_no_sample_and_is_warned_of_once(agent, caplog):
    agent.hypervisor.boot()
    agent.plan_file.write_text("{")
    agent.start(tiered_source("cpu"))

    assert times(agent.run(3)) == [0, 300, 600]
    assert caplog.text.count("No usable plan") == 1


def test_a_fault_in_reporting_costs_no_sample(agent, monkeypatch):
    agent.expects_failure = True
    agent.hypervisor.boot()
    monkeypatch.setattr(Reporter, "keep", lambda *_: 1 / 0)
    agent.start(tiered_source("cpu"))

    assert times(agent.run(2)) == [0, 300]


@pytest.mark.parametrize("options", ["", NO_WATCH])
def test_names_from_keystone_are_stocks(agent, monkeypatch, options):
    names = {"projects": "physics", "users": "operator"}
    cache = SimpleNamespace(resolve_uuid_from_cache=lambda kind, _: names[kind])
    monkeypatch.setattr(cache_utils, "get_client", lambda _: cache)
    agent.hypervisor.boot()
    discovery = "[polling]\ntenant_name_discovery = true"
    agent.start(tiered_source("cpu"), options=options + discovery)
    agent.run(3)

    names["projects"] = "chemistry"
    agent.run()

    assert [each.project_name for each in agent.sent] == [*["physics"] * 3, "chemistry"]
    assert {each.user_name for each in agent.sent} == {"operator"}


@pytest.mark.parametrize("options", ["", NO_WATCH])
def test_wrapped_meters_keep_their_heartbeats(agent, monkeypatch, options):
    if not hasattr(manager.AgentManager, "heartbeat"):
        pytest.skip("Heartbeats came in Ceilometer 24")
    beats = []
    monkeypatch.setattr(manager.AgentManager, "heartbeat", lambda _, *beat: beats.append(beat))
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu"), options=options)
    agent.run()

    assert ("cpu", "2024-01-01T12:00:07") in beats


def two_intervals(fast, slow, tick):
    source = tiered_source(fast, tick=tick)
    source["tiered"].append({"meters": [slow], "interval": 2 * tick})
    return source


def hold(agent, meter, monkeypatch):
    """Make a pollster hang until the returned event is set."""
    [pollster] = [each.obj for each in agent.manager.extensions if each.name == meter]
    get_samples, release = pollster.get_samples, threading.Event()
    monkeypatch.setattr(
        pollster, "get_samples", lambda **given: release.wait(60) and get_samples(**given)
    )
    agent.callback(release.set)
    return release


@pytest.mark.parametrize(
    ("hung", "other", "every"), [("memory.usage", "cpu", 1), ("cpu", "memory.usage", 2)]
)
def test_a_hung_pollster_holds_up_no_other_interval(agent, monkeypatch, hung, other, every):
    agent.hypervisor.boot()
    agent.start(two_intervals("cpu", "memory.usage", tick=1), options=NO_WATCH)
    monkeypatch.setattr(outbox, "_PATIENCE", 0.05)
    release = hold(agent, hung, monkeypatch)

    for done in range(1, 3):
        agent.run(every)
        wait_until(lambda done=done: len(points(agent.collect(), other)) >= done, "a sample")

    assert not points(agent.collect(), hung)
    release.set()
    wait_until(lambda: points(agent.collect(), hung), "the late sample")


def test_pollsters_of_one_interval_run_at_once_only_if_stocks_would(agent, monkeypatch):
    agent.hypervisor.boot()
    source = tiered_source("cpu", "network.incoming.bytes.rate", tick=1)
    agent.start(source, options=NO_WATCH + "[polling]\nthreads_to_process_pollsters = 2")
    agent.expects_failure = not HAS_THREADS
    met = threading.Barrier(2, timeout=10 if HAS_THREADS else 0.1)
    for each in agent.manager.extensions:
        if each.name in source["tiered"][0]["meters"]:
            monkeypatch.setattr(each.obj, "get_samples", lambda **_: [][: met.wait()])

    agent.run()
    agent.stop()

    assert met.broken != HAS_THREADS


def test_a_poll_that_has_begun_is_sent_when_the_agent_stops(agent, monkeypatch):
    agent.hypervisor.boot()
    agent.start(tiered_source("cpu", tick=1), options=NO_WATCH)
    release = hold(agent, "cpu", monkeypatch)
    assert agent.run() == []

    release.set()

    assert times(agent.stop()) == [0]
