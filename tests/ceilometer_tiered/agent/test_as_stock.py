"""An enabled polling.yaml gives every sink just the samples of the file that it was."""

import json
import tempfile
from pathlib import Path

import yaml
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from ceilometer_tiered.node.polling_file import enable_polling
from tests.support.node.agent import Agent, as_compared

INCLUDED = (
    "cpu",
    "memory*",
    "disk.*",
    "disk.device.read.*",
    "network.*.bytes",
    "network.*",
    "*.state",
)
EXCLUDED = ("!cpu", "!memory*", "!disk.device.write.*", "!perf.*")

sources = st.fixed_dictionaries(
    {
        "interval": st.sampled_from([60, 120, 180, 300]),
        "meters": st.lists(st.sampled_from(INCLUDED), min_size=1, max_size=3)
        | st.lists(st.sampled_from(EXCLUDED), min_size=1, max_size=2),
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
        "compute": st.fixed_dictionaries(
            {}, optional={"report_stopped_instance_metrics": st.just(True)}
        ),
        "publisher": st.fixed_dictionaries({}, optional={"telemetry_secret": st.just("")}),
        "tiered": st.fixed_dictionaries(
            {}, optional={"shadow": st.booleans(), "watch": st.sampled_from([True, True, False])}
        ),
    }
)


def _change(**values):
    def change(agent):
        for instance in list(agent.hypervisor.instances.values())[:1]:
            vars(instance).update(values)

    return change


def _step_the_clock(agent):
    agent.now = agent.now.replace(hour=agent.now.hour - 1)


def _delete(agent):
    instances = agent.hypervisor.instances
    instances.pop(next(iter(instances), None), None)


EVENTS = {
    "nothing": _change(),
    "boot": lambda agent: agent.hypervisor.boot(),
    "delete": _delete,
    "stop": _change(state="shutdown"),
    "pause": _change(state="paused"),
    "start": _change(state="running"),
    "reboot": lambda agent: [vm.counters.clear() for vm in agent.hypervisor.instances.values()],
    "resize": _change(flavor="large"),
    "rename": _change(name="wéb"),
    "transfer": _change(project="project-2"),
    "attach a disk": _change(disks=["vda", "vdc"]),
    "attach a port": _change(nics=["tap0", "tap1"]),
    "move a port": _change(bridge="br-ex"),
    "grow": _change(memory=900),
    "the monitor is held": _change(busy=True),
    "the monitor is free": _change(busy=False),
    "the bulk call fails": lambda agent: agent.hypervisor.failing.add("bulk"),
    "libvirt is down": lambda agent: agent.hypervisor.failing.add("everything"),
    "libvirt is mended": lambda agent: agent.hypervisor.failing.clear(),
    "the clock steps back": _step_the_clock,
    "notification stops": lambda agent: agent.stop_notification(),
    "notification starts": lambda agent: agent.start_notification(),
    "notification lacks the plugin": lambda agent: agent.start_notification(has_plugin=False),
}


def samples_under(listed, conf, events, namespaces):
    """What has reached the sink after each minute."""
    with tempfile.TemporaryDirectory() as folder, Agent(Path(folder)) as agent:
        agent.hypervisor.boot(disks=["vda", "vdb"])
        agent.hypervisor.boot(dpdk=True, network_disks=True)
        agent.hypervisor.boot(balloon=False, schedstats=False)
        agent.start(*listed, namespaces=namespaces, options=conf, step=60)
        minutes = [agent.run()]
        for event in events:
            EVENTS[event](agent)
            minutes.append(agent.run())
        # When two intervals make the call at once, stock's own deltas are a race.
        is_racy = len({each["interval"] for each in _stock_sources(listed)}) > 1
        return [
            as_compared(each for each in minute if not (is_racy and each.type == "delta"))
            for minute in [*minutes, agent.stop()]
        ]


def _stock_sources(listed):
    return [each for source in listed for each in source.get("tiered", [source])]


# Each example starts two pairs of agents, which is too slow for shrinking.
@settings(max_examples=24, phases=(Phase.explicit, Phase.generate))
@given(
    st.lists(sources, min_size=1, max_size=3),
    options,
    st.lists(st.sampled_from(sorted(EVENTS)), min_size=8, max_size=14),
    st.sampled_from([None, 60]),
    st.sampled_from([["compute"], ["compute", "ipmi"]]),
)
@example(
    [{"interval": 60, "meters": ["!perf.*"]}],
    {},
    [step for event in EVENTS for step in (event, "nothing", "nothing")],
    60,
    ["compute"],
)
@example(
    [{"interval": 60, "meters": ["cpu"]}, {"interval": 120, "meters": ["cpu", "memory.usage"]}],
    {},
    ["grow"] * 4,
    None,
    ["compute"],
)
def test_the_sinks_samples_are_stocks_at_every_tick(listed, groups, events, tick, namespaces):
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
    for minute, (ours, stocks) in enumerate(zip(tiered, expected, strict=True)):
        assert (minute, ours - stocks, stocks - ours) == (minute, {}, {})
