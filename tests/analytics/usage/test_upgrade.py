"""A month that release 0.2.0 closed keeps its rules, and its open months get today's."""

import json
import random
import sys
from pathlib import Path

import pytest

from analytics.usage.ledger.backup import restore
from ceilometer_tiered.core.times import HOUR
from tests.support.service.openstack import Instance, Volume, floating_ip, id_of
from tests.support.service.usage import FEBRUARY, configured

BACKUP = Path(__file__).parents[2] / "release/0.2.0/lifetimes.backup"
PROFILES = "- {match: {meter: [vcpus, cpu, volume.size, ip.floating]}, charged: true}\n"
START = FEBRUARY - 6 * HOUR


def messages():
    """Each begins six hours before January ends."""
    failed, burst = Instance("failed", START), Instance("burst", START)
    sent = failed.tell(START, "create.start") + failed.tell(START + 9, "create.error")
    failed.state = "error"
    sent += failed.delete(FEBRUARY + 6 * HOUR) + burst.build()
    for hour, value in enumerate([10, 11, 12, 9000, 20, 21, 22], 1):
        sent += burst.poll(START + hour * HOUR - 60, "cpu", value)
    sent += burst.do(START + 4 * HOUR, "reboot") + burst.delete(FEBRUARY + HOUR)
    gapped, ended = Volume("gapped", START), Volume("ended", START)
    sent += gapped.build() + gapped.poll(START + HOUR) + gapped.poll(START + 5 * HOUR)
    sent += gapped.delete(FEBRUARY + 2 * HOUR) + ended.build() + ended.delete(FEBRUARY + 3 * HOUR)
    return sent + [each for hour in range(9) for each in floating_ip(START + hour * HOUR, "ip")]


def random_life(name, draw):
    """A day or so of an instance and a volume, with lost messages and counters that misbehave."""
    now = FEBRUARY - draw.randrange(10, 30) * HOUR
    vm, disk = Instance(name, now), Volume(f"{name} disk", now)
    sent, total = [*vm.build(), *disk.build()] * (draw.random() < 0.7), draw.choice([0, 9000])
    vm.state, vm.launched, disk.status = "active", now, "available"
    works = {"power_off": "stopped", "shelve_offload": "shelved_offloaded", "reboot": "active"}
    while (now := now + draw.choice([1] * 12 + [2, 3, 6]) * HOUR) < FEBRUARY:
        total = draw.choice([total] * 15 + [0, total * 9 // 10]) + draw.randrange(50)
        if vm.state == "active":
            sent += vm.poll(now, "cpu", draw.choice([total] * 14 + [0, total * 50]))
            gauge = vm.poll(now, "memory.usage", draw.randrange(1, 9))
            sent += [each | {"counter_type": "gauge"} for each in gauge]
        sent += disk.poll(now) * (draw.random() < 0.8)
        at, chance, told = now + draw.randrange(1, HOUR), draw.random(), []
        if vm.state != "active" and chance < 0.4:
            told, total = vm.do(at, draw.choice(["power_on", "unshelve"]), "active"), 0
        elif chance < 0.12:
            told = vm.do(at, *draw.choice(list(works.items())))
        elif chance < 0.18:
            told = vm.do(at, "finish_resize", vcpus=draw.choice([1, 4]))
            told += disk.do(at, "resize", size=disk.size + 10)
        elif chance < 0.26:
            vm.host = draw.choice(["node-a", "node-b"])
        elif chance < 0.4:
            told = vm.tell(at, "exists") + disk.tell(at, "exists")
        elif chance > 0.97:
            return sent + vm.delete(at)[: draw.choice([5, 99])] + disk.delete(at)
        sent += told * (draw.random() < 0.8)
    return sent


def test_an_audit_finds_every_row_that_the_release_made_of_random_lives(tmp_path):
    books, _ = configured(tmp_path, PROFILES)
    restore(books.usage.ledger, BACKUP.with_name("random.backup"))

    audit = books.audit("2024-01")

    assert audit.series > 150
    assert (audit.differences, audit.checksum_holds) == ([], True)


@pytest.fixture
def upgraded(tmp_path):
    books, _ = configured(tmp_path, PROFILES)
    books.site.set("ledger", interval=HOUR)
    restore(books.usage.ledger, BACKUP)
    return books


def bills(books, month):
    names = {id_of(name): name for name in ("failed", "burst", "gapped", "ended", "ip")}
    return {
        (names[t["resource_id"]], t["meter"], *filter(None, [t["adjusts"]])): t["quantity"]
        for t in books.totals(month, None, "resource")
    }


def is_sound(books, month):
    audit = books.audit(month)
    return audit.series and not audit.differences and audit.checksum_holds is not False


def test_a_closed_month_stays_and_passes_its_audit_while_the_open_one_is_mended(upgraded):
    closed = upgraded.totals("2024-01", None, "resource,hour")
    assert is_sound(upgraded, "2024-01")
    assert bills(upgraded, "2024-01")["failed", "vcpus"] == 12
    assert bills(upgraded, "2024-02")["ip", "ip.floating"] == 6

    upgraded.feed([])

    assert upgraded.totals("2024-01", None, "resource,hour") == closed
    assert (is_sound(upgraded, "2024-01"), is_sound(upgraded, "2024-02")) == (True, True)
    february = bills(upgraded, "2024-02")
    assert (february["ip", "ip.floating"], february["failed", "vcpus"]) == (2, None)
    assert not any("2024-01" in key for key in february)


def test_an_end_that_the_release_recorded_can_be_undone(upgraded):
    upgraded.usage.correcting("clerk", "it was alive").undo(1)
    upgraded.feed([])

    february = bills(upgraded, "2024-02")
    assert (february["ended", "volume.size", "2024-01"], february["ended", "volume.size"]) == (
        100,
        300,
    )
    assert is_sound(upgraded, "2024-01")


if __name__ == "__main__":
    given = {"profiles": PROFILES, "messages": messages(), "ended": id_of("ended")}
    if sys.argv[2:] == ["random"]:
        lives = [each for n in range(60) for each in random_life(str(n), random.Random(n))]
        given["messages"] += lives
        given["profiles"] += "- {match: {meter: memory.usage}, charged: true}\n"
    Path(sys.argv[1]).write_text(json.dumps(given))
