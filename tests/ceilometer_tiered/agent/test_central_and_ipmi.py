"""Stock central and IPMI pollsters, against a fake cloud and a fake ipmitool."""

import pytest
import yaml
from ceilometer.ipmi.platform.ipmi_sensor import IPMISensor
from ceilometer.objectstore import swift
from ceilometer.polling.manager import AgentManager

from ceilometer_tiered._agent import partition
from ceilometer_tiered._agent.resource import by_identity
from tests.support.node.agent import needs_pollster, points, tiered_source
from tests.support.node.openstack import FakeCloud
from tests.support.plans import assign_stock, make_plan

HOUR = 12  # ticks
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


def test_swift_meters_due_for_different_projects_each_get_their_own(agent, cloud):
    agent.obey(
        make_plan(
            assign_stock(QUIET, "storage.objects")
            | assign_stock(QUIET, "storage.objects.size", tier="busy")
            | assign_stock(BUSY, "storage.objects", tier="busy")
            | assign_stock(BUSY, "storage.objects.size")
        )
    )
    start(agent, cloud, *SWIFT_METERS)
    agent.run()

    hour = agent.run(HOUR)

    assert [value for _, value in points(hour, "storage.objects", BUSY)] == [2] * HOUR
    assert [value for _, value in points(hour, "storage.objects.size", QUIET)] == [1000] * HOUR
    assert len(hour) == 2 * HOUR + 2


def test_a_quiet_project_saves_its_swift_requests_and_meters_share_the_rest(agent, cloud):
    containers = assign_stock(f"{QUIET}/photos", "storage.containers.objects")
    agent.obey(make_plan(assign_stock(QUIET, *SWIFT_METERS) | containers))
    start(agent, cloud, *SWIFT_METERS, "storage.containers.objects")
    agent.run()
    cloud.requests.clear()

    agent.run(HOUR)

    for method in ("HEAD", "GET"):
        assert cloud.requests[method, f"/swift/v1/AUTH_{QUIET}"] == 1
        assert cloud.requests[method, f"/swift/v1/AUTH_{BUSY}"] == HOUR


def test_one_failing_project_costs_no_other_its_sample(agent, cloud):
    cloud.broken_projects.add(QUIET)
    start(agent, cloud, "storage.objects")

    assert [sample.resource_id for sample in agent.run()] == [BUSY]


def test_each_meter_uses_its_own_discovery_and_no_more_often_than_stock(agent, cloud):
    cloud.images = {"cirros": 21}
    start(agent, cloud, "storage.objects", "image.size", tick=60, interval=300)

    samples = agent.run(10)

    assert points(samples, "image.size", "cirros") == [(0, 21), (300, 21)]
    assert cloud.requests["GET", "/image/v2/images"] == cloud.requests["GET", "/v3/projects"] == 2


@needs_pollster("alarm.evaluation_result")
def test_several_samples_for_one_series_all_go_through(agent, cloud):
    agent.obey(make_plan(assign_stock("a", "alarm.evaluation_result")))
    start(agent, cloud, "alarm.evaluation_result")

    assert [sample.volume for sample in agent.run(2)] == [5, 2, 5, 2]


def test_unequal_resources_with_one_id_are_all_polled_and_equal_ones_once():
    first, second = {"id": "volume", "host": "a"}, {"id": "volume", "host": "b"}

    assert list(by_identity([first, second, dict(first)]).values()) == [first, second]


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
    agent.obey(make_plan(assign_stock("w1", "widget.size")))
    start(agent, cloud, "widget.*", options=f"[DEFAULT]\npollsters_definitions_dirs = {folder}")

    samples = agent.run(HOUR + 1)

    assert [value for _, value in points(samples, "widget.size", "w1")] == [3, 3]
    assert len(points(samples, "widget.size", "w2")) == HOUR + 1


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
        assert partition.is_ours(agent.manager, partition.own_token(agent.manager))

    assert all(shares)
    assert sorted(shares[0] + shares[1]) == sorted(cloud.objects)


def test_static_resources_are_shared_only_by_agents_with_the_same_list(agent, cloud, monkeypatch):
    options = f"[coordination]\nbackend_url = file://{agent.folder}/tooz"
    monkeypatch.setattr(AgentManager, "start_polling_tasks", lambda _: None)
    first, second = ([f"{name}-{number}" for number in range(20)] for name in "ab")
    members = []
    for resources in (first, first, second):
        start(agent, cloud, "storage.objects", options=options)
        agent.manager.run()
        agent.callback(agent.manager.partition_coordinator.stop)
        partition.own_share(agent.manager, resources)
        members.append((agent.manager, resources))
    for manager, _ in members:
        manager.partition_coordinator.run_watchers()

    shares = [partition.own_share(*member) for member in members]
    assert all(shares)
    assert sorted(shares[0] + shares[1]) == sorted(first)
    assert shares[2] == second


def test_ipmi_sensors_are_tiered(agent, monkeypatch):
    reads = []

    def ipmitool(*arguments):
        reads.append(arguments)
        sensor = "Sensor ID : Inlet (0x4)\nSensor Type (Analog) : Temperature\n"
        return sensor + "Sensor Reading : 21 (+/- 0) degrees C\n", ""

    monkeypatch.setattr("ceilometer.privsep.ipmitool.ipmi", ipmitool)
    monkeypatch.setattr(IPMISensor, "_instance", None)
    meter = "hardware.ipmi.temperature"
    agent.obey(make_plan(assign_stock("node-1-inlet_(0x4)", meter)))
    agent.start(tiered_source(meter), namespaces="ipmi")
    reads.clear()

    assert [value for _, value in points(agent.run(HOUR + 1), meter)] == [21, 21]
    assert len(reads) == 2
