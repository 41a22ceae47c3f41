"""A stock pipeline and one with the Gnocchi add-on, side by side on the same guests."""

import contextlib
import json
import time
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from aodh.evaluator import threshold
from aodh.evaluator.gnocchi import GnocchiResourceThresholdEvaluator

from analytics.history._location import gnocchi_address
from analytics.history._servers.gnocchi.sparse import SparseGnocchiApi
from analytics.service import status
from analytics.service._gnocchi import read_points
from ceilometer_tiered.core import SeriesKey
from tests.live.stack.ceilometer import Ceilometer
from tests.live.stack.cloudkitty import CloudKitty
from tests.live.stack.gnocchi import Gnocchi
from tests.live.stack.keystone import REGION
from tests.live.stack.redis import start_redis
from tests.support.cli import error_of, invoke, output_of
from tests.support.gnocchi_store import Store, check_backend
from tests.support.node.live import obey
from tests.support.plans import assign_stock
from tests.support.service.site import Site
from tests.support.waiting import wait_until

# Two ticks to a bucket, so that a late tick leaves no hole.
TICK, BUCKET = 2, 4
# In nanoseconds a second: above an idle guest's noise, and in its reach on a busy host.
TOLERANCE = 2e7
METERS = ("cpu", "vcpus", "power.state", "disk.device.read.bytes")
METRICS = f"""
metrics:
  vcpus:
    unit: vcpu
    groupby: [id]
    extra_args: {{resource_type: instance, aggregation_method: max, force_granularity: {BUCKET}}}
"""


def test_the_redis_driver_fills_sees_its_backlog_and_can_be_left(tmp_path, supervisor):
    url = start_redis(supervisor, tmp_path)

    check_backend(Store(tmp_path, add_on=True, driver="redis", redis_url=url))


class Pipeline:
    """A notification agent, its Gnocchi, and a compute agent on each of two hosts."""

    def __init__(self, gnocchi, region, deploy, hypervisors):
        self.gnocchi = gnocchi
        self.hosts = [deploy(gnocchi, each) for each in hypervisors]
        self.controller = self.hosts[0]
        policy = f"side-by-side-{uuid.uuid4()}"
        gnocchi.client.archive_policy.create(
            {
                "name": policy,
                "aggregation_methods": ["mean", "max", "count", "rate:mean"],
                "definition": [{"granularity": size, "points": 1000} for size in (BUCKET, 60)],
            }
        )
        topic = self.controller.sample_queue.removesuffix(".sample")
        for number, host in enumerate(self.hosts, 1):
            host.configure("DEFAULT", host=f"compute-{number}")
            host.configure("oslo_messaging_notifications", topics=topic)
            host.configure("service_credentials", region_name=region)
            host.poll(*METERS, interval=TICK)
            host.publish_to(
                f"gnocchi://?archive_policy={policy}&enable_filter_project=false&timeout=60"
            )

    def points(self, resource, meter, aggregation="mean", **query):
        found = self.gnocchi.measures(resource, meter, aggregation, granularity=BUCKET, **query)
        return {at.timestamp(): value for at, value in found}

    def wait_for(self, guest, after):
        def has_come():
            return max(self.points(guest.uuid, "vcpus"), default=0) >= after

        wait_until(has_come, f"a point of {guest.name} in {self.gnocchi.name}", 120, interval=1)

    def alarm(self, guest, meter, aggregation, limit):
        """What Aodh's evaluator makes of the last moments."""
        evaluator = object.__new__(GnocchiResourceThresholdEvaluator)
        evaluator.conf = SimpleNamespace(additional_ingestion_lag=3 * BUCKET)
        evaluator._gnocchi_client = self.gnocchi.client
        rule = {"metric": meter, "resource_id": guest.uuid, "aggregation_method": aggregation}
        rule |= {"granularity": BUCKET, "evaluation_periods": 2}
        try:
            return evaluator.evaluate_rule(
                rule | {"threshold": limit, "comparison_operator": "gt"}
            )[0]
        except threshold.InsufficientDataError:
            return "insufficient data"

    def wait_for_alarm(self, state, *rule):
        wait_until(lambda: self.alarm(*rule) == state, f"{state} in {self.gnocchi.name}")

    def load(self, guest):
        """Watcher's query: the last rate of a short window, or None, which it takes for no load."""
        now = datetime.now(UTC)
        window = {"start": datetime.fromtimestamp(now.timestamp() - 5 * BUCKET, UTC), "stop": now}
        rates = list(self.points(guest.uuid, "cpu", "rate:mean", **window).values())
        return rates[-1] / TICK if rates else None

    def sums(self, project, start, stop):
        """A project's vCPUs by /v1/aggregates, grouped and resampled, and by the older API."""
        search = {"=": {"project_id": project}}
        query = {"start": str(start), "stop": str(stop), "granularity": BUCKET}
        query |= {"resource_type": "instance", "groupby": ["project_id"], "needed_overlap": 0}
        total = "(aggregate sum (metric vcpus max))"
        client = self.gnocchi.client
        return [
            client.aggregates.fetch(total, search, **query),
            client.aggregates.fetch(f"(resample max {2 * BUCKET} {total})", search, **query),
            client.metric.aggregation("vcpus", search, reaggregation="sum", **query),
        ]


