"""Each type of resource's life, through Ceilometer's definitions, in the ledger and in files."""

import json
import random
from pathlib import Path

import pytest
import yaml

from analytics.usage.resource_types import ResourceTypes, shipped_types
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import matches_any
from ceilometer_tiered.core.times import DAY, HOUR
from ceilometer_tiered.node.ledger_sink import (
    EVENTS,
    meters_for,
    with_definitions,
    without_definitions,
)
from tests.support.cli import invoke, json_of
from tests.support.service.openstack import (
    STOCK_DEFINITIONS,
    VOLUME_TYPES,
    Instance,
    Volume,
    floating_ip,
    id_of,
    load_balancer,
    notify,
)
from tests.support.service.usage import FEBRUARY, JANUARY, configured, event, sample, series

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "etc/service/public-cloud.yaml"
GIB = 2**30


def charged(match, usage=None):
    return f"- {{match: {match}, charged: true{f', usage: {usage}' if usage else ''}}}\n"


def bills(folder, profiles, messages, *groupby, interval=HOUR):
    """January's totals. In any order the ledger gives them, and so does `usage compute`."""
    books, error = configured(folder, profiles)
    assert error is None
    books.site.set("ledger", interval=interval)
    shuffled = random.Random(0).sample(messages, len(messages))
    for part in range(4):
        books.feed(shuffled[part::4])
    assert books.audit().differences == []
    (capture := folder / "capture.jsonl").write_text("\n".join(map(json.dumps, messages)))
    times = ("--since", "2024-01-01", "--until", "2024-02-01", "--interval", interval)
    how = ("--profiles", folder / "profiles.yaml", "--period", "month")
    totals = books.totals("2024-01", None, "resource")
    assert known(json_of("usage", "compute", capture, *how, *times)) == known(totals)
    return books.totals("2024-01", None, *groupby) if groupby else totals


def known(rows):
    keys = ("resource_id", "meter", "calculation", "quantity", "marks")
    return sorted([row[key] for key in keys] for row in rows if row["quantity"] is not None)


def by_name(totals):
    return {t["resource_name"]: (t["quantity"], *t["marks"]) for t in totals}


def hours(first, last):
    return range(JANUARY + first * HOUR, JANUARY + last * HOUR + 1, HOUR)


def polls(vm, first, last):
    return [each for time in hours(first, last) for each in vm.poll(time)]


def failed_build(name):
    vm = Instance(name, JANUARY)
    sent = vm.tell(JANUARY, "create.start") + vm.tell(JANUARY + 25, "create.error")
    vm.state = "error"
    return vm, sent


def pausing(name, work, state, undo):
    """It runs for two hours, is in a state for five, and runs for three more."""
    vm = Instance(name, JANUARY)
    sent = vm.build() + polls(vm, 1, 2) + vm.do(JANUARY + 2 * HOUR + 36, work, state)
    sent += vm.do(JANUARY + 7 * HOUR + 36, undo, "active") + polls(vm, 8, 10)
    return sent + vm.delete(JANUARY + 10 * HOUR)


def paused_instances():
    return [
        *pausing("stopped", "power_off", "stopped", "power_on"),
        *pausing("shelved", "shelve_offload", "shelved_offloaded", "unshelve"),
        *pausing("binned", "soft_delete", "soft-delete", "restore"),
        *pausing("broken", "live_migration", "error", "rebuild"),
    ]


