"""The harness itself, proven with Ceilometer's stock pollsters."""

import sys
import time
from datetime import UTC, datetime

import pytest
from gnocchiclient.v1.client import Client

from tests.live.stack.processes import ProcessError
from tests.live.stack.programs import system_program
from tests.live.stack.waiting import wait_until


def taken_at(sample):
    return datetime.fromisoformat(sample["timestamp"]).replace(tzinfo=UTC).timestamp()


def cpu_load(samples):
    """Return the share of a core used between the first and the last sample."""
    first, last = samples[0], samples[-1]
    return (last["volume"] - first["volume"]) / 1e9 / (taken_at(last) - taken_at(first))


def next_cpu_samples(ceilometer, guest, count):
    now = time.time()

    def fresh():
        return [each for each in ceilometer.samples("cpu", guest.uuid) if taken_at(each) > now]

    wait_until(lambda: len(fresh()) >= count, f"{count} more cpu samples")
    return fresh()


def test_cpu_reaches_gnocchi_and_only_its_owner_sees_it(ceilometer, hypervisor, keystone, gnocchi):
    project = keystone.create_project("owner")
    keystone.grant("member", keystone.create_user("alice"), project)
    guest = hypervisor.boot(project=project)
    neighbour = hypervisor.boot()
    ceilometer.poll("cpu", interval=2)
    ceilometer.publish_to(ceilometer.gnocchi_publisher(granularity=2))
    ceilometer.start_notification()
    ceilometer.start_polling()

    for each in (guest, neighbour):
        wait_until(
            lambda each=each: len(gnocchi.measures(each.uuid, "cpu", "rate:mean")) >= 2,
            "two rate points",
        )

    assert all(rate > 0 for _, rate in gnocchi.measures(guest.uuid, "cpu", "rate:mean"))
    visible = Client(session=keystone.session_for("alice", "owner")).resource.list("instance")
    assert [(found["id"], found["display_name"]) for found in visible] == [(guest.uuid, guest.name)]


def test_prometheus_scrapes_the_exporter(ceilometer, hypervisor, prometheus):
    guest = hypervisor.boot()
    ceilometer.poll("cpu")
    server = prometheus(ceilometer.enable_exporter())
    started = time.time()
    ceilometer.start_polling()
    cpu = f'ceilometer_cpu{{resource="{guest.uuid}"}}'

    [(labels, _)] = wait_until(lambda: server.query(f"delta({cpu}[1m]) > 0"), "cpu to grow")

    assert labels["project"] == guest.project
    [(_, points)] = server.query_range(cpu, started, time.time() + 1, step=0.1)
    assert points[-1][1] > points[0][1]


def test_samples_flow_again_after_the_broker_is_killed(ceilometer, hypervisor, rabbitmq):
    guest = hypervisor.boot()
    ceilometer.poll("cpu")
    ceilometer.publish_to(ceilometer.file_publisher())
    polling = ceilometer.start_polling()
    wait_until(lambda: rabbitmq.backlog(ceilometer.sample_queue), "a sample in the queue")
    notification = ceilometer.start_notification()
    next_cpu_samples(ceilometer, guest, 1)

    rabbitmq.kill()
    wait_until(lambda: "Connection refused" in polling.log(), "the agent to miss the broker")
    newcomer = hypervisor.boot()
    rabbitmq.start()

    wait_until(lambda: ceilometer.samples("cpu", newcomer.uuid), "a sample of the new guest")
    assert polling.stop() == 0
    assert notification.stop() == 0


def test_a_guest_has_devices_and_follows_orders(ceilometer, hypervisor):
    guest = hypervisor.boot()
    ceilometer.poll("cpu", "disk.device.read.bytes", "network.incoming.bytes")
    ceilometer.publish_to(ceilometer.file_publisher())
    ceilometer.start_notification()
    ceilometer.start_polling()

    light = cpu_load(next_cpu_samples(ceilometer, guest, 3))
    guest.set_load(0.8)
    heavy = cpu_load(next_cpu_samples(ceilometer, guest, 3))
    guest.pause()
    paused = cpu_load(next_cpu_samples(ceilometer, guest, 2))

    assert paused < 0.01 < light < heavy / 2
    assert ceilometer.samples("disk.device.read.bytes", guest.disk_resource_id)
    assert ceilometer.samples("network.incoming.bytes", guest.nic_resource_id)

    before_reboot = ceilometer.samples("cpu", guest.uuid)[-1]["volume"]
    guest.resume()
    guest.set_load(0)
    guest.stop()
    guest.start()
    assert next_cpu_samples(ceilometer, guest, 1)[0]["volume"] < before_reboot

    guest.destroy()
    assert hypervisor.connection.listAllDomains() == []


def test_a_server_that_fails_to_start_shows_its_log(supervisor, tmp_path):
    server = supervisor.start("broken", [sys.executable, "-c", "exit('no such table')"], tmp_path)

    with pytest.raises(ProcessError, match=r"broken exited with status 1.*\nno such table"):
        server.wait_until_ready(lambda: False)


def test_a_missing_program_names_its_package(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"install postgresql, as listed in bindep\.txt"):
        system_program("initdb", "postgresql", [tmp_path])
