"""A month that release 0.2.0 closed keeps its rules, and its open months get today's."""

import json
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
    Path(sys.argv[1]).write_text(json.dumps(given))