def test_an_instance_is_billed_from_its_successful_build_to_its_deletion(tmp_path):
    vm, sent = failed_build("failed")
    sent += vm.delete(JANUARY + 10 * DAY)
    vm, unheard = failed_build("no events")
    sent += [each for each in unheard + vm.delete(JANUARY + 900) if "traits" not in each]
    vm, mended = failed_build("rebuilt")
    sent += mended + vm.do(JANUARY + DAY, "rebuild", "active", launched=JANUARY + DAY)
    sent += vm.delete(JANUARY + DAY + 3 * HOUR) + paused_instances()
    vm = Instance("emptied from the bin", JANUARY)
    sent += vm.build() + vm.do(JANUARY + HOUR, "soft_delete", "soft-delete", deleted=JANUARY + HOUR)
    sent += vm.delete(JANUARY + 7 * DAY)
    vm = Instance("older than the ledger", 0)
    sent += polls(vm, -1, 20) + polls(vm, 26, 30)
    vm = Instance("stopped for good", JANUARY)
    sent += vm.build() + polls(vm, 1, 3) + vm.do(JANUARY + 3 * HOUR + 9, "power_off", "stopped")
    vm = Instance("deleted unheard", JANUARY)
    sent += vm.build() + polls(vm, 1, 3)

    assert by_name(bills(tmp_path, charged("{meter: vcpus}"), sent)) == {
        "failed": (0,),
        "no events": (0,),
        "rebuilt": (6,),
        "stopped": (20,),
        "shelved": (10,),
        "binned": (10,),
        "broken": (10,),
        "emptied from the bin": (2,),
        "older than the ledger": (60,),
        "stopped for good": (2 * 744,),
        "deleted unheard": (6, "silent"),
    }


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("active", {"stopped": 10, "shelved": 10, "binned": 10, "broken": 10}),
        ("[active, error]", {"stopped": 10, "shelved": 10, "binned": 10, "broken": 20}),
        ("[shutoff, soft-delete]", {"stopped": 10, "binned": 10, "broken": 0}),
    ],
)
def test_a_profile_that_names_states_bills_those(tmp_path, states, expected):
    profiles = charged(f"{{meter: vcpus, metadata: {{status: {states}}}}}")

    totals = bills(tmp_path, profiles, paused_instances())

    assert by_name(totals) == {name: (quantity,) for name, quantity in expected.items()}


@pytest.mark.parametrize("key", ["flavor_name", "flavor.name", "instance_type"])
def test_a_flavor_has_one_name_in_polls_and_notifications(tmp_path, key):
    vm = Instance("resized", JANUARY)
    sent = vm.build() + polls(vm, 1, 2)
    vm.vcpus = 8
    sent += vm.do(JANUARY + 2 * HOUR + 1800, "finish_resize") + polls(vm, 3, 5)
    sent += vm.delete(JANUARY + 5 * HOUR + 900)

    totals = bills(tmp_path, charged(f"{{meter: memory, metadata: {{{key}: c8}}}}"), sent)

    assert by_name(totals) == {"resized": (2.75 * 8192,)}


def test_monthly_reports_are_not_waited_for(tmp_path):
    vm = Instance("audited", JANUARY - 70 * DAY)
    sent = vm.build() + vm.tell(JANUARY - 31 * DAY, "exists") + vm.tell(JANUARY, "exists")

    assert by_name(bills(tmp_path, charged("{meter: vcpus}"), sent)) == {"audited": (2 * 744,)}


def listed(volume, first, last):
    return [each for time in hours(first, last) for each in volume.poll(time)]


def test_a_volume_ends_with_its_event_or_when_a_listing_lacks_it(tmp_path):
    kept, grouped, unmanaged, unheard, failed, never = (
        Volume(name, JANUARY)
        for name in ("kept", "grouped", "unmanaged", "unheard", "failed", "no")
    )
    sent = kept.build() + listed(kept, 1, 40) + kept.delete(JANUARY + 40 * HOUR)
    for each in (grouped, unmanaged, unheard):
        sent += each.build() + listed(each, 1, 10) + each.do(JANUARY + 10 * HOUR + 900, "detach")
    sent += unmanaged.do(JANUARY + 10 * HOUR + 1800, "unmanage")
    sent += unheard.do(JANUARY + 10 * HOUR + 1800, "unmanage", is_enabled=False)
    sent += failed.tell(JANUARY, "create.start")
    failed.status = "error"
    sent += listed(failed, 1, 20) + failed.delete(JANUARY + 20 * HOUR + 9)
    sent += never.tell(JANUARY, "create.start")
    last = Volume("in an outage", JANUARY)
    sent += last.build() + listed(last, 1, 40)
    usage = "[{calculation: integral}, {calculation: max}]"

    totals = bills(tmp_path, charged("{meter: volume.size}", usage), sent)

    assert by_name(t for t in totals if t["calculation"] == "integral") == {
        "kept": (4000,),
        "grouped": (1025,),
        "unmanaged": (1050,),
        "unheard": (1025,),
        "failed": (0,),
        "in an outage": (4000, "silent"),
    }
    highest = by_name(t for t in totals if t["calculation"] == "max")
    assert highest.keys().isdisjoint({"no", "failed"})


def test_a_creation_that_only_began_has_no_highest_size(tmp_path):
    sent = Volume("begun", JANUARY).tell(JANUARY, "create.start")

    totals = bills(tmp_path, charged("{meter: volume.size}", "{calculation: max}"), sent)

    assert by_name(totals) == {"begun": (None, "silent")}


