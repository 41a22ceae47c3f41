"""Stock central and IPMI pollsters, against a fake cloud and a fake ipmitool."""

import pytest
import yaml
from ceilometer.ipmi.platform.ipmi_sensor import IPMISensor
from ceilometer.objectstore import swift
from ceilometer.polling.manager import AgentManager

from tests.support.node.agent import (
    as_compared,
    needs_pollster,
    points,
    stock_source,
    tiered_source,
)
from tests.support.node.openstack import FakeCloud

QUIET, BUSY = "a" * 32, "b" * 32
SWIFT_METERS = ("storage.objects", "storage.objects.size")


@pytest.fixture
def cloud(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(swift._Base, "_ENDPOINT", None)
    with FakeCloud() as cloud:
        cloud.objects = {QUIET: 1, BUSY: 2}
        yield cloud
        cloud.shutdown()


def start(agent, cloud, *meters, options="", **source):
    sources = tiered_source(*meters, **source)
    agent.start(sources, namespaces="central", options=cloud.credentials + options)


@pytest.mark.parametrize("broken", [set(), {BUSY}])
def test_the_central_agents_batch_has_stocks_samples(agent, cloud, broken):
    cloud.images, cloud.broken_projects = {"cirros": 21}, broken
    agent.expects_failure = bool(broken)
    meters = (*SWIFT_METERS, "storage.containers.objects", "image.size")
    agent.start(stock_source(*meters), namespaces="central", options=cloud.credentials)
    stock = as_compared(agent.run())
    agent.wait(-300)
    agent.queues.carried.clear()
    start(agent, cloud, *meters)

    assert as_compared(agent.run()) == stock
    assert len(stock) >= (1 if broken else 7)
    assert [topic for topic, _ in agent.queues.carried] == ["tiered.notifications"]


def test_each_meter_uses_its_own_discovery_and_no_more_often_than_stock(agent, cloud):
    cloud.images = {"cirros": 21}
    start(agent, cloud, "storage.objects", "image.size", tick=60, interval=300)

    samples = agent.run(10)

    assert points(samples, "image.size", "cirros") == [(0, 21), (300, 21)]
    assert cloud.requests["GET", "/image/v2/images"] == cloud.requests["GET", "/v3/projects"] == 2


@needs_pollster("alarm.evaluation_result")
def test_several_samples_for_one_series_all_go_through(agent, cloud):
    start(agent, cloud, "alarm.evaluation_result")

    assert [sample.volume for sample in agent.run(2)] == [5, 2, 5, 2]


def test_a_dynamic_pollster_can_be_wrapped(agent, cloud):
    definition = {
        "name": "widget.size",
        "sample_type": "gauge",
        "unit": "B",
        "value_attribute": "size",
        "endpoint_type": "widget",
        "url_path": "widgets",
    }
    folder = agent.folder / "pollsters.d"
    folder.mkdir()
    (folder / "widgets.yaml").write_text(yaml.safe_dump([definition]))
    start(agent, cloud, "widget.*", options=f"[DEFAULT]\npollsters_definitions_dirs = {folder}")

    samples = agent.run(2)

    assert [value for _, value in points(samples, "widget.size", "w1")] == [3, 3]
    assert len(points(samples, "widget.size", "w2")) == 2


def test_coordinated_agents_all_tick_and_share_the_projects(agent, cloud, monkeypatch):
    cloud.objects = {f"{number:032x}": number for number in range(24)}
    options = f"[coordination]\nbackend_url = file://{agent.folder}/tooz"
    monkeypatch.setattr(AgentManager, "start_polling_tasks", lambda _: None)
    members = []
    for _ in range(2):
        start(agent, cloud, "storage.objects", options=options)
        agent.manager.run()
        agent.callback(agent.manager.partition_coordinator.stop)
        members.append((agent.manager, agent.tasks))

    shares = []
    for agent.manager, agent.tasks in members:
        shares.append([sample.resource_id for sample in agent.run()])

    assert all(shares)
    assert sorted(shares[0] + shares[1]) == sorted(cloud.objects)


def _noting(polled):
    return lambda _, manager, cache, resources: polled.append(resources) or []


def test_static_resources_are_shared_only_by_agents_with_the_same_list(agent, cloud, monkeypatch):
    options = f"[coordination]\nbackend_url = file://{agent.folder}/tooz"
    monkeypatch.setattr(AgentManager, "start_polling_tasks", lambda _: None)
    first, second = ([f"{name}-{number}" for number in range(20)] for name in "ab")
    polled = []
    monkeypatch.setattr(swift.ObjectsPollster, "get_samples", _noting(polled))
    members = []
    for resources in (first, first, second):
        start(agent, cloud, "storage.objects", options=options, resources=resources)
        agent.manager.run()
        agent.callback(agent.manager.partition_coordinator.stop)
        # It joins its list's ring at its first tick.
        agent.run()
        members.append((agent.manager, agent.tasks))

    polled.clear()
    for agent.manager, agent.tasks in members:
        agent.run()

    shares = polled
    assert all(shares)
    assert sorted(shares[0] + shares[1]) == sorted(first)
    assert shares[2] == second


def test_ipmi_sensors_are_batched(agent, monkeypatch):
    reads = []

    def ipmitool(*arguments):
        reads.append(arguments)
        sensor = "Sensor ID : Inlet (0x4)\nSensor Type (Analog) : Temperature\n"
        return sensor + "Sensor Reading : 21 (+/- 0) degrees C\n", ""

    monkeypatch.setattr("ceilometer.privsep.ipmitool.ipmi", ipmitool)
    monkeypatch.setattr(IPMISensor, "_instance", None)
    meter = "hardware.ipmi.temperature"
    agent.start(tiered_source(meter), namespaces="ipmi")
    reads.clear()

    assert [value for _, value in points(agent.run(2), meter)] == [21, 21]
    assert len(reads) == 2
    assert agent.report("tiered.ipmi")["batches"]["sent"] == 2
