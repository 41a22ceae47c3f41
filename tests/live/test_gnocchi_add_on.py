"""Two real Gnocchis behind Keystone, one with the add-on, fed by the two real publishers.

The tests share them, and the last one leaves.
"""

import contextlib
import itertools
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from ceilometer import gnocchi_client
from gnocchiclient import exceptions
from gnocchiclient.v1.client import Client

import gnocchi_tiered
from ceilometer_tiered.gnocchi import ROUTE, GnocchiPublisher
from gnocchi_tiered import install
from gnocchi_tiered.frames import Frames
from tests.live.stack.gnocchi import Gnocchi
from tests.live.stack.processes import Supervisor
from tests.support.gnocchi_batches import START, batch_of, stock_publisher
from tests.support.waiting import wait_until

TYPES = ("instance", "instance_disk")
POLICY = {
    "name": "wide",
    "aggregation_methods": ["mean", "max", "95pct", "rate:mean", "rate:sum"],
    "definition": [{"granularity": 300, "points": 8640}, {"granularity": 3600, "points": 8760}],
}


@pytest.fixture(scope="module")
def gnocchis(tmp_path_factory, postgres, keystone):
    with contextlib.closing(Supervisor()) as supervisor:
        both = [
            Gnocchi(supervisor, tmp_path_factory.mktemp(name), postgres, keystone, name, is_ours)
            for name, is_ours in (("beside_stock", False), ("beside_ours", True))
        ]
        with ThreadPoolExecutor() as threads:
            list(threads.map(Gnocchi.start, both))
        for each in both:
            create_resource_types(each.client)
            each.client.archive_policy.create(POLICY)
        wait_until(lambda: status(both[1])["metricd"], "metricd to report")
        yield both


def create_resource_types(client):
    updates = gnocchi_client.resources_update_operations
    with mock.patch.multiple(
        gnocchi_client,
        get_gnocchiclient=lambda conf: client,
        resources_initial={name: gnocchi_client.resources_initial[name] for name in TYPES},
        resources_update_operations=[each for each in updates if each["resource_type"] in TYPES],
    ):
        gnocchi_client.upgrade_resource_types(None)


def status(gnocchi):
    return gnocchi.client.api.get("v1/tiered").json()


class Cloud:
    def __init__(self, gnocchis):
        self.gnocchis = self.stock, self.ours = gnocchis
        self.vms = sorted(str(uuid.uuid4()) for _ in range(2))
        self.publish_as([each.client for each in gnocchis])

    def publish_as(self, clients):
        self.clients = clients
        self.control, *wrapped = (
            stock_publisher(client, "archive_policy=wide") for client in (*clients, clients[1])
        )
        # Without its cache, stock updates each resource at each poll, and so is never stale.
        self.control.cache = None
        self.workers = itertools.cycle([GnocchiPublisher(None, each) for each in wrapped])

    def poll(self, minutes, **options):
        for minute in minutes:
            # Stock rounds a percentile differently if metricd takes two buckets at once.
            if minute % 60 == 0:
                wait_until(lambda: not self.stock.backlog(), "stock's metricd", interval=0.1)
            batch, worker = batch_of(self.vms, minute, **options), next(self.workers)
            if samples := batch.samples():
                self.control.publish_samples(list(samples))
                assert worker.publish_samples(samples) == len(samples)
            else:
                worker.publish_fast(batch.samples(fast=True))
        self.settle()
        return worker

    def settle(self):
        wait_until(lambda: not any(map(Gnocchi.backlog, self.gnocchis)), "metricd", interval=0.1)

    def same(self, path, body=None, **query):
        """Both replies are equal, but for the metrics' ids. Returns it."""
        replies = []
        for client in self.clients:
            try:
                ask = client.api.get if body is None else client.api.post
                replies.append(ask(path, params=query, json=body).json())
            except exceptions.ClientException as error:
                replies.append(error.code)
        assert replies[1] == replies[0], (path, query)
        return replies[0]

    def measures(self, meter="cpu", **query):
        resource = self.vms[0] + "-vda" * meter.startswith("disk")
        return self.same(f"v1/resource/generic/{resource}/metric/{meter}/measures", **query)

    def search(self, operations):
        return {
            "operations": operations,
            "resource_type": "instance",
            "search": {"in": {"id": self.vms}},
        }

    def compare(self):
        """Returns the number of `cpu`'s finest means."""
        for meter, method in itertools.product(
            ("cpu", "memory.usage", "disk.device.write.bytes"), POLICY["aggregation_methods"]
        ):
            assert self.measures(meter, aggregation=method)
        ranged = {"start": START + 1000, "stop": START + 9000, "granularity": 300}
        for query in (ranged, ranged | {"resample": 1800}, {"granularity": 3600, "resample": "D"}):
            self.measures("memory.usage", aggregation="max", **query)
        total = self.search("(aggregate sum (metric cpu rate:mean))")
        assert self.same("v1/aggregates", total)["measures"]["aggregated"]
        self.same("v1/aggregates", total, groupby=["display_name", "id"], **ranged)
        old = "v1/aggregation/resource/instance/metric/cpu"
        assert self.same(old, total["search"], reaggregation="max", fill="dropna")
        for name in ("display_name", "ended_at", "flavor_name", "project_id"):
            self.same(f"v1/search/resource/instance?attrs={name}&sort=id", total["search"])
        return len(self.measures(granularity=300))