@pytest.mark.parametrize(("is_heard", "expected"), [(True, [21_600, 2400]), (False, [None])])
def test_a_transfer_splits_a_volume_between_its_projects(tmp_path, is_heard, expected):
    volume = Volume("sold", JANUARY, project="seller")
    sent = volume.build() + volume.do(JANUARY + DAY, "transfer.accept", project="buyer") * is_heard
    sent += volume.delete(JANUARY + 10 * DAY)
    books, _ = configured(tmp_path, charged("{meter: volume.size}"))

    books.feed(sent)

    totals = books.totals("2024-01", None, "project")
    assert [total["quantity"] for total in totals] == expected
    assert totals[-1]["marks"] == ([] if is_heard else ["gap"])


@pytest.mark.parametrize("called", ["ssd", VOLUME_TYPES["ssd"]])
def test_a_volumes_type_is_known_by_name_from_any_volumes_poll(tmp_path, called):
    brief, polled = Volume("never polled", JANUARY), Volume("polled", JANUARY)
    other = Volume("other", JANUARY, volume_type="hdd")
    sent = brief.build() + brief.delete(JANUARY + 1800)
    for each in (polled, other):
        sent += each.build() + listed(each, 1, 5) + each.delete(JANUARY + 6 * HOUR)

    totals = bills(tmp_path, charged(f"{{metadata: {{volume_type: {called}}}}}"), sent)

    assert by_name(totals) == {"never polled": (50,), "polled": (600,)}


def test_rows_get_a_types_name_once_it_is_known(books):
    books.site.set("ledger", metadata=["volume_type"], interval=HOUR)
    books.charge(meter="volume.size")
    volume = Volume("v", JANUARY)
    books.feed(volume.build())
    assert [t["volume_type"] for t in books.totals("2024-01", None, "volume_type")] == [
        VOLUME_TYPES["ssd"]
    ]

    books.feed(listed(volume, 1, 2) + volume.delete(JANUARY + 3 * HOUR))

    totals = books.totals("2024-01", None, "volume_type")
    assert [(t["volume_type"], t["quantity"]) for t in totals] == [("ssd", 300)]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_backups_shares_snapshots_and_images_last_until_they_are_deleted(tmp_path, is_enabled):
    sent = []
    for kind in ("backup", "share", "snapshot"):
        for name, end in ((f"kept {kind}", None), (f"deleted {kind}", JANUARY + DAY)):
            payload = {f"{kind}_id": id_of(name), "display_name": name, "name": name, "size": 100}
            payload |= dict.fromkeys(("tenant_id", "project_id"), name) | {"volume_size": 100}
            steps = [
                (JANUARY, "create.start", "creating"),
                (JANUARY + 360, "create.end", "available"),
            ]
            steps += [(end, "delete.end", "deleted")] * bool(end)
            for time, work, status in steps:
                told = payload | {"status": status, "proto": "NFS"}
                sent += notify(time, f"{kind}.{work}", told, is_enabled)
    image = {"id": "image", "name": "image", "owner": "p", "size": 100, "status": "active"}
    sent += notify(JANUARY, "image.upload", image)
    sent += notify(JANUARY + DAY, "image.delete", image | {"status": "deleted"})

    totals = bills(tmp_path, charged("{meter: '*.size'}"), sent)

    assert by_name(totals) == {
        **{f"kept {kind}": (74_400,) for kind in ("backup", "share", "snapshot")},
        **{f"deleted {kind}": (2400,) for kind in ("backup", "share", "snapshot")},
        "image": (2400,),
    }


def test_a_status_code_counts_as_one_resource(tmp_path):
    sent = [each for time in hours(0, 2) for each in floating_ip(time, "address")]
    sent += [each for time in hours(1, 10) for each in load_balancer(time, "balancer")]
    sent += [each for time in hours(1, 3) for each in load_balancer(time, "bad", "ERROR", "ERROR")]
    for time, work in ((JANUARY, "create"), (JANUARY + 10 * HOUR + 900, "delete")):
        payload = {"loadbalancer_id": id_of("balancer"), "project_id": "p"}
        sent += notify(time, f"octavia.loadbalancer.{work}.end", payload)

    totals = bills(tmp_path, charged("{meter: [ip.floating, loadbalancer.operating]}"), sent)

    assert by_name(totals) == {"192.0.2.9": (2,), "balancer": (10.25,), "bad": (0,)}
    assert {total["unit"] for total in totals} == {"ip-hours", "load_balancer-hours"}


