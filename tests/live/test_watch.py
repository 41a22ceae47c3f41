"""The watch on real qemu guests: its look beside the stock pollsters, and in the real agent."""

import time
from datetime import UTC, datetime
from importlib import metadata
from types import SimpleNamespace

import pytest
from ceilometer import service
from ceilometer.compute.discovery import InstanceDiscovery
from ceilometer.compute.pollsters import GenericComputePollster
from ceilometer.compute.virt.libvirt.inspector import LibvirtInspector

from ceilometer_tiered._agent.look import CALLS, LibvirtLook
from tests.support.node.live import obey, poll
from tests.support.plans import assign_stock
from tests.support.waiting import wait_until


@pytest.fixture
def node(hypervisor, tmp_path, monkeypatch):
    """Ceilometer's discovery and each pollster that the look covers, in this process."""
    config = tmp_path / "ceilometer.conf"
    config.write_text(f"[DEFAULT]\nlibvirt_uri = {hypervisor.uri}\n")
    monkeypatch.setattr("oslo_log.log.setup", lambda *_: None)
    monkeypatch.setattr("ceilometer.nova_client.Client", lambda _: None)
    conf = service.prepare_service(["test"], [str(config)])
    inspector = LibvirtInspector(conf)
    monkeypatch.setattr(GenericComputePollster, "_inspector", inspector, raising=False)
    entries = metadata.entry_points(group="ceilometer.poll.compute")
    classes = [each.load() for each in entries]
    pollsters = [each(conf) for each in classes if getattr(each, "inspector_method", "") in CALLS]
    discovery, look = InstanceDiscovery(conf), LibvirtLook.through(inspector)

    def samples(cache):
        instances = discovery.discover(None)
        found = (s for each in pollsters for s in each.get_samples(None, cache, instances))
        return {(sample.resource_id, sample.name): sample for sample in found}

    def looked():
        look.take(CALLS)
        instances = discovery.discover(None)
        return samples({c: {i.id: (0, look.inspect(i, c)) for i in instances} for c in CALLS})

    return SimpleNamespace(conf=conf, stock=lambda: samples({}), looked=looked)


def described(sample):
    kept = ("type", "unit", "user_id", "project_id", "resource_metadata")
    return {name: getattr(sample, name) for name in kept}


@pytest.mark.parametrize("report_stopped", [False, True])
def test_every_meter_of_the_look_is_the_stock_pollsters_sample(node, hypervisor, report_stopped):
    node.conf.set_override("report_stopped_instance_metrics", report_stopped, "compute")
    paused, bare, stopped = (
        hypervisor.boot(load=1),
        hypervisor.boot(balloon=False),
        hypervisor.boot(),
    )
    stopped.stop()
    paused.pause()
    bare.pause()
    before, looked, after = node.stock(), node.looked(), node.stock()

    assert {key: described(s) for key, s in looked.items()} == {
        key: described(s) for key, s in before.items()
    }
    for key, sample in looked.items():
        low, high = sorted((before[key].volume, after[key].volume))
        # That drifts by itself, even in a paused guest.
        slack = 2 if key[1] == "memory.resident" else 0
        assert low - slack <= sample.volume <= high + slack, key
    assert len({meter for _, meter in looked}) >= 21
    assert looked[paused.disk_resource_id, "disk.device.read.bytes"].volume > 0
    assert (paused.uuid, "memory") in looked
    assert (bare.uuid, "memory") not in looked
    assert ((stopped.uuid, "vcpus") in looked) is report_stopped
    # The plain total would not have passed.
    assert paused.domain.info()[4] != looked[paused.uuid, "cpu"].volume


def test_a_new_disk_is_in_the_next_look(node, hypervisor):
    guest = hypervisor.boot(hotplug=True)
    key = f"{guest.uuid}-vdb", "disk.device.write.bytes"
    assert key not in node.looked()
    guest.attach_disk("vdb")
    assert key in node.looked()


def test_a_hung_guest_is_left_out_and_delays_no_other(node, hypervisor):
    hung, healthy = hypervisor.boot(), hypervisor.boot()
    assert (hung.uuid, "cpu") in node.looked()
    with hypervisor.hanging(hung):
        for _ in range(7):
            looked = node.looked()
            assert (healthy.uuid, "cpu") in looked
            assert (hung.uuid, "cpu") not in looked
            assert (hung.disk_resource_id, "disk.device.read.bytes") not in looked
    wait_until(lambda: (hung.uuid, "cpu") in node.looked(), "the guest to be back")


def test_an_idle_guests_first_work_is_on_the_bus_within_its_tick(ceilometer, hypervisor):
    tick, guest = 2, hypervisor.boot(load=0)
    series = assign_stock(guest.uuid, "cpu", tolerance=1.5e8, own_tolerance=1.5e8)
    obey(ceilometer, series, tick, 3600, watch=True)
    poll(ceilometer, "cpu", tick=tick)
    ceilometer.publish_to(ceilometer.file_publisher())
    ceilometer.start_notification()
    ceilometer.start_polling()

    def looks():
        return ceilometer.report().get("stock", {}).get("polls", 0)

    wait_until(lambda: looks() >= 9, "many idle ticks")
    idle, seen = ceilometer.samples("cpu"), looks()
    wait_until(lambda: looks() > seen, "the end of a tick")
    guest.set_load(1)
    started = time.time()
    wait_until(lambda: len(ceilometer.samples("cpu")) > len(idle), "the change")

    change = ceilometer.samples("cpu")[len(idle)]
    note = change["resource_metadata"]["tiered"]
    stamped = datetime.fromisoformat(change["timestamp"]).replace(tzinfo=UTC).timestamp()
    previous_tick, previous_time, _ = note["before"][-1]
    assert len(idle) <= 3
    assert previous_tick == note["tick"] - 1
    # No look came between the start of the work and the one that was sent.
    assert previous_time < started < stamped
    assert ceilometer.report()["watch"]["state"] == "on"
