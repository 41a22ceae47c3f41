"""With no plan, an enabled polling.yaml gives just the samples of the file that it was."""

import json
import tempfile
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml
from ceilometer.polling import manager
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from analytics.rollout._editing.polling import enable_polling
from tests.support.node.agent import Agent, points, tiered_source
from tests.support.plans import assign_stock, make_plan
from tests.support.waiting import wait_until

HAS_THREADS = any(opt.name == "threads_to_process_pollsters" for opt in manager.POLLING_OPTS)
# No deltas: when two intervals make their call at once, stock's own values are a race.
INCLUDED = ("cpu", "memory.usage", "memory.r*", "disk.device.read.*", "network.*.bytes", "vcpus")
EXCLUDED = ("!cpu", "!memory*", "!disk.device.write.*")
ALWAYS_EXCLUDED = ["!*.delta", "!disk.device.[acu]*", "!perf.*"]

sources = st.fixed_dictionaries(
    {
        "interval": st.sampled_from([60, 120, 180, 300]),
        "meters": st.lists(st.sampled_from(INCLUDED), min_size=1, max_size=3)
        | st.lists(st.sampled_from(EXCLUDED), max_size=2).map(lambda each: each + ALWAYS_EXCLUDED),
    },
    optional={"discovery": st.sampled_from([["local_instances"], ["unknown"]])},
)
options = st.fixed_dictionaries(
    {
        "polling": st.fixed_dictionaries(
            {},
            optional={
                "batch_size": st.sampled_from([0, 1, 7]),
                "threads_to_process_pollsters": st.sampled_from([0, 1, 3]),
            },
        ),
        "publisher": st.fixed_dictionaries({}, optional={"telemetry_secret": st.just("")}),
        "tiered": st.fixed_dictionaries(
            {}, optional=dict.fromkeys(("shadow", "watch", "heartbeat"), st.booleans())
        ),
    }
)
EVENTS = {
    "boot": lambda host: host.boot(),
    "delete": lambda host: host.instances.pop(next(iter(host.instances), None), None),
    "stop": lambda host: _change(host, state="shutdown"),
    "start": lambda host: _change(host, state="running"),
    "resize": lambda host: _change(host, flavor="large"),
    "attach": lambda host: _change(host, disks=["vda", "vdc"]),
    "grow": lambda host: _change(host, memory=900),
    "discovery fails": lambda host: host.failing.add("discover"),
    "a call fails": lambda host: host.failing.add("inspect_instance"),
    "mend": lambda host: host.failing.clear(),
}


def _change(host, **values):
    for instance in list(host.instances.values())[:1]:
        vars(instance).update(values)


def samples_under(listed, conf, events, namespaces):
    """What reaches a publisher, minute by minute, and when the agent stops."""
    with tempfile.TemporaryDirectory() as folder, Agent(Path(folder)) as agent:
        agent.hypervisor.boot(disks=["vda", "vdb"])
        agent.hypervisor.boot()
        agent.allow_looks()
        agent.start(*listed, namespaces=namespaces, options=conf, step=60)
        for event in events:
            agent.run()
            EVENTS[event](agent.hypervisor)
        agent.run()
        agent.stop()
        kept = ({**each.as_dict(), "id": None, "monotonic_time": None} for each in agent.sent)
        return Counter(json.dumps(each, sort_keys=True) for each in kept)


# Each example starts two agents, which is too slow for shrinking.
@settings(max_examples=16, phases=(Phase.explicit, Phase.generate))
@given(
    st.lists(sources, min_size=1, max_size=3),
    options,
    st.lists(st.sampled_from(sorted(EVENTS)), min_size=6, max_size=12),
    st.sampled_from([None, 60]),
    st.sampled_from([["compute"], ["compute", "ipmi"]]),
)
@example(
    [{"interval": 60, "meters": ["cpu"]}, {"interval": 120, "meters": ["cpu", "memory.usage"]}],
    {},
    ["grow"] * 4,
    None,
    ["compute"],
)
def test_with_no_plan_the_samples_are_stocks(listed, groups, events, tick, namespaces):
    stock = [{"name": f"source-{number}", **each} for number, each in enumerate(listed)]
    text = enable_polling(
        Path("polling.yaml"), yaml.safe_dump({"sources": json.loads(json.dumps(stock))}), tick
    )
    conf = "".join(
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in values.items())
        for group, values in groups.items()
    )

    tiered = samples_under(yaml.safe_load(text)["sources"], conf, events, namespaces)

    expected = samples_under(stock, conf, events, namespaces)
    assert not tiered - expected
    assert not expected - tiered


def test_installing_breaks_no_stock_file_whose_globs_match_the_plugin(agent):
    agent.hypervisor.boot()
    source = {"interval": 60, "meters": ALWAYS_EXCLUDED}
    agent.start(source | {"name": "a"}, source | {"name": "b", "discovery": ["local_instances"]})

    assert len(points(agent.run(), "cpu")) == 1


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
    agent.start(two_intervals("cpu", "memory.usage", tick=1))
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
    agent.start(source, options="[polling]\nthreads_to_process_pollsters = 2")
    met = threading.Barrier(2, timeout=10 if HAS_THREADS else 0.1)
    for each in agent.manager.extensions:
        if each.name in source["tiered"][0]["meters"]:
            monkeypatch.setattr(each.obj, "get_samples", lambda **_: [][: met.wait()])

    agent.run()
    agent.stop()

    assert met.broken != HAS_THREADS


def test_under_a_plan_a_meter_of_two_intervals_is_sent_once(agent):
    vm = agent.hypervisor.boot()
    agent.obey(make_plan(assign_stock(vm.id, "memory.usage")))
    agent.start(two_intervals("memory.usage", "memory.usage", tick=300))

    assert len(agent.run(13)) == 2


def test_each_interval_is_watched_restored_and_reported(agent):
    vm = agent.hypervisor.boot()
    agent.allow_looks()
    agent.obey(make_plan(assign_stock(vm.id, "cpu", "memory.usage")))
    agent.start(two_intervals("cpu", "memory.usage", tick=300))
    sent = agent.run(24) + agent.stop()

    assert len(sent) < 14
    assert len(points(agent.published(), "cpu")) == 24
    assert len(points(agent.published(), "memory.usage")) in (12, 13)
    assert agent.report()["tiered"]["messages"] == len(sent)
    assert agent.report()["stock"]["messages"] in (36, 37)