@pytest.mark.parametrize(
    ("values", "quantity"),
    [
        ([3_000_000, 3_000_100, 1_000_200, 1_000_300], 200),
        ([5000, 5100, 4900, 5000, 5100, 5200, 5300], 500),
        ([5000, 5100, 40, 140], 200),
    ],
)
def test_a_log_that_is_trimmed_was_not_reset(tmp_path, values, quantity):
    sent = series(JANUARY, values, HOUR, meter="radosgw.api.request")

    [total] = bills(tmp_path, charged("{meter: radosgw.api.request}"), sent)

    assert (total["calculation"], total["quantity"], total["marks"]) == ("increase", quantity, [])


def test_stored_bytes_hold_across_an_outage_and_are_marked_only_if_they_changed(tmp_path):
    sent = [
        sample(JANUARY + hour * HOUR, size, "storage.objects.size", name)
        for name, last in (("same", 10), ("grown", 30))
        for hour, size in ((0, 10), (1, 10), (7, last), (8, last))
    ]

    totals = bills(tmp_path, charged("{meter: storage.objects.size}"), sent)

    assert [(t["quantity"], t["marks"]) for t in totals] == [(100, ["gap"]), (80, [])]


def traffic(vm, start, values, tap="tap0"):
    return [
        each
        for number, value in enumerate(values)
        for each in vm.poll(
            JANUARY + start + 300 * number, "network.outgoing.bytes", value, vm.nic(tap)
        )
    ]


def test_a_known_restart_or_creation_settles_where_a_counter_starts(tmp_path):
    def made(name):
        vm = Instance(name, JANUARY)
        return vm, vm.build()

    vm, sent = made("burst")
    sent += traffic(vm, 150, [10, 11, 12, 30_000]) + vm.do(JANUARY + 1200, "reboot")
    sent += traffic(vm, 1350, [20, 21, 22])
    vm, more = made("job")
    for day in range(3):
        more += vm.do(JANUARY + day * DAY, "power_on", "active") * bool(day)
        more += traffic(vm, day * DAY + 290, [5000 + 9 * day, 5001 + 9 * day])
        more += vm.do(JANUARY + day * DAY + 700, "power_off", "stopped")
    sent += more
    vm, more = made("polled during its reboot")
    sent += more + traffic(vm, 300, [1000, 2000, 5, 900, 1900])
    sent += vm.tell(JANUARY + 890, "reboot.start") + vm.tell(JANUARY + 910, "reboot.end")
    vm, more = made("went on along its line")
    sent += more + traffic(vm, 300, range(100, 3100, 100)) + vm.do(JANUARY + 7000, "reboot")
    vm, more = made("born in an outage")
    sent += more + traffic(vm, 6 * HOUR, [600, 610, 620])
    vm, more = made("swapped")
    sent += more + traffic(vm, 300, range(1, 13)) + traffic(vm, 3900, range(1, 61), "tap1")
    sent += vm.delete(JANUARY + 6 * HOUR + 9)

    totals = bills(tmp_path, charged("{meter: network.*}"), sent, interval=300)

    assert sorted((t["resource_name"], t["quantity"], *t["marks"]) for t in totals) == [
        ("born in an outage", 620),
        ("burst", 30_022),
        ("job", 15_030),
        ("polled during its reboot", 3900),
        ("swapped", 12),
        ("swapped", 60),
        ("went on along its line", 3000, "handover"),
    ]


def test_a_rise_across_an_outage_marks_only_the_periods_that_share_it(books):
    books.charge(meter="network.*")
    vm = Instance("vm", JANUARY)
    times = (300, 6 * HOUR, DAY + 2 * HOUR, FEBRUARY - JANUARY + HOUR)

    def marks(*asked):
        return [total["marks"] for total in books.totals(*asked)]

    books.feed(vm.build() + traffic(vm, times[0], [1]) + traffic(vm, times[1], [2]))
    assert marks("2024-01", None, "hour")[:6] == [["gap"]] * 6
    assert marks("2024-01", None, "day") == [[]]
    books.feed(traffic(vm, times[2], [3]))
    assert (marks("2024-01", None, "day"), marks()) == ([["gap"]] * 2, [[]])
    books.feed(traffic(vm, times[3], [4]))
    assert marks("2024-01", "2024-03", "month") == [["gap"]] * 2
    assert books.audit().differences == []


