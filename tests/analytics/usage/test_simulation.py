"""A month of a seeded cloud, billed by the ledger and checked against what was really used.

Things happen just after a poll, since no sample can tell when in its interval a counter was reset.
"""

import random
from collections import defaultdict
from fractions import Fraction

import pytest

from ceilometer_tiered.core.times import DAY, HOUR
from tests.support.service.openstack import Instance, Volume
from tests.support.service.usage import FEBRUARY, JANUARY, configured

TICK = HOUR
RATE = 10**9
OUTAGE = range(JANUARY + 14 * DAY + 21 * HOUR, JANUARY + 15 * DAY + 3 * HOUR)
PROFILES = """\
- {match: {meter: [vcpus, cpu]}, charged: true}
- {match: {meter: volume.size, metadata: {volume_type: ssd}}, charged: true}
"""
LEADS_TO = {
    "power_off": "stopped",
    "shelve_offload": "shelved_offloaded",
    "soft_delete": "soft-delete",
}
WAKES = {"stopped": "power_on", "shelved_offloaded": "unshelve", "soft-delete": "restore"}


class Cloud:
    """`faults` is the chance that a message is lost, and that a counter is misread.

    No poll is made during the outage. If `is_calm`, no instance is touched in it either.
    """

    def __init__(self, seed, faults, is_calm=False):
        self.rng, self.faults, self.is_calm = random.Random(seed), faults, is_calm
        self.sent, self.truth = [], defaultdict(Fraction)
        for number in range(4):
            self.instance(f"vm-{number}")
            self.volume(f"vol-{number}", is_polled=number % 2)
        self.rebooting("hourly")
        self.failed("failed")
        self.old("old")
        self.volume("unmanaged", is_polled=True, end="unmanage")
        self.volume("grouped", is_polled=True, end=None)

    def send(self, time, messages, may_be_lost=True):
        for message in messages:
            if not may_be_lost or self.rng.random() >= self.faults:
                self.sent.append((time + self.rng.choice([0] * 30 + [3 * HOUR]), message))

    def poll(self, time, messages):
        if time not in OUTAGE:
            self.send(time, messages)

    def lifetime(self):
        first = self.rng.randrange(OUTAGE[0] - 8 * DAY, OUTAGE[0] - DAY, TICK)
        return range(first, self.rng.randrange(OUTAGE.stop + DAY, FEBRUARY - 9 * DAY, TICK), TICK)

    def volume(self, name, is_polled, end="delete"):
        rng, times = self.rng, self.lifetime()
        volume = Volume(name, times[0], rng.randrange(1, 500))
        self.send(times[0], volume.build())
        sold = rng.choice(times[9:-9])
        for time in times:
            if time == sold:
                # Nothing but this one event tells when, to better than a poll's interval.
                sale = volume.do(time, "transfer.accept", project="buyer")
                self.send(time, sale, may_be_lost=False)
            elif time > times[0] and rng.random() < 0.005:
                self.send(time, volume.do(time, "resize", size=volume.size + rng.randrange(1, 99)))
            elif is_polled and time > times[0]:
                self.poll(time, volume.poll(time))
            self.truth[volume.project, volume.id, "volume.size"] += volume.size
        if end == "delete":
            self.send(times.stop, volume.delete(times.stop))
        else:
            # Only a listing without it tells that it has gone with its group.
            self.send(times.stop, volume.poll(times.stop), may_be_lost=False)
            self.send(times.stop, volume.do(times.stop, end) if end else [])

    def instance(self, name):
        rng, times = self.rng, self.lifetime()
        vm, cpu, calm_until = Instance(name, times[0]), 0, times[0] + 8 * TICK

        def size():
            return vm.vcpus * (vm.state in ("active", "stopped"))

        self.send(times[0], vm.build())
        for time in times:
            if time > times[0] and vm.state == "active":
                value = cpu
                if time >= calm_until and rng.random() < self.faults:
                    value = rng.choice([0, cpu - RATE // 2, cpu * 1000, cpu // 3])
                    # A spike just before a restart is a burst, for all that anyone can tell.
                    calm_until = time + 4 * TICK
                if value != cpu and time + TICK in OUTAGE:
                    value = cpu
                self.poll(time, vm.poll(time, "cpu", value))
            is_spared = self.is_calm and OUTAGE[0] - TICK <= time < OUTAGE.stop
            if calm_until <= time < times[-1] - 4 * TICK and rng.random() < 0.04 and not is_spared:
                calm_until, before, cpu = time + 8 * TICK, size(), 0
                self.send(time, self.change(vm, time + 2))
                self.truth["p", vm.id, "vcpus"] += Fraction(2, HOUR) * (before - size())
            if vm.state == "active":
                cpu += (used := rng.randrange(RATE, 2 * RATE))
                self.truth["p", vm.id, "cpu"] += used
            self.truth["p", vm.id, "vcpus"] += size()
        if vm.state == "active":
            self.poll(times.stop, vm.poll(times.stop, "cpu", cpu))
        self.send(times.stop, vm.delete(times.stop))

    def change(self, vm, time):
        if vm.state != "active":
            return vm.do(time, WAKES[vm.state], "active")
        work = self.rng.choice(["finish_resize", "reboot", "rebuild", *LEADS_TO])
        if work == "finish_resize":
            vm.vcpus, vm.host = self.rng.choice([1, 2, 4, 8]), self.rng.choice(["node-a", "node-b"])
        return vm.do(time, work, LEADS_TO.get(work))

    def rebooting(self, name):
        """Each poll is of a new counter, and is as likely to be above the last as below."""
        times = range(JANUARY + DAY, JANUARY + 2 * DAY, TICK)
        vm = Instance(name, times[0])
        self.send(times[0], vm.build())
        for time in times:
            self.send(time, vm.do(time + 2, "reboot") if time > times[0] else [])
            used = self.rng.randrange(RATE, 2 * RATE)
            self.poll(time + TICK, vm.poll(time + TICK, "cpu", used))
            self.truth["p", vm.id, "cpu"] += used
            self.truth["p", vm.id, "vcpus"] += vm.vcpus
        self.send(times.stop, vm.delete(times.stop))

    def failed(self, name):
        times = self.lifetime()
        vm = Instance(name, times[0], vcpus=8)
        self.send(
            times[0], vm.tell(times[0], "create.start") + vm.tell(times[0] + 9, "create.error")
        )
        vm.state = "error"
        self.send(times[0], vm.tell(times[0] + 10, "update"))
        self.send(times.stop, vm.delete(times.stop))
        self.truth["p", vm.id, "vcpus"] = 0

    def old(self, name):
        """An instance and a volume from before the ledger, of which no event ever tells."""
        vm, volume = Instance(name, 0), Volume(f"{name} volume", 0)
        volume.status = "available"
        times = range(JANUARY + 4 * DAY, FEBRUARY - 7 * DAY, TICK)
        for time in (*times, times.stop):
            polls = vm.poll(time, "cpu", time * 10**6) + volume.poll(time)
            if time in (times[0], times.stop):
                self.send(time, polls, may_be_lost=False)
            else:
                self.poll(time, polls)
        self.truth["p", vm.id, "cpu"] = len(times) * TICK * 10**6
        self.truth["p", vm.id, "vcpus"] = len(times) * vm.vcpus
        self.truth["p", volume.id, "volume.size"] = len(times) * volume.size


def billed(folder, cloud):
    books, _ = configured(folder, PROFILES)
    books.site.set("ledger", interval=TICK)
    by_days = defaultdict(list)
    for time, message in cloud.sent:
        by_days[time // (2 * DAY)].append(message)
    for days, messages in sorted(by_days.items()):
        books.site.now = (days + 1) * 2 * DAY
        cloud.rng.shuffle(messages)
        books.feed(messages)
    books.site.now = FEBRUARY + 2 * DAY
    books.feed([])
    assert books.audit().differences == []
    totals = books.totals("2024-01", None, "project,resource")
    bills = {
        (t["project_id"], t["resource_id"], t["meter"]): (Fraction(t["exact"] or 0), t["marks"])
        for t in totals
    }
    assert bills.keys() == cloud.truth.keys()
    return books, bills


@pytest.mark.parametrize(("seed", "faults"), [(0, 0), (1, 0.002), (2, 0.02)])
def test_a_bill_is_never_above_the_truth_and_equals_it_unless_marked(tmp_path, seed, faults):
    cloud = Cloud(seed, faults)

    _, bills = billed(tmp_path, cloud)

    for key, (quantity, marks) in bills.items():
        excess = round(quantity - cloud.truth[key], 12)
        assert excess <= 0 if marks else excess == 0, (key, marks, float(excess))
    assert 2 * sum(not marks for _, marks in bills.values()) > len(bills)


def test_an_ordinary_month_with_an_outage_closes_unforced(tmp_path):
    cloud = Cloud(3, 0, is_calm=True)

    books, bills = billed(tmp_path, cloud)

    assert {key: round(bill[0] - cloud.truth[key], 12) for key, bill in bills.items()} == (
        dict.fromkeys(cloud.truth, 0)
    )
    assert books.usage.close("2024-01", "clerk")["closing"]["forced_past"] == []
