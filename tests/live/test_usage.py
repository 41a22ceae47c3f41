"""The usage ledger behind stock Ceilometer's publisher, RabbitMQ, PostgreSQL and Keystone."""

import contextlib
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise

import amqp
import oslo_messaging
import pytest
import requests
from ceilometer.sample import Sample

from analytics.daemon import load_config
from analytics.service import LedgerMaintenance, Paging
from ceilometer_tiered.core.times import DAY, format_time
from tests.live.stack.ini import write_ini
from tests.live.stack.ledger import QUEUE, Ledger
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program
from tests.support.cli import json_of
from tests.support.node.folder import enabled, findings
from tests.support.service.usage import JANUARY, sample
from tests.support.waiting import wait_until

PROFILES = """\
profiles:
  - {match: {meter: [cpu, m]}, charged: true, usage: {calculation: increase}}
  - {match: {meter: volume.size}, charged: true, usage: {calculation: max}}
"""


@pytest.fixture(scope="module")
def virtual_host(servers):
    broker = servers.wait_for("rabbitmq")
    broker.start()
    return broker.new_virtual_host()


@pytest.fixture
def ledger(supervisor, tmp_path, rabbitmq, postgres, virtual_host):
    options = {"fold_interval": 1, "telemetry_secret": "change this for valid signing"}
    made = Ledger(supervisor, tmp_path, rabbitmq, postgres, virtual_host, PROFILES, **options)
    with contextlib.closing(made):
        yield made


def totals(ledger, **asked):
    usage = ledger.service.usage
    query = usage.query(project=None, **{"begin": "2024-01", "end": "2100-01"} | asked)
    return usage.page(query, Paging()).items


def counted(ledger):
    return sum(total["samples"] for total in totals(ledger))


def test_kills_an_outage_and_a_second_consumer_lose_and_double_nothing(
    ledger, rabbitmq, postgres, virtual_host, tmp_path
):
    rng, samples, expected = random.Random(0), [], {}
    for name in (f"vm{number}" for number in range(20)):
        values = [2**60]
        for _ in range(399):
            values.append(
                rng.randrange(9) if rng.random() < 0.02 else values[-1] + rng.randrange(99)
            )
        expected[name] = (400, sum(b - a if b >= a else b for a, b in pairwise(values)))
        samples += [
            Sample("cpu", "cumulative", "ns", value, "u", "p", name, format_time(JANUARY + 300 * n))
            for n, value in enumerate(values)
        ]
    # Only the first part is sent twice, so that a loss in the rest cannot be made good.
    samples += samples[:800]
    rng.shuffle(samples)
    publisher = ledger.publisher()

    def publish(some):
        # Each message waits for the broker's disk, so many are sent at once.
        with ThreadPoolExecutor(16) as pool:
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
    with postgres.outage(ledger.database_name):
        publish(samples[6000:])
        for worker in (second, third):
            wait_until(lambda w=worker: "Samples wait on the queue" in w.log(), "the outage")
        # It dies holding messages that it has read and not committed.
        second.kill()

    wait_until(lambda: counted(ledger) >= 8000, "every sample")
    found = totals(ledger, groupby=["resource"])
    assert {t["resource_id"]: (t["samples"], Fraction(t["exact"])) for t in found} == expected
    status = ledger.service.usage.status()
    assert (status["set_aside"], bool(status["queue_read_until"])) == (2, True)
    assert findings(enabled(tmp_path / "node", ledger.publisher_url)) == []
    assert third.stop() == 0


def test_doctor_sees_a_queue_that_fell_back_to_transient(rabbitmq, tmp_path):
    topic = f"ceilometer-tiered-usage-{uuid.uuid4().hex}"
    url = rabbitmq.transport_url.replace("rabbit:", "notifier:")
    node = enabled(tmp_path, f"{url}?topic={topic}&amqp_durable_queues=true")
    assert "does not exist yet" in findings(node)[0]

    with rabbitmq.connection() as connection:
        connection.channel().queue_declare(f"{topic}.sample", durable=False, auto_delete=False)

    assert findings(node)[0].startswith(f"error: the broker's queue {topic}.sample is not durable")


def test_polled_and_notification_meters_arrive_through_pipeline_yaml(
    ledger, ceilometer, hypervisor, rabbitmq
):
    guest = hypervisor.boot()
    ceilometer.poll("cpu")
    ceilometer.publish_to(ledger.publisher_url, ceilometer.file_publisher())
    ledger.start_worker()
    with ThreadPoolExecutor() as pool:
        notification = pool.submit(ceilometer.start_notification)
        polling = ceilometer.start_polling()
        notification.result()
    conf = load_config([ledger.config_file])
    conf.set_override("control_exchange", "ceilometer")
    transport = oslo_messaging.get_notification_transport(conf, rabbitmq.transport_url)
    topics = [ceilometer.sample_queue.removesuffix(".sample")]
    volume = {"size": 30, "user_id": "u", "tenant_id": "p", "volume_id": "v"}
    notifier = oslo_messaging.Notifier(transport, "volume.a", "messagingv2", topics=topics)
    notifier.info({}, "volume.exists", volume)
    wait_until(lambda: len(ceilometer.samples("cpu")) > 3, "polls")
    polling.stop()

    wait_until(lambda: counted(ledger) == len(ceilometer.samples("cpu")) + 1, "the ledger")

    values = [each["volume"] for each in ceilometer.samples("cpu")]
    found = [(t["resource_id"], t["quantity"]) for t in totals(ledger, groupby=["resource"])]
    assert found == [(guest.uuid, values[-1] - values[0]), ("v", 30)]
    assert values[-1] > values[0]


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


def test_a_backfill_from_gnocchi_is_marked_as_estimated(ledger, gnocchi, keystone, monkeypatch):
    start, resource = int(time.time()) // DAY * DAY - DAY, str(uuid.uuid4())
    metric = {"archive_policy_name": gnocchi.archive_policy(300), "unit": "ns"}
    gnocchi.client.resource.create(
        "generic", {"id": resource, "project_id": "p", "metrics": {"m": metric}}
    )
    measures = [{"timestamp": format_time(start + 300 * n), "value": 10 * n} for n in range(13)]
    gnocchi.client.metric.add_measures("m", measures, resource)
    wait_until(lambda: len(gnocchi.measures(resource, "m")) == 13, "Gnocchi")
    ledger.service.profiles.sync("files")
    for name, value in keystone.admin_credentials.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)

    json_of("usage", "backfill", "gnocchi:", "--meter", "m", "--config-file", ledger.config_file)
    gnocchi.client.resource.delete(resource)

    [total] = totals(ledger, groupby=["project"], filters=[f"resource:{resource}"])
    assert (total["quantity"], total["unit"], total["estimated"]) == (120, "ns", True)
