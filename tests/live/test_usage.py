"""The usage ledger behind stock Ceilometer's publisher, RabbitMQ, PostgreSQL and Keystone."""

import contextlib
import json
import random
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from fractions import Fraction
from itertools import pairwise
from unittest import mock

import amqp
import oslo_messaging
import pytest
import requests
from ceilometer.sample import Sample

from analytics.daemon import load_config
from analytics.service.results import Paging
from analytics.service.usage.maintenance import LedgerMaintenance
from ceilometer_tiered.core.times import DAY, HOUR, format_time
from tests.live.stack.ini import write_ini
from tests.live.stack.ledger import QUEUE, Ledger
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program
from tests.live.stack.rabbitmq import QUORUM_QUEUES
from tests.support.cli import json_of
from tests.support.node.folder import enabled, findings
from tests.support.service.usage import JANUARY, sample
from tests.support.waiting import wait_until

PROFILES = """\
profiles:
  - {match: {meter: [cpu, m]}, charged: true, usage: {calculation: increase}}
  - {match: {meter: [volume.size, vcpus]}, charged: true, usage: {calculation: integral}}
"""


@pytest.fixture(scope="module")
def virtual_host(servers):
    broker = servers.wait_for("rabbitmq")
    broker.start()
    return broker.new_virtual_host()


@pytest.fixture
def ledger(supervisor, tmp_path, rabbitmq, postgres, virtual_host):
    options = {"fold_interval": 1, "telemetry_secret": "change this for valid signing"}
    place = supervisor, tmp_path, rabbitmq, postgres, virtual_host
    made = Ledger(*place, PROFILES, QUORUM_QUEUES, **options)
    with contextlib.closing(made):
        yield made
    with rabbitmq.connection(virtual_host) as connection:
        connection.channel().queue_delete(QUEUE)


def totals(ledger, **asked):
    usage = ledger.service.usage
    query = usage.query(project=None, **{"begin": "2024-01", "end": "2100-01"} | asked)
    return usage.page(query, Paging()).items


def counted(ledger):
    return sum(total["samples"] for total in totals(ledger))


def test_kills_outages_and_a_second_consumer_lose_and_double_nothing(
    ledger, rabbitmq, postgres, virtual_host, tmp_path
):
    rng, samples, expected = random.Random(0), [], {}
    for name in (f"vm{number}" for number in range(20)):
        values = [2**60]
        for number in range(1, 400):
            is_reset = number % 50 == 25 and rng.random() < 0.7
            values.append(rng.randrange(9) if is_reset else values[-1] + rng.randrange(50, 99))
        expected[name] = (400, sum(b - a if b >= a else b for a, b in pairwise(values)))
        samples += [
            Sample("cpu", "cumulative", "ns", value, "u", "p", name, format_time(JANUARY + 300 * n))
            for n, value in enumerate(values)
        ]
    # Only the first part is sent twice, so that a loss in the rest cannot be made good.
    samples += samples[:800]
    rng.shuffle(samples)
    publisher = ledger.publisher()

    def publish(some, threads=16):
        # Each message waits for the broker's disk, so many are sent at once.
        with ThreadPoolExecutor(threads) as pool:
            batches = (some[start : start + 4] for start in range(0, len(some), 4))
            list(pool.map(publisher.publish_samples, batches))

    publish(samples[:1])
    publisher.notifier.sample({}, "metering", "no samples")
    with rabbitmq.connection(virtual_host) as connection:
        for body in ("{not JSON", '{"priority": 7}'):
            message = amqp.Message(body, content_type="application/json")
            connection.channel().basic_publish(message, "", QUEUE)
    publish(samples[1:6000])

    first = ledger.start_worker("first")
    wait_until(lambda: ledger.consumers() and ledger.backlog() < 800, "the first", interval=0.01)
    first.kill()
    status = ledger.service.usage.status()
    assert 0 < counted(ledger) + status["samples_to_fold"] < 6000

    second, third = ledger.start_worker("second"), ledger.start_worker("third")
    wait_until(lambda: ledger.consumers() == 2, "two consumers")
    rabbitmq.kill()
    with ThreadPoolExecutor(1) as pool:
        # Some of these find an open connection in the pool, and the others have to make one.
        publishing = pool.submit(publish, samples[6000:7000], threads=24)
        rabbitmq.start()
        publishing.result()
    wait_until(lambda: ledger.consumers() == 2, "both to be back", timeout=120)
    logged = {worker: len(worker.log()) for worker in (second, third)}
    with postgres.outage(ledger.database_name):
        publish(samples[7000:])
        for worker in (second, third):
            wait_until(lambda w=worker: "Will retry" in w.log()[logged[w] :], "the outage")
        # It dies with messages that it has read and not committed.
        second.kill()

    publisher.notifier.transport.cleanup()
    wait_until(lambda: counted(ledger) >= 8000, "every sample")
    found = totals(ledger, groupby=["resource"])
    assert {t["resource_id"]: (t["samples"], Fraction(t["exact"])) for t in found} == expected
    status = ledger.service.usage.status()
    assert (status["set_aside"], bool(status["queue_read_until"])) == (2, True)
    theirs = ledger.ceilometer_conf.read_text()
    assert findings(enabled(tmp_path / "node", ledger.publisher_url, conf=theirs)) == []
    classic = theirs.replace("rabbit_quorum_queue = True", "")
    [found] = findings(enabled(tmp_path / "node", ledger.publisher_url, conf=classic))
    assert found.startswith(f"error: the broker's queue {QUEUE} is not of the kind")
    assert third.stop() == 0


