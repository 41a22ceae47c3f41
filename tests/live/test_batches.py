"""Batches on a real broker, and readings between default intervals in a real Prometheus."""

import json
import os
import signal

import amqp
import pytest

from tests.support.node.live import poll, seconds, waits
from tests.support.node.plans import plan_of
from tests.support.waiting import wait_until


def without_the_plugin(folder):
    """The environment of a notification agent on which the plugin is not installed."""
    (folder / "sitecustomize.py").write_text(
        "import sys\nsys.modules['ceilometer_tiered.endpoint'] = None\n"
    )
    return {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("queues", ["classic", "quorum"])
def test_no_tick_is_lost_as_notification_agents_gain_and_lose_the_plugin(
    ceilometer, hypervisor, rabbitmq, tmp_path, queues
):
    hypervisor.boot()
    virtual_host = rabbitmq.new_virtual_host() if queues == "quorum" else "/"
    if queues == "quorum":
        ceilometer.use_quorum_queues(virtual_host)
    poll(ceilometer, "cpu", "vcpus", tick=1)
    ceilometer.configure("tiered", report_folder=ceilometer.folder)
    ceilometer.publish_to(ceilometer.file_publisher())
    batches = f"tiered.{ceilometer.sample_queue}"
    agent = ceilometer.start_polling()

    def sends(state):
        wait_until(lambda: ceilometer.report().get("batches", {}).get("state") == state, state)

    sends("failed")
    ceilometer.start_notification(env=without_the_plugin(tmp_path))
    wait_until(lambda: ceilometer.samples("cpu"), "stock's messages")
    assert ceilometer.report()["batches"]["sent"] == 0

    upgraded = ceilometer.start_notification()
    sends("on")
    damaged = {"message_id": "1", "publisher_id": "elsewhere", "event_type": "tiered.batch"}
    damaged |= {"priority": "SAMPLE", "payload": {"format": 1, "data": "cut short"}}
    with rabbitmq.connection(virtual_host) as connection:
        message = amqp.Message(json.dumps(damaged), content_type="application/json")
        connection.channel().basic_publish(message, routing_key=batches)
    wait_until(lambda: "Refusing a message of elsewhere" in upgraded.log(), "the refusal")

    # It hangs with batches in hand, and then goes for good.
    os.killpg(upgraded.pid, signal.SIGSTOP)
    sent = ceilometer.report()["batches"]["sent"]
    wait_until(lambda: ceilometer.report()["batches"]["sent"] >= sent + 3, "three more batches")
    upgraded.kill()
    sends("failed")
    wait_until(lambda: not rabbitmq.backlog(batches, virtual_host), "the batches to be sent again")
    assert agent.stop() == 0

    def taken():
        return {(each["name"], each["timestamp"]) for each in ceilometer.samples()}

    readings = ceilometer.report()["tiered"]["polls"]
    wait_until(lambda: len(taken()) == readings, f"all {readings} readings")


def test_a_batch_does_not_wait_for_others(ceilometer, hypervisor):
    hypervisor.boot()
    poll(ceilometer, "cpu", tick=3600)
    ceilometer.configure("notification", batch_size=100)
    ceilometer.publish_to(ceilometer.file_publisher())
    ceilometer.start_notification()
    ceilometer.start_polling()

    assert len(wait_until(ceilometer.samples, "the first batch")) == 1


def test_prometheus_has_the_faster_readings_beside_stocks_series(
    ceilometer, hypervisor, prometheus
):
    busy, quiet = hypervisor.boot(), hypervisor.boot()
    plan = plan_of([(busy.uuid, "cpu", "busy"), (quiet.uuid, "cpu", "quiet")], tick=1)
    (path := ceilometer.folder / "plan.json").write_text(json.dumps(plan))
    ceilometer.configure("tiered", plan_file=path)
    poll(ceilometer, "cpu", tick=1, interval=5)
    ceilometer.publish_to(ceilometer.file_publisher())
    server = prometheus(ceilometer.enable_exporter(), interval=0.25)
    ceilometer.start_notification()
    ceilometer.start_polling()

    def count(function, name, guest):
        found = server.query(f'{function}({name}{{resource="{guest.uuid}"}}[10m])')
        return found[0][1] if found else 0

    wait_until(lambda: count("count_over_time", "ceilometer_fast_cpu", busy) >= 12, "12 readings")

    polls = len(ceilometer.samples("cpu", busy.uuid))
    assert count("count_over_time", "ceilometer_fast_cpu", quiet) <= polls + 1
    assert 1 <= count("changes", "ceilometer_cpu", busy) <= polls
    assert min(waits(ceilometer.samples("cpu", busy.uuid))) >= 4
    [(_, newest)] = server.query(f'timestamp(ceilometer_fast_cpu{{resource="{quiet.uuid}"}})')

    def is_a_samples_time():
        return any(abs(at - newest) < 0.002 for at in seconds(ceilometer.samples("cpu")))

    wait_until(is_a_samples_time, "the sample of the newest point")