@pytest.fixture
def cloud(gnocchis):
    return Cloud(gnocchis)


def longest_log(gnocchi):
    logs = (gnocchi.storage["file_basepath"] / "tiered.logs").glob("tiered.*-0")
    return max(Frames(each.read_bytes()).most_readings() for each in logs)


def every_five(start, stop):
    return range(start, stop, 5)


def test_no_reader_can_tell_through_a_compaction_a_clock_step_and_a_power_cut(cloud):
    assert cloud.poll(range(21)).has_add_on
    assert cloud.compare() == 5

    assert longest_log(cloud.ours) == 4
    cloud.poll(every_five(25, 375), name="renamed")
    wait_until(lambda: longest_log(cloud.ours) < 4, "the compaction")
    assert cloud.compare() == 75

    cloud.poll([375], seconds=START + 60 * 315 + 1)
    cloud.poll(every_five(390, 400), run="restarted")
    cloud.ours.restart()
    assert cloud.compare() == 77
    assert status(cloud.ours)["damaged"] == []


def test_the_tick_s_granularity_is_offered_though_the_policy_lacks_it(cloud):
    cloud.poll([0, 5, 6, 7, 10])
    api, vm = cloud.ours.client.api, cloud.vms[0]
    path = f"v1/resource/generic/{vm}/metric/cpu/measures"
    cpu = [10**9 * minute + minute**3 for minute in range(11)]

    def values(reply):
        return [value for _, granularity, value in reply if granularity == 60]

    read = values(api.get(path, params={"granularity": 60, "refresh": True}).json())
    assert read[-6:] == [*cpu[5:8], cpu[7] + 10**9 + 219, cpu[7] + 2 * 10**9 + 438, cpu[10]]
    counts = api.get(path, params={"granularity": 60, "aggregation": "count", "start": START + 300})
    assert values(counts.json()) == [1] * 4
    total = cloud.search("(aggregate sum (metric cpu rate:mean))")
    reply = api.post("v1/aggregates", params={"granularity": 60, "stop": START + 420}, json=total)
    assert values(reply.json()["measures"]["aggregated"])[-1] == 4 * (cpu[7] - cpu[6])
    # What stock refuses or answers for other reasons is as it was.
    for granularity in (7, 600, "soon", -60):
        assert cloud.measures(granularity=granularity) in (400, 404)
        assert cloud.same("v1/aggregates", total, granularity=granularity) in (400, 404)
    cloud.measures(start=START * 1000)
    cloud.measures(stop=START * 1000)
    assert len(api.get("v1/archive_policy/wide").json()["definition"]) == 2
    cloud.compare()


def test_what_is_deleted_is_back_at_the_next_tick(cloud):
    cloud.poll(every_five(0, 15))
    for client in cloud.clients:
        client.metric.delete("cpu", resource_id=cloud.vms[0])
        client.resource.delete(cloud.vms[1])

    cloud.poll([15])
    assert len(cloud.measures(granularity=300)) == 1
    cloud.poll(every_five(20, 30))

    assert cloud.compare() == 3


def test_an_admin_makes_a_metric_anew_and_ceilometer_gets_another_user(cloud, keystone):
    cloud.poll(every_five(0, 15))
    name = f"ceilometer-{uuid.uuid4().hex[:8]}"
    keystone.grant("admin", keystone.create_user(name), keystone.create_project(name))
    for client in cloud.clients:
        client.metric.delete("cpu", resource_id=cloud.vms[0])
        metric = {"name": "cpu", "resource_id": cloud.vms[0], "archive_policy_name": "wide"}
        client.api.post("v1/metric", json=metric)

    session = keystone.session_for(name, name)
    cloud.publish_as([Client(session, {"endpoint_override": each.url}) for each in cloud.gnocchis])
    cloud.poll(every_five(15, 160))

    assert cloud.compare() == 29