def test_an_outage_does_not_use_up_a_quorum_queues_delivery_limit(
    supervisor, tmp_path, rabbitmq, postgres
):
    place = supervisor, tmp_path, rabbitmq, postgres, rabbitmq.new_virtual_host()
    quorum = QUORUM_QUEUES | {"rabbit_quorum_delivery_limit": 1}
    with contextlib.closing(Ledger(*place, PROFILES, quorum, fold_interval=1)) as ledger:
        first, publisher = ledger.start_worker("first"), ledger.publisher()
        wait_until(lambda: ledger.service.usage.status()["queue_read_until"], "the first")

        with postgres.outage(ledger.database_name):
            for n in range(100):
                stamp = format_time(JANUARY + 300 * n)
                publisher.publish_samples([Sample("m", "cumulative", "B", n, "u", "p", "r", stamp)])
            wait_until(lambda: not ledger.consumers() and ledger.backlog() >= 100, "their return")
            # Each message has come back once, and would be dropped the next time.
            first.kill()

        ledger.start_worker("second")
        wait_until(lambda: counted(ledger) == 100, "every sample")
        assert [total["quantity"] for total in totals(ledger)] == [99]


def test_doctor_sees_a_queue_that_fell_back_to_transient(rabbitmq, tmp_path):
    topic = f"ceilometer-tiered-usage-{uuid.uuid4().hex}"
    url = rabbitmq.transport_url.replace("rabbit:", "notifier:")
    waiting = "[oslo_messaging_notifications]\nretry = 1000000\n"
    node = enabled(tmp_path, f"{url}?topic={topic}&amqp_durable_queues=true", conf=waiting)
    assert "does not exist yet" in findings(node)[0]

    with rabbitmq.connection() as connection:
        connection.channel().queue_declare(f"{topic}.sample", durable=False, auto_delete=False)

    assert findings(node)[0].startswith(f"error: the broker's queue {topic}.sample is not durable")


def lifetimes(start):
    """What Cinder and Nova say of a volume of ten days and an instance of ten minutes."""

    def written(time):
        return format_time(time).replace("T", " ").replace("Z", "+00:00")

    owner = {"user_id": "u", "tenant_id": "p", "created_at": written(start)}
    volume = owner | {"size": 100, "volume_id": "vol", "volume_type": "ssd"}
    instance = owner | {"instance_id": "vm", "vcpus": 4, "launched_at": written(start)}
    gone = {"state": "deleted", "deleted_at": written(start + 600)}
    return [
        (start, "volume.create.end", volume | {"status": "available"}),
        (start + DAY, "volume.exists", volume | {"status": "available"}),
        (start + 10 * DAY, "volume.delete.end", volume | {"status": "deleted"}),
        (start, "compute.instance.create.end", instance | {"state": "active", "deleted_at": ""}),
        (start + HOUR, "compute.instance.exists", instance | gone),
    ]