@pytest.fixture
def pipelines(
    tmp_path_factory,
    supervisor,
    rabbitmq,
    postgres,
    keystone,
    gnocchi,
    hypervisor,
    second_hypervisor,
):
    def deploy(store, host):
        folder = tmp_path_factory.mktemp("ceilometer")
        return Ceilometer(supervisor, folder, rabbitmq, keystone, store, host)

    folder, hosts = tmp_path_factory.mktemp("gnocchi"), (hypervisor, second_hypervisor)
    filling = Gnocchi(supervisor, folder, postgres, keystone, "filling", driver="tiered")
    filling.start()
    with filling.in_own_region():
        yield Pipeline(gnocchi, REGION, deploy, hosts), Pipeline(filling, "filling", deploy, hosts)


def settle(pipelines, guest, buckets):
    """Let some buckets pass in both, and return the start of the first whole one."""
    start = (time.time() // BUCKET + 1) * BUCKET
    for pipeline in pipelines:
        pipeline.wait_for(guest, start + buckets * BUCKET)
    return start


@pytest.mark.long
def test_no_reader_can_tell(tmp_path, pipelines, rabbitmq, keystone, hypervisor, second_hypervisor):
    _, ours = pipelines
    project = uuid.uuid4().hex
    guests = [hypervisor.boot(project=project, load=0) for _ in range(4)]
    changed, stopped, deleted, moved = guests
    plan = {}
    for guest in guests:
        plan |= assign_stock(guest.uuid, "cpu", tolerance=TOLERANCE, keep_alive=3600)
        plan |= assign_stock(guest.uuid, *METERS[1:3], tolerance=0.1, keep_alive=3600)
        plan |= assign_stock(guest.disk_resource_id, METERS[3], keep_alive=3600)
    config = ("--config-file", ours.controller.config_file)
    for host in ours.hosts:
        obey(host, plan, TICK, 3600, watch=True)
        host.configure("tiered", heartbeat=True, control_share=1)
        output_of("enable", "--gnocchi-add-on", "--config-file", host.config_file)
    for pipeline in pipelines:
        pipeline.controller.start_notification()
    agents = [[host.start_polling() for host in pipeline.hosts] for pipeline in pipelines]
    settle(pipelines, changed, 1)
    # Each entry is a range of time, and the guests that have points in it.
    phases = []

    def observe(running, buckets=3):
        start = settle(pipelines, changed, buckets + 1) + BUCKET
        phases.append((start, start + buckets * BUCKET, running))

    observe(guests)
    for pipeline in pipelines:
        pipeline.wait_for_alarm("ok", changed, "cpu", "rate:mean", TOLERANCE * TICK)
        pipeline.wait_for_alarm("alarm", stopped, "vcpus", "mean", 0)
        assert pipeline.load(changed) < TOLERANCE

    changed.set_load(1)
    stopped.stop()
    deleted.destroy()
    # As in a cold migration.
    description = moved.domain.XMLDesc()
    moved.destroy()
    second_hypervisor.connection.defineXML(description).create()
    settle(pipelines, moved, 1)
    observe([changed, moved], buckets=4)
    for pipeline in pipelines:
        pipeline.wait_for_alarm("alarm", changed, "cpu", "rate:mean", TOLERANCE * TICK)
        pipeline.wait_for_alarm("insufficient data", deleted, "vcpus", "mean", 0)
        assert pipeline.load(changed) > TOLERANCE
        wait_until(lambda each=pipeline: each.load(stopped) is None, "no load")
    changed.set_load(0)

    for on_hosts in agents:
        on_hosts[0].kill()
    start = settle(pipelines, moved, 3) + BUCKET
    phases.append((start, start + 2 * BUCKET, [moved]))
    for pipeline in pipelines:
        pipeline.controller.start_polling()
    settle(pipelines, changed, 1)
    observe([changed, moved])

    rabbitmq.kill()
    start = (time.time() // BUCKET + 3) * BUCKET
    time.sleep(start + BUCKET - time.time())
    phases.append((start, start + BUCKET, []))
    rabbitmq.start()
    for guest in (moved, changed):
        settle(pipelines, guest, 1)
    observe([changed, moved])

    # Whatever the agents looked at is there, and within its tolerance.
    verified = invoke("verify", *config, "-f", "json")
    *_, total = json.loads(verified.stdout)
    assert (verified.status, total["missing"], total["wrong"]) == (0, 0, 0), verified.stdout
    assert total["compared"] > 100
    assert max(total["samples"], total["points"]) < 0.7
    check_the_services_view(ours.controller, changed)
    findings = json.loads(invoke("doctor", *config, "-f", "json").stdout)
    assert [each for each in findings if each["severity"] == "error"] == []

    with contextlib.closing(CloudKitty(tmp_path, keystone, METRICS, BUCKET)) as cloudkitty:
        compared = sum(compare(pipelines, cloudkitty, guests, *phase) for phase in phases)
    # A machine under load holds an agent up now and then, which leaves a hole of its own.
    assert compared >= 0.7 * sum(stop - start for start, stop, _ in phases) / BUCKET

    ours.controller.configure("service_credentials", region_name=REGION)
    assert "without the add-on" in error_of("enable", "--gnocchi-add-on", *config)
    check_reading_and_leaving(ours, keystone, guests, int(phases[0][0]), int(phases[-1][1]))


def check_the_services_view(controller, guest):
    site = Site(f"sqlite:///{controller.folder}/tiered.db", time.time, [controller.config_file])
    with contextlib.closing(site.service.context.database):
        site.finish(site.service.request_verify("test"))
        found = status(site.service)["verification"]
        _, points, stored = read_points(site.service.context, SeriesKey(guest.uuid, "vcpus"), 1e9)
    assert (found["add_on"], found["note"], found["faulty_meters"]) == (True, None, [])
    assert found["counts"]["readings"] > 100
    assert 0 < len(stored) < len(points)


def compare(pipelines, cloudkitty, guests, start, stop, running):
    """Compare each bucket in which no agent was held up, and return how many those were."""
    stock, ours = pipelines
    project, compared = guests[0].project, 0
    for guest in set(guests) - set(running):
        for pipeline in pipelines:
            assert pipeline.points(guest.uuid, "cpu", start=str(start), stop=str(stop)) == {}
            disk = pipeline.points(
                guest.disk_resource_id, METERS[3], start=str(start), stop=str(stop)
            )
            assert disk == {}
    for bucket in range(int(start), int(stop), BUCKET):
        span = {"start": str(bucket), "stop": str(bucket + BUCKET)}
        if not all(p.points(g.uuid, "cpu", **span) for p in pipelines for g in running):
            continue
        compared += 1
        for guest in running:
            for resource, meter in ((guest.uuid, "vcpus"), (guest.disk_resource_id, METERS[3])):
                assert ours.points(resource, meter, **span) == stock.points(resource, meter, **span)
        sums = [each.sums(project, bucket, bucket + BUCKET) for each in pipelines]
        assert sums[0] == sums[1]
        bills = [cloudkitty.quantities(project, [bucket], p.gnocchi.client) for p in pipelines]
        assert bills[0] == bills[1]
        assert len(bills[1]) == len(running)
    return compared


def check_reading_and_leaving(ours, keystone, guests, start, stop):
    gnocchi = ours.gnocchi
    ids = [gnocchi.client.metric.get("vcpus", guest.uuid)["id"] for guest in guests]
    api = SparseGnocchiApi(gnocchi_address(gnocchi.url), lambda: keystone.session)
    whole = api.means(ids, BUCKET, start, stop)
    api.is_sparse = True
    assert {
        key: each.times.tolist() for key, each in api.means(ids, BUCKET, start, stop).items()
    } == {key: each.times.tolist() for key, each in whole.items()}

    # Sixteen series, their controls, and the controls of the moved guest on its second host.
    assert "Metrics filled for good: 36" in gnocchi.run("gnocchi-tiered-fill")