def test_the_example_bills_a_whole_cloud(tmp_path):
    sent = pausing("stopped", "power_off", "stopped", "power_on")
    vm, volume = Instance("large", JANUARY, vcpus=8), Volume("volume", JANUARY)
    sent += vm.build() + vm.poll(JANUARY + HOUR, "network.outgoing.bytes", 3 * GIB, vm.nic())
    sent += vm.delete(JANUARY + HOUR) + volume.build() + volume.poll(JANUARY + HOUR)
    sent += volume.delete(JANUARY + 2 * HOUR)
    sent += [each for time in hours(0, 2) for each in floating_ip(time, "address")]
    sent += series(JANUARY, [5 * GIB] * 3, HOUR, meter="radosgw.objects.size", resource="p")
    profiles = EXAMPLE.read_text().partition("profiles:\n")[2]

    totals = bills(tmp_path, profiles, sent, "flavor")

    assert [(t["meter"], t["quantity"], t["unit"]) for t in totals if t["flavor"] != "c2"] == [
        ("ip.floating", 2, "address-hours"),
        ("volume.size", 200, "GiB-hours"),
        ("network.outgoing.bytes", 3, "GiB"),
        ("vcpus", 1, "instance-hours"),
        ("radosgw.objects.size", 10, "GiB-hours"),
    ]
    assert [t["quantity"] for t in totals if t["flavor"] == "c2"] == [10]


def test_a_count_is_of_the_resources_that_were_billed(tmp_path):
    vm, sent = failed_build("failed")
    sent += vm.delete(JANUARY + DAY) + paused_instances()

    [total] = bills(tmp_path, charged("{meter: vcpus}", "{calculation: count}"), sent, "project")

    assert (total["quantity"], total["unit"]) == (4, "count")


def test_a_charge_that_matches_nothing_is_named(tmp_path):
    profiles = charged("{meter: m}") + "- {name: shop, match: {project: Shop}, charged: true}\n"
    books, _ = configured(tmp_path, profiles)
    sent = series(JANUARY, [1, 1], project="shop")
    (capture := tmp_path / "capture.jsonl").write_text("\n".join(map(json.dumps, sent)))

    books.feed(sent)
    how = ("--profiles", tmp_path / "profiles.yaml", "--period", "day")

    assert books.usage.status()["unmatched_charges"] == ["shop (profiles.yaml)"]
    assert invoke("usage", "compute", capture, *how).stderr.splitlines() == [
        "warning: shop (profiles.yaml) is charged, but matches no series in this history"
    ]


def test_a_site_adds_a_type_and_extends_a_shipped_one(books, tmp_path):
    (own := tmp_path / "types.yaml").write_text(
        "cluster: {prefix: kube.cluster, id: uuid, events: {created: up, deleted: down},"
        " meters: {size: m.nodes}}\n"
        "volume: {states: {error: maintenance}}\n"
    )
    books.site.set("ledger", resource_types=[str(own)], interval=HOUR)
    books.charge(meter="*")
    sent = [sample(JANUARY, 3, "m.nodes", "k")]
    sent += [
        event(JANUARY + day * DAY, f"kube.cluster.{e}", None, uuid="k")
        for day, e in enumerate(("up", "down"))
    ]
    for hour, status in enumerate(["available", "maintenance", "error", "available", "available"]):
        sent.append(sample(JANUARY + hour * HOUR, 1, "volume.size", "vol", status=status))

    books.feed(sent)

    assert books.quantities() == [72, 2]
    own.write_text("volume:\n  meters: {sizes: m}\n")
    with pytest.raises(TieredError, match=r"types.yaml.*2.*unknown key 'sizes'"):
        ResourceTypes([own])


def test_enable_sends_the_events_and_polls_that_the_table_reads():
    for each in shipped_types().all():
        if each.prefix and each.name != "network_service":
            assert matches_any(f"{each.prefix[0]}.create.end", EVENTS), each.name
        for size in each.in_metadata:
            assert meters_for([size.meter]) == [size.meter, "cpu", "power.state"]
    assert meters_for(["*"]) == ["*"]
    deployed = yaml.safe_load((ROOT / "deploy/ledger/event_pipeline.yaml").read_text())
    assert tuple(deployed["sources"][0]["events"]) == EVENTS


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_sites_own_event_definitions_are_kept(indent):
    own = f"{indent}- {{event_type: backup.*, traits: {{mine: {{fields: payload.x}}}}}}\n"
    stock = STOCK_DEFINITIONS.read_text()

    added = yaml.safe_load(with_definitions(Path(), own))

    backups = [each["traits"] for each in added if each["event_type"] == "backup.create.*"]
    assert [{"mine", "resource_id"} <= traits.keys() for traits in backups] == [True]
    enabled = with_definitions(Path(), stock)
    assert with_definitions(Path(), enabled) == enabled != stock
    assert without_definitions(Path(), enabled) == stock