def test_a_reading_revives_a_resource_that_had_ended_and_an_event_s_change_is_undone(cloud):
    cloud.poll(every_five(0, 15))
    for client in cloud.clients:
        changes = {"started_at": START - 600, "ended_at": START, "display_name": "by an event"}
        client.resource.update("instance", cloud.vms[0], changes)

    cloud.poll([15])

    cloud.compare()
    resource = cloud.ours.client.resource.get("instance", cloud.vms[0])
    assert (resource["ended_at"], resource["display_name"]) == (None, "server")


def test_a_tenant_can_use_no_log_and_its_odd_measures_harm_nobody(cloud, keystone):
    cloud.poll(every_five(0, 10))
    name = f"tenant-{uuid.uuid4().hex[:8]}"
    keystone.grant("member", keystone.create_user(name), keystone.create_project(name))
    tenant = Client(keystone.session_for(name, name), {"endpoint_override": cloud.ours.url})
    cpu = cloud.ours.client.metric.get("cpu", resource_id=cloud.vms[0])["id"]

    for ask in (
        lambda: tenant.api.post(ROUTE, json={}),
        lambda: tenant.api.get("v1/tiered"),
        lambda: tenant.metric.get_measures(cpu, granularity=60),
    ):
        with pytest.raises(exceptions.Forbidden):
            ask()
    own = tenant.api.post("v1/metric", json={"archive_policy_name": "wide"}).json()["id"]
    tenant.api.post(f"v1/metric/{own}/measures", json=[{"timestamp": START * 1000, "value": 1}])
    cloud.poll(every_five(10, 25))

    assert cloud.compare() == 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"timestamp": str(START * 1000)}, "unexpected timestamp"),
        ({"timestamp": "3000-01-01T00:00:00"}, "unexpected timestamp"),
        ({"values": ["1"]}, "list of float"),
        ({"values": []}, "a value for each resource"),
        ({"values": [10**400]}, "too large"),
        ({"resources": [1]}, "a resource that the batch lacks"),
        ({"type": ["gauge"]}, "type"),
    ],
)
def test_a_bad_batch_is_refused_with_its_cause(gnocchis, change, cause):
    meter = {"name": "cpu", "type": "gauge", "interval": 300, "timestamp": "2024-01-01T00:00:00"}
    meter |= {"resources": [0], "values": [1]} | change
    batch = {"host": "h", "run": "r", "number": 0, "tick": 60, "fast": False, "resources": ["a/b"]}

    with pytest.raises(exceptions.BadRequest, match=cause):
        gnocchis[1].client.api.post(ROUTE, json=batch | {"meters": [meter]})


def test_each_database_serves_as_the_index_and_for_the_locks(database_server, supervisor, tmp_path):
    gnocchi = Gnocchi(supervisor, tmp_path, database_server, None, "locks", with_add_on=True)
    gnocchi.coordination_url = None
    gnocchi.start()
    create_resource_types(gnocchi.client)
    wait_until(lambda: status(gnocchi)["metricd"], "metricd to report")
    publisher, vm = GnocchiPublisher(None, stock_publisher(gnocchi.client)), str(uuid.uuid4())
    publisher.publish_samples(batch_of([vm], 0).samples())
    # Queued measures set off a compaction, after which a batch that was overtaken is too old.
    wait_until(lambda: not gnocchi.backlog(), "the first measures")
    batches = [batch_of([vm], minute).samples() for minute in every_five(5, 365)]

    with (
        mock.patch.object(gnocchi.client.resource, "update") as update,
        ThreadPoolExecutor(4) as pool,
    ):
        assert set(pool.map(publisher.publish_samples, batches)) == {3}

    wait_until(lambda: not longest_log(gnocchi), "the compaction")
    assert len(gnocchi.measures(vm, "cpu", "rate:mean")) == 72
    assert not update.called


def test_leaving_while_agents_run(cloud):
    # The paste file that Kolla and Helm are given has its turn here.
    shipped = Path(gnocchi_tiered.__file__).with_name("api-paste.ini")
    copy = shutil.copy(shipped, cloud.ours.config_file.with_name("shipped.ini"))
    install.edit(cloud.ours.config_file, {("api", "paste_config"): str(copy)})
    cloud.ours.restart()
    assert cloud.poll(every_five(0, 30)).has_add_on
    minutes = itertools.count(30, 5)

    with ThreadPoolExecutor() as threads:
        leaving = threads.submit(cloud.ours.run, "gnocchi-tiered", "leave")
        while not leaving.done():
            cloud.poll([next(minutes)])
    assert "Restart Gnocchi's API and metricd" in leaving.result()
    assert "being removed" in cloud.poll([next(minutes)]).fault
    cloud.ours.restart()
    assert "runs without the add-on" in cloud.poll([next(minutes)]).fault

    assert cloud.compare() == next(minutes) // 5
    assert not list(cloud.ours.storage["file_basepath"].rglob("*-*/tiered.*"))
    assert "= tiered" not in cloud.ours.config_file.read_text()