def test_polls_notifications_and_events_arrive_through_the_pipelines(
    ledger, ceilometer, hypervisor, rabbitmq, virtual_host
):
    ceilometer.use_quorum_queues(virtual_host)
    guest = hypervisor.boot()
    ceilometer.poll("cpu")
    ceilometer.publish_to(ledger.publisher_url, ceilometer.file_publisher())
    (events := ceilometer.folder / "event_pipeline.yaml").write_text(
        ceilometer.pipeline_file.read_text().replace("meters:", "events:")
    )
    ceilometer.configure("DEFAULT", event_pipeline_cfg_file=events)
    ceilometer.configure("notification", pipelines=["meter", "event"])
    ledger.start_worker()
    with ThreadPoolExecutor() as pool:
        notification = pool.submit(ceilometer.start_notification)
        polling = ceilometer.start_polling()
        notification.result()
    conf = load_config([ledger.config_file])
    conf.set_override("control_exchange", "ceilometer")
    transport = oslo_messaging.get_notification_transport(
        conf, rabbitmq.transport_url + virtual_host
    )
    topics = [ceilometer.sample_queue.removesuffix(".sample")]
    notifier = oslo_messaging.Notifier(transport, "volume.a", "messagingv2", topics=topics)
    for moment, event_type, payload in lifetimes(int(time.time()) // DAY * DAY - 12 * DAY):
        now = datetime.fromtimestamp(moment, UTC).replace(tzinfo=None)
        with mock.patch("oslo_utils.timeutils.utcnow", return_value=now):
            notifier.info({}, event_type, payload)
    captured = ceilometer.folder / "samples.jsonl"

    def polls():
        lines = captured.read_text().split("\n")[:-1]
        return [each["volume"] for each in map(json.loads, lines) if each.get("name") == "cpu"]

    def billed():
        return by_resource(totals(ledger, groupby=["resource"]))

    def by_resource(rows):
        found = Counter()
        for row in rows:
            if (row["resource_id"], row["meter"]) != (guest.uuid, "vcpus"):
                found[row["resource_id"]] += row["quantity"]
        return found

    def expected():
        return {guest.uuid: max(polls()) - min(polls()), "vol": 24_000, "vm": 2 / 3}

    wait_until(lambda: captured.exists() and len(polls()) > 3, "polls")
    polling.stop()
    wait_until(lambda: billed() == expected(), "the ledger")
    assert billed()[guest.uuid] > 0
    profiles = ("--profiles", ledger.folder / "profiles.yaml")
    computed = json_of("usage", "compute", captured, *profiles, "--period", "month")
    assert by_resource(computed) == expected()
    # Only cpu is polled, and its metadata has the guest's vCPUs.
    [sized] = totals(ledger, filters=[f"resource:{guest.uuid}", "meter:vcpus"])
    assert sized["quantity"] > 0


def test_a_reader_sees_one_project_and_billing_sees_all_and_closes(ledger, keystone, supervisor):
    ours, theirs = (keystone.create_project(f"usage-{name}") for name in ("ours", "theirs"))
    keystone.create_role("billing")
    ledger.service.profiles.sync("files")
    ledger.service.context.conf.set_override("telemetry_secret", None, "ledger")
    maintenance = LedgerMaintenance(ledger.service)
    made = [sample(JANUARY + n, n, resource=p, project=p) for p in (ours, theirs) for n in (0, 9)]
    maintenance.intake().take([{"payload": made}])
    maintenance.fold()
    port = free_port()
    url = f"http://{LOOPBACK}:{port}"
    token = {"www_authenticate_uri": keystone.url, **keystone.admin_credentials}
    api = {"api": {"auth": "keystone", "port": port}, "keystone_authtoken": token, "ledger": {}}
    write_ini(ledger.config_file, ledger.sections | api)
    command = [python_program("tierctl", "ceilometer-tiered"), "serve"]
    server = supervisor.start("api", [*command, "--config-file", ledger.config_file], ledger.folder)
    server.wait_until_ready(lambda: answers(f"{url}/healthcheck"))

    def caller(role):
        keystone.grant(role, keystone.create_user(f"usage-{role}"), ours)
        headers = keystone.session_for(f"usage-{role}", "usage-ours").get_auth_headers()
        headers["X-Project-Id"] = theirs
        return lambda method, path: requests.request(
            method, f"{url}/v1/{path}", headers=headers, json={}, timeout=60
        )

    def projects(call, more=""):
        items = call("GET", f"usage?begin=2024-01&groupby=project{more}").json()["items"]
        return {item["project_id"] for item in items}

    reader, billing = caller("reader"), caller("billing")
    assert (projects(reader), projects(billing)) == ({ours}, {ours, theirs})
    assert projects(reader, f"&filters=project_id:{theirs}") == set()
    exported = reader("GET", "usage?begin=2024-01&groupby=resource&format=csv").text
    assert (ours in exported, theirs in exported) == (True, False)
    assert reader("GET", "usage/months/2024-01").status_code == 403
    assert reader("POST", "usage/months/2024-01/close").status_code == 403
    assert billing("POST", "plans/suspend").status_code == 403
    closed = billing("POST", "usage/months/2024-01/close").json()
    assert closed["closing"]["closed_by"] == "usage-billing"


def test_a_month_is_compared_with_gnocchi_and_backfilled(ledger, gnocchi, keystone, monkeypatch):
    start, resource = int(time.time()) // DAY * DAY - DAY, str(uuid.uuid4())
    metric = {"archive_policy_name": gnocchi.archive_policy(300), "unit": "ns"}
    gnocchi.client.resource.create(
        "generic", {"id": resource, "project_id": "p", "metrics": {"m": metric}}
    )
    measures = [{"timestamp": format_time(start + 300 * n), "value": 10 * n} for n in range(13)]
    gnocchi.client.metric.add_measures("m", measures, resource)
    wait_until(lambda: len(gnocchi.measures(resource, "m")) == 13, "Gnocchi")
    life = {"started_at": format_time(start), "ended_at": format_time(start + 2 * HOUR)}
    gnocchi.client.resource.update("generic", resource, life)
    ledger.service.profiles.sync("files")
    for name, value in keystone.admin_credentials.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)

    options = ("--meter", "m", "--config-file", ledger.config_file)

    def compared():
        rows = json_of("usage", "compare", format_time(start)[:7], *options)
        [row] = [each for each in rows if each["resource_id"] == resource]
        return row["ledger"], row["history"], row["difference"]

    assert compared() == (None, 120, -120)
    json_of("usage", "backfill", "gnocchi:", *options)
    assert compared() == (120, 120, 0)
    gnocchi.client.resource.delete(resource)

    [total] = totals(ledger, groupby=["project"], filters=[f"resource:{resource}"])
    assert (total["quantity"], total["unit"], total["estimated"]) == (120, "ns", True)
