"""Whatever way samples come, the ledger gives what exact arithmetic on all of them gives."""

import math
import random
from collections import defaultdict
from datetime import datetime
from fractions import Fraction
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from ceilometer_tiered.core.times import DAY, HOUR, format_time, parse_time
from tests.support.service.usage import FEBRUARY, sample

CALCULATIONS = ("sum", "min", "max", "last", "mean", "integral", "increase", "p95")
# Each share of a rise is cut at the 18th place.
CUT = Fraction(1, 10**16)
WRITTEN = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "month": "%Y-%m"}


def deliver(books, samples, rng, batches=8):
    samples = samples + rng.choices(samples, k=len(samples) // 3)
    rng.shuffle(samples)
    if rng.random() < 0.5:
        samples.sort(key=lambda s: parse_time(s["timestamp"]) + rng.uniform(0, 2 * HOUR))
    cuts = sorted(rng.sample(range(len(samples)), batches - 1))
    for start, end in pairwise([0, *cuts, len(samples)]):
        books.receive(samples[start:end])
        if rng.random() < 0.8:
            books.maintenance.fold()
    books.feed([])


def counter(rng, count):
    """Whole minutes, with lost samples, outages, and resets that the next readings bear out."""
    time, value = FEBRUARY - rng.randrange(120, 600) * 60, rng.choice([5000, 2**62, 5000.1])
    calm = 0
    for number in range(count):
        yield time, value
        wait = rng.choice([300] * 30 + [240, 360, 600, 1800, 3 * HOUR])
        time, calm = time + wait, calm + 1
        if wait < 450 and calm > 12 and number < count - 12 and rng.random() < 0.1:
            value, calm = 2, 0
        else:
            value += rng.randrange(500, 1000)


def by_the_minute(points, name_of):
    """Every calculation, from first principles, by period."""
    exact = [(time, Fraction(str(value))) for time, value in points]
    values, levels, rises, covered = (defaultdict(list) for _ in range(4))
    for time, value in exact:
        values[name_of(time)].append(value)
    for (start, first), (end, second) in pairwise(exact):
        rise = second - first if second >= first else second
        for period in map(name_of, range(start, end, 60)):
            rises[period].append(rise * 60 / (end - start))
            levels[period] += [first] * (end - start <= HOUR)
            covered[period] += [60] * (end - start <= 450)
    simple = {"sum": sum, "min": min, "max": max, "last": lambda each: each[-1]}
    simple["p95"] = lambda each: sorted(each)[math.ceil(Fraction(95, 100) * len(each)) - 1]
    expected = {(name, p): f(each) for name, f in simple.items() for p, each in values.items()}
    expected |= {("increase", p): sum(each) for p, each in rises.items()}
    expected |= {("integral", p): sum(each) / 60 for p, each in levels.items() if each}
    for period in values.keys() | {p for p, each in levels.items() if each}:
        held = levels[period] or values[period]
        expected["mean", period] = sum(held) / len(held)
    return expected, values, covered


@pytest.mark.parametrize("seed", range(6))
def test_totals_equal_an_independent_exact_computation(site, request, seed):
    rng = random.Random(seed)
    zone = ZoneInfo(["UTC", "Asia/Kolkata", "America/St_Johns"][seed % 3])
    site.set("ledger", time_zone=zone.key)
    books = request.getfixturevalue("books")
    site.now += 40 * DAY
    books.charge(*CALCULATIONS)
    points = list(counter(rng, 150))

    deliver(books, [sample(time, value) for time, value in points], rng)

    for period, written in WRITTEN.items():

        def name_of(time, written=written):
            return datetime.fromtimestamp(time, zone).strftime(written)

        expected, values, covered = by_the_minute(points, name_of)
        found = {}
        for total in books.totals("2024-01", "2024-03", period):
            begin, end = parse_time(total["begin"]), parse_time(total["end"])
            lived = min(end, points[-1][0]) - max(begin, points[0][0])
            assert total["samples"] == len(values[name_of(begin)])
            assert total["coverage"] == pytest.approx(sum(covered[name_of(begin)]) / (lived or 1))
            if total["exact"] is not None:
                found[total["calculation"], name_of(begin)] = Fraction(total["exact"])
        assert found.keys() == expected.keys()
        assert all(abs(found[key] - expected[key]) <= CUT for key in expected)

    steps = pairwise(Fraction(str(value)) for _, value in points)
    whole = sum(second - first if second >= first else second for first, second in steps)
    cuts = sorted(rng.sample(range(points[0][0] - HOUR, points[-1][0]), 5))
    ends = ["2024-01", *map(format_time, cuts), "2024-03"]
    only = {"filters": ["calculation:increase"]}
    assert sum(sum(books.quantities(a, b, **only)) for a, b in pairwise(ends)) == whole


def eventful(rng):
    """Migrations that overlap, resizes, moves between projects, bare samples and long silences."""
    time, hosts, labels = FEBRUARY - rng.randrange(2 * DAY), {"a": 10**6}, {"project": "p"}
    for _ in range(200):
        time += rng.choice([300] * 80 + [600, 2 * HOUR, 7 * HOUR, DAY, 15 * DAY])
        event = rng.random()
        if event < 0.05:
            hosts.setdefault(rng.choice("abc"), 0)
        elif event < 0.2 and len(hosts) > 1:
            del hosts[rng.choice(sorted(hosts))]
        elif event > 0.98:
            labels = {"project": rng.choice("pq"), "flavor": {"name": rng.choice("xy")}}
        for host in hosts:
            hosts[host] += rng.randrange(100)
            made = sample(time + "abc".index(host) * 70, hosts[host], instance_host=host, **labels)
            yield made | {"resource_metadata": {}} if rng.random() < 0.02 else made


@pytest.mark.parametrize("seed", range(8))
def test_folding_bit_by_bit_gives_what_folding_at_once_does(books, seed):
    rng = random.Random(seed)
    books.site.now += 200 * DAY
    books.charge("increase", "mean", "sum")
    samples = list(eventful(rng))

    deliver(books, samples, rng, batches=25)

    months = {each["timestamp"][:7] for each in samples}
    audits = [books.audit(month) for month in months]
    assert [each for audit in audits for each in audit.differences] == []
    assert all(audit.rows for audit in audits)


@pytest.mark.parametrize("seed", range(4))
def test_a_closed_month_and_its_adjustments_add_up_to_every_sample(books, seed):
    rng = random.Random(seed)
    books.charge(*CALCULATIONS)
    points = list(counter(rng, 120))
    samples = [sample(time, value) for time, value in points]
    books.feed(rng.sample(samples, 80))
    books.usage.close("2024-01", "test", force=True)
    closed = books.totals("2024-01", None, "hour")

    deliver(books, samples, rng)

    assert books.totals("2024-01", None, "hour") == closed
    expected, _, _ = by_the_minute(points, lambda time: time < FEBRUARY)
    adjustments = [each for each in books.totals("2024-02") if each["adjusts"] == "2024-01"]
    billed = defaultdict(Fraction)
    for total in books.totals("2024-01") + adjustments:
        billed[total["calculation"]] += Fraction(total["exact"])
    assert adjustments
    assert all(abs(billed[name] - expected[name, True]) <= CUT for name in CALCULATIONS)
    audit = books.audit()
    assert (audit.checksum_holds, audit.differences) == (True, [])
