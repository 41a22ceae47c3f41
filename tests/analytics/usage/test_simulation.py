"""A month of a simulated cloud, billed by the ledger and checked against what was really used.

Things happen just after a poll, since no sample can tell when in its interval a counter was reset.
"""

import random
from collections import defaultdict
from fractions import Fraction

import pytest

from ceilometer_tiered.core.times import DAY, HOUR, format_time
from tests.support.service.usage import FEBRUARY, JANUARY, event, sample

TICK = HOUR
RATE = 10**9


class Cloud:
    """Sends what stock Ceilometer would. `faults` is the chance of each kind of fault."""

    def __init__(self, seed, faults):
        self.rng, self.faults = random.Random(seed), faults
        self.sent, self.truth = [], defaultdict(Fraction)

    def send(self, time, message):
        if self.rng.random() >= self.faults:
            self.sent.append((time + self.rng.choice([0] * 30 + [3 * HOUR]), message))

    def notify(self, time, resource, event_type, meter, size, **traits):
        """The work's start and its end, each as an event and as a sample."""
        for phase in ("start", "end"):
            self.send(time, event(time, f"{event_type}.{phase}", resource, **traits))
            metadata = {"launched_at": format_time(JANUARY - 99 * DAY)} if meter == "vcpus" else {}
            self.send(time, sample(time, size, meter, resource) | {"resource_metadata": metadata})

    def lifetime(self):
        first = self.rng.randrange(JANUARY, FEBRUARY - 3 * DAY, TICK)
        return range(first, self.rng.randrange(first + DAY, FEBRUARY - DAY, TICK), TICK)

    def volume(self, name, is_polled):
        size, times = self.rng.randrange(1, 500), self.lifetime()
        self.notify(times[0], name, "volume.create", "volume.size", size)
        for time in times:
            if time > times[0] and self.rng.random() < 0.005:
                size += self.rng.randrange(1, 100)
                self.notify(time, name, "volume.resize", "volume.size", size)
            elif is_polled:
                self.send(time, sample(time, size, "volume.size", name))
            self.truth[name, "volume.size"] += size
        self.notify(times.stop, name, "volume.delete", "volume.size", size)

    def instance(self, name):
        rng, times = self.rng, self.lifetime()
        count, host, cpu, state, calm_until = 2, "a", 0, "active", times[0] + 8 * TICK

        def notify(time, verb):
            self.notify(time, name, f"compute.instance.{verb}", "vcpus", count, state=state)

        def poll(time):
            if state == "active":
                value = cpu
                if time >= calm_until and rng.random() < self.faults:
                    value = rng.choice([0, cpu - RATE // 2, cpu * 1000, cpu // 3])
                labels = {"instance_host": host, "status": state}
                self.send(time, sample(time, value, "cpu", name, kind="cumulative", **labels))
                self.send(time, sample(time, count, "vcpus", name, **labels))
                return value != cpu
            return False

        notify(times[0], "create")
        for time in times:
            if time > times[0] and poll(time):
                # A spike just before a reset is a burst, for all that anyone can tell.
                calm_until = time + 4 * TICK
            now = time + 2
            if time >= calm_until and time < times[-1] - 4 * TICK and rng.random() < 0.03:
                calm_until = time + 8 * TICK
                verb = rng.choice(["resize", "migrate", "reboot", "power_off", "shelve_offload"])
                if state != "active":
                    verb, state = "power_on" if state == "stopped" else "unshelve", "active"
                else:
                    state = {"power_off": "stopped", "shelve_offload": "shelved"}.get(verb, state)
                before = count * (verb != "unshelve")
                count = rng.choice([1, 2, 4, 8]) if verb == "resize" else count
                host = rng.choice("abc") if verb in ("resize", "migrate", "unshelve") else host
                cpu = 0
                notify(now, verb)
                self.truth[name, "vcpus"] += Fraction(2, HOUR) * (
                    before - count * (state != "shelved")
                )
            if state == "active":
                cpu += (used := rng.randrange(RATE, 2 * RATE))
                self.truth[name, "cpu"] += used
            self.truth[name, "vcpus"] += count * (state != "shelved")
        poll(times.stop)
        notify(times.stop, "delete")


def billed(books, cloud):
    for number in range(6):
        cloud.instance(f"vm-{number}")
        cloud.volume(f"vol-{number}", is_polled=number % 2)
    books.site.set("ledger", interval=TICK)
    books.charge(meter="*")
    by_days = defaultdict(list)
    for time, message in cloud.sent:
        by_days[time // (4 * DAY)].append(message)
    for days, messages in sorted(by_days.items()):
        books.site.now = (days + 1) * 4 * DAY
        cloud.rng.shuffle(messages)
        books.feed(messages)
    assert books.audit().differences == []
    totals = books.totals("2024-01", None, "resource")
    assert len(totals) == len(cloud.truth)
    return {(t["resource_id"], t["meter"]): (Fraction(t["exact"]), t["marks"]) for t in totals}


@pytest.mark.parametrize(("seed", "faults"), [(0, 0), (1, 0.002), (11, 0.02)])
def test_a_bill_is_never_above_the_truth_and_equals_it_unless_marked(books, seed, faults):
    cloud = Cloud(seed, faults)

    bills = billed(books, cloud)

    for key, (quantity, marks) in bills.items():
        excess = round(quantity - cloud.truth[key], 12)
        assert excess <= 0 if marks else excess == 0, (key, marks, float(excess))
    unmarked = sum(not marks for _, marks in bills.values())
    assert unmarked >= (len(bills) - 3 if not faults else 3)
