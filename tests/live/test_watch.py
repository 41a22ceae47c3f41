"""The watch on real qemu guests, beside the stock pollsters."""

from importlib import metadata
from types import SimpleNamespace

import pytest
from ceilometer import service
from ceilometer.compute.discovery import InstanceDiscovery
from ceilometer.compute.pollsters import GenericComputePollster
from ceilometer.compute.virt.libvirt.inspector import LibvirtInspector

from ceilometer_tiered.agent.libvirt import BulkInspector
from ceilometer_tiered.agent.ticks import Tick
from ceilometer_tiered.agent.tiers import Tiers
from ceilometer_tiered.agent.watch import Watch, is_watchable
from ceilometer_tiered.agent.wiring import WrappedPollster
from ceilometer_tiered.core.plan import AS_STOCK
from tests.live.stack.programs import system_program
from tests.support.waiting import wait_until


@pytest.fixture
def node(hypervisor, tmp_path, monkeypatch):
    """Ceilometer's discovery and each pollster that the watch covers, in this process."""
    config = tmp_path / "ceilometer.conf"
    config.write_text(f"[DEFAULT]\nlibvirt_uri = {hypervisor.uri}\n")
    monkeypatch.setattr("oslo_log.log.setup", lambda *_: None)
    monkeypatch.setattr("ceilometer.nova_client.Client", lambda _: None)
    conf = service.prepare_service(["test"], [str(config)])
    inspector, discovery = LibvirtInspector(conf), InstanceDiscovery(conf)
    monkeypatch.setattr(GenericComputePollster, "_inspector", inspector, raising=False)
    entries = metadata.entry_points(group="ceilometer.poll.compute")
    stock = [
        SimpleNamespace(name=e.name, obj=e.load()(conf)) for e in entries if "tiered" not in e.name
    ]
    pollsters = list(filter(is_watchable, (WrappedPollster(each, 1, ()) for each in stock)))
    manager = SimpleNamespace(
        conf=conf,
        partition_coordinator=None,
        construct_group_id=str,
        discover=lambda *_: discovery.discover(None),
    )
    sent, numbers = [], iter(range(1000))
    watch = Watch(manager, pollsters, BulkInspector(inspector), Tiers(1, False, {}), sent.append)

    def by_stock():
        instances, cache = discovery.discover(None), {}
        found = (s for p in pollsters for s in p.extension.obj.get_samples(None, cache, instances))
        return {(sample.resource_id, sample.name): sample for sample in found}

    def watched():
        sent.clear()
        watch.poll(Tick(next(numbers), 1, 0, AS_STOCK))
        return {
            (resource.resource_id, each.name): SimpleNamespace(
                **resource._asdict(),
                resource_metadata=resource.metadata,
                type=each.type,
                unit=each.unit,
                volume=volume,
            )
            for each in list(sent)
            for resource, volume in zip(each.resources, each.volumes, strict=True)
        }

    return SimpleNamespace(conf=conf, stock=by_stock, watched=watched, watch=watch)


def described(sample):
    kept = ("type", "unit", "user_id", "project_id", "resource_metadata")
    return {name: getattr(sample, name) for name in kept}


@pytest.mark.parametrize("report_stopped", [False, True])
def test_every_reading_is_the_stock_pollsters_sample(node, hypervisor, report_stopped):
    node.conf.set_override("report_stopped_instance_metrics", report_stopped, "compute")
    paused, bare, stopped = (
        hypervisor.boot(load=1),
        hypervisor.boot(balloon=False),
        hypervisor.boot(),
    )
    stopped.stop()
    paused.pause()
    bare.pause()
    before, watched, after = node.stock(), node.watched(), node.stock()

    assert {key: described(s) for key, s in watched.items()} == {
        key: described(s) for key, s in before.items()
    }
    for key, sample in watched.items():
        low, high = sorted((before[key].volume, after[key].volume))
        # That drifts by itself, even in a paused guest.
        slack = 2 if key[1] == "memory.resident" else 0
        assert low - slack <= sample.volume <= high + slack, key
    assert len({meter for _, meter in watched}) >= 26
    assert node.watch.failure is None
    assert watched[paused.disk_resource_id, "disk.device.read.bytes"].volume > 0
    assert (paused.uuid, "memory") in watched
    assert (bare.uuid, "memory") not in watched
    assert ((stopped.uuid, "vcpus") in watched) is report_stopped
    # The plain total would not have passed.
    assert paused.domain.info()[4] != watched[paused.uuid, "cpu"].volume


@pytest.mark.parametrize("written", [0, 3])
def test_a_network_disks_sizes_come_from_the_bulk_call_and_are_stocks(
    node, hypervisor, supervisor, monkeypatch, written
):
    """Over NBD, which libvirt treats as it does RBD."""
    guest, folder = hypervisor.boot(hotplug=True), hypervisor.folder
    (image := folder / f"{guest.uuid}.image").write_bytes(bytes(8 << 20))
    address = image.with_suffix(".nbd")
    command = [system_program("qemu-nbd", "qemu-utils"), "-f", "raw", "-k", address, image]
    supervisor.start("qemu-nbd", command, folder).wait_until_ready(address.exists)
    guest.attach_network_disk("vdb", address)
    if written:
        guest.write("virtio-disk1", written << 20)
    sizes = [(f"{guest.uuid}-vdb", f"disk.device.{x}") for x in ("capacity", "allocation", "usage")]
    stock, asked, block_info = node.stock(), [], type(guest.domain).blockInfo

    def noting(domain, device):
        asked.append(device)
        return block_info(domain, device)

    monkeypatch.setattr(type(guest.domain), "blockInfo", noting)
    watched = node.watched()

    assert [watched[key].volume for key in sizes] == [stock[key].volume for key in sizes]
    assert stock[sizes[1]].volume == (written or 8) << 20
    assert asked == ["vda"]


def test_a_new_disk_is_in_the_next_reading(node, hypervisor):
    guest = hypervisor.boot(hotplug=True)
    key = f"{guest.uuid}-vdb", "disk.device.write.bytes"
    assert key not in node.watched()
    guest.attach_disk("vdb")
    assert key in node.watched()


def test_a_hung_guest_is_left_out_and_delays_no_other(node, hypervisor):
    hung, healthy = hypervisor.boot(), hypervisor.boot()
    assert (hung.uuid, "cpu") in node.watched()
    with hypervisor.hanging(hung):
        for _ in range(7):
            watched = node.watched()
            assert (healthy.uuid, "cpu") in watched
            assert (hung.uuid, "cpu") not in watched
            assert (hung.disk_resource_id, "disk.device.read.bytes") not in watched
    wait_until(lambda: (hung.uuid, "cpu") in node.watched(), "the guest to be back")
