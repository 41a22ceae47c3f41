"""Short inputs with known bills. Each goes through the ledger and through `usage compute`."""

import json
import re
from fractions import Fraction

import pytest

from ceilometer_tiered.core.times import DAY, HOUR, format_time
from tests.support.cli import json_of
from tests.support.service.usage import (
    FEBRUARY,
    JANUARY,
    configured,
    event,
    notified,
    sample,
    series,
)

DECEMBER = JANUARY - 31 * DAY


def bills(folder, cases, usage=None, match="{meter: '*'}", metrics=None, interval=300):
    """January's (quantity, marks) for each row of each case, on which the two ways must agree."""
    profiles = match if "\n" in match else f"- match: {match}\n  charged: true\n"
    profiles += f"  usage: {usage}\n" if usage else ""
    books, _ = configured(folder, profiles, metrics)
    books.site.set("ledger", interval=interval)
    # One at a time, or at most in a few parts, so that each fold must mend the last.
    parts = [[] for _ in range(8 if len(cases) > 1 else 3)]
    for number, samples in enumerate(cases):
        own = json.loads(re.sub('"(vm|vol)"', rf'"\1/{number}"', json.dumps(samples)))
        for place, each in enumerate(own):
            parts[place * len(parts) // len(own)].append(each)
    for part in filter(None, parts):
        books.feed(part)
    ledger = _by_case(books.totals("2024-01", None, "resource"), len(cases))
    assert books.audit().differences == []
    books.site.service.context.database.close()
    capture = folder / "capture.jsonl"
    capture.write_text("\n".join(json.dumps(each) for part in parts for each in part))
    how = ("--cloudkitty", "metrics.yml") if metrics else ("--profiles", "profiles.yaml")
    times = ("--since", "2024-01-01", "--until", "2024-02-01", "--interval", interval)
    rows = json_of(
        "usage", "compute", capture, how[0], folder / how[1], "--period", "month", *times
    )
    assert _by_case(rows, len(cases)) == ledger
    return ledger


def _by_case(rows, count):
    found = [[] for _ in range(count)]
    for row in rows:
        if row["quantity"] is not None:
            number = int(row["resource_id"].partition("/")[2] or 0)
            found[number].append((row["quantity"], row["marks"]))
    return found


@pytest.fixture
def bill(tmp_path):
    return lambda samples, *more, **options: bills(tmp_path, [samples], *more, **options)[0]


def check(folder, table):
    """A table of samples, quantities and marks. One ledger takes it all, which is much quicker."""
    found = bills(folder, [samples for samples, _, _ in table])
    assert found == [[(quantity, marks.split())] for _, quantity, marks in table]


def counter(values, hosts=None, times=None, **more):
    return [
        sample(JANUARY + HOUR + time, value, "cpu", kind="cumulative", instance_host=host, **more)
        for value, host, time in zip(
            values, hosts or "a" * 99, times or range(0, 30000, 300), strict=False
        )
    ]


def deleted(start, end):
    return [
        event(JANUARY + HOUR + time, f"compute.instance.delete.{phase}", "vm")
        for time, phase in ((start, "start"), (end, "end"))
    ]


def test_counters(tmp_path):
    table = [
        (counter([0, 10, 20, 30, 0, 20, 30]), 60, ""),
        (counter([1000, 1001, 9000, 9001]), 8001, ""),
        (counter([0, 100, 105, 3, 8]), 113, ""),
        (counter([1000, 1010, 0, 5, 5000, 5001]), 5011, ""),
        (counter([1000, 0, 1001]), 1, "outlier"),
        (counter([1000, 0, 0, 1001]), 1, "outlier"),
        (counter([1000, *[0] * 20, 1001]), 1, "gap outlier"),
        (counter([1000, 999.5, 1001]), 1, "outlier"),
        (counter([1000, 0, 5, 1001]), 1, "outlier"),
        (counter([1000, 0, 1001, 0, 1002]), 2, "outlier"),
        (counter([1000, 1001, 999.5]), 1, "outlier"),
        (counter([1000, 1010, 900, 910, 920]), 30, "outlier"),
        (counter([1000, 5000, 1002]), 2, "outlier"),
        (counter([5000, 1000, 1001, 1002]), 2, "outlier"),
        (counter([5000, 200, 210]), 210, ""),
        (counter([1000, 5000, 5001, 1003]), 3, "outlier"),
        (counter([1000, 5000, 0, 1003]), 3, "outlier"),
        (counter([1000, 5, 5000, 10, 15]), 15, "outlier"),
        (counter([3002, 3007, 1205.4, 6, 11]), 16, "gap outlier"),
        (counter([1000, 1001, 1002, 1003], times=[0, 300, 200, 500]), 3, "outlier"),
        (counter([100, 100, 190, 190], "abba"), 90, "handover"),
        (counter([100, 100, 190, 190], "abba", [0, 10, 290, 300]), 90, ""),
        (counter([1000, 1010, 5, 15, 5, 15], "aabbaa"), 40, ""),
        (counter([1000, 1010, 5, 15, 8, 18], "aabbaa"), 43, ""),
        (counter([1000, 1010, 5, 15, 1020, 1030], "aabbaa"), 45, "handover"),
        (counter([9000, 9010, 0, 9020, 9030], "aabbb"), 30, "outlier"),
        (counter([9000, 9010, 9020, 9030], "aabb"), 30, ""),
        (counter([5, 6], created_at=format_time(JANUARY + HOUR - 60)), 6, ""),
        (counter([5, 6], created_at=format_time(DECEMBER)), 1, ""),
        (counter([5, 6]) + deleted(590, 610), 1, ""),
        (counter([5, 6]) + deleted(610, 630), 1, "gap"),
        (counter([1000, 1500], times=[0, 15 * DAY]), 500, "gap"),
    ]
    check(tmp_path, table)


def test_a_reset_inside_a_mean_leaves_the_old_counter_its_share(bill):
    """These are five-minute means of one-minute polls, which rose by 20."""
    means = [each | {"resource_metadata": {}} for each in counter([3002, 3007, 1205.4, 6, 11])]

    assert bill(means) == [(pytest.approx(19.5, abs=0.01), ["outlier"])]


def test_a_new_instances_devices_count_from_zero(bill):
    vm = "0a1b2c3d-0000-4000-8000-00000000002a"
    nic = counter([5, 6], resource=f"instance-0000002a-{vm}-tap0")

    assert bill([*nic, event(JANUARY + HOUR - 60, "compute.instance.create.end", vm)]) == [(6, [])]


@pytest.mark.parametrize("usage", [None, "{calculation: increase}"])
def test_audit_periods_add_up_though_they_are_typed_cumulative(bill, usage):
    reports = series(JANUARY, [3600] * 24, HOUR, meter="trove.instance.exists", kind="cumulative")

    assert bill(reports, usage) == [(86_400, [])]


def test_the_percentile_of_a_counter_is_of_its_rate(bill):
    readings = counter([*range(0, 6000, 300), 10**6])

    assert bill(readings, "{calculation: p95, unit: bit/s}") == [(8, [])]


def volume(time, verb=None, size=100):
    if verb:
        return notified(time, f"volume.{verb}", size, "volume.size", "vol")
    return sample(time, size, "volume.size", "vol")


def vcpus(time, verb=None, count=4, **metadata):
    if verb:
        return notified(time, f"compute.instance.{verb}", count, "vcpus", **metadata)
    return sample(time, count, "vcpus", **metadata)


def as_stock_sends(*samples):
    """Stock Ceilometer leaves the event's type out of the sample, and sends the event apart."""
    sent = []
    for each in samples:
        event_type = each["resource_metadata"].pop("event_type")
        sent += [each, event(each["timestamp"], event_type, each["resource_id"])]
    return sent


def ten_days():
    return [volume(JANUARY, "create.end"), volume(JANUARY + 10 * DAY, "delete.end")]


def daily(verb, days):
    return [volume(JANUARY + day * DAY, verb) for day in days]


def test_a_size_holds_for_its_resources_lifetime(tmp_path):
    table = [
        (ten_days(), 24_000, ""),
        (ten_days()[::-1], 24_000, ""),
        (as_stock_sends(*ten_days()), 24_000, ""),
        ([volume(JANUARY, "create.start"), volume(JANUARY + 36, "create.error")], 0, ""),
        (daily(None, [0, 10]), 24_000, ""),
        ([volume(JANUARY), volume(JANUARY + 10 * DAY, size=200)], 24_000, "gap"),
        (ten_days() + daily("exists", range(1, 10)), 24_000, ""),
        ([volume(DECEMBER + DAY, "create.end")], 74_400, ""),
        (as_stock_sends(volume(DECEMBER + DAY, "create.end")), 74_400, ""),
        ([*ten_days(), volume(JANUARY + DAY, "resize.end", 200)], 45_600, ""),
        ([volume(JANUARY, "create.end"), volume(JANUARY + DAY, "delete.start")], 2400, ""),
        ([volume(JANUARY, "create.end"), *daily("exists", [1, 2])], 4800, "silent"),
        (
            [vcpus(JANUARY), vcpus(JANUARY + HOUR, "exists", deleted_at="2024-01-01T00:10")],
            2 / 3,
            "",
        ),
        (
            [
                vcpus(
                    JANUARY + HOUR, "exists", created_at="2024-01-01", deleted_at="2024-01-01T00:15"
                )
            ],
            1,
            "",
        ),
        (
            [
                vcpus(JANUARY, "create.end"),
                vcpus(JANUARY + HOUR, "shelve_offload.end"),
                *(vcpus(JANUARY + hour * HOUR, "exists") for hour in range(2, 9)),
                vcpus(JANUARY + 9 * HOUR, "unshelve.end"),
                vcpus(JANUARY + 10 * HOUR, "delete.end"),
            ],
            8,
            "",
        ),
        ([vcpus(JANUARY + time) for time in (0, 900, DAY, DAY + 900)], 2, "gap"),
    ]
    check(tmp_path, table)


def test_a_creation_that_only_began_is_marked_and_not_billed(books):
    books.charge(meter="v*")
    books.feed([volume(JANUARY, "create.start")])

    assert [(t["quantity"], t["marks"]) for t in books.totals()] == [(None, ["silent"])]


def test_a_size_that_holds_is_the_highest_of_a_month_without_samples(bill):
    assert bill([volume(DECEMBER, "create.end")], "{calculation: max}") == [(100, [])]


def test_one_missed_poll_loses_nothing(bill):
    polls = [volume(JANUARY + hour * HOUR) for hour in range(25) if hour != 7]

    assert bill(polls, interval=HOUR) == [(2400, [])]


@pytest.mark.parametrize("is_polled_while_off", [True, False])
def test_time_that_a_profile_does_not_match_is_not_billed(bill, is_polled_while_off):
    polls = [
        vcpus(JANUARY + time, status="active" if time % HOUR < 600 else "shutoff")
        for time in range(0, DAY + 1, 300)
        if is_polled_while_off or time % HOUR <= 600
    ]

    assert bill(polls, match="{metadata: {status: active}}") == [(16, [])]


def labelled(samples, unit):
    return [each | {"counter_unit": unit} for each in samples]


def test_an_older_ceilometers_gigabytes_are_gibibytes(bill):
    assert bill(labelled([volume(JANUARY)], "GB"), "{calculation: max, unit: GiB}") == [(100, [])]


@pytest.mark.parametrize(("unit", "size"), [("GB", 100), ("MiB", 102_400)])
def test_a_meters_unit_that_changes_gives_one_row(bill, unit, size):
    polls = labelled([volume(JANUARY + n * HOUR, size=size) for n in range(12)], unit)
    polls += labelled([volume(JANUARY + n * HOUR) for n in range(12, 25)], "GiB")

    assert bill(polls, interval=HOUR) == [(2400, [])]


def test_the_more_specific_of_two_profiles_wins(bill):
    entry = "- {match: %s, charged: true, usage: {calculation: sum, unit: u, factor: %d}}\n"
    profiles = entry % ("{meter: m, project: p}", 3) + entry % ("{meter: 'm*'}", 2)

    assert bill([sample(JANUARY, 1)], match=profiles) == [(3, [])]


@pytest.mark.parametrize(
    ("rated", "extra", "quantity"),
    [
        ("", "", 24 * 111),
        ("factor: 1/4, offset: 1, mutate: CEIL,", "aggregation_method: mean", 24 * 28),
        ("mutate: NUMBOOL,", "", 24),
        ("mutate: NOTNUMBOOL,", "", 0),
        ("mutate: MAP, mutate_map: {111.0: 2},", "", 48),
        ("", "aggregation_method: mean, force_granularity: 600", 24 * 100.5),
        ("", "aggregation_method: 50pct", 24 * 105.5),
        ("", "aggregation_method: count", 288),
    ],
)
def test_cloudkitty_rates_each_hour_apart(bill, rated, extra, quantity):
    polls = series(JANUARY, [*range(100, 112)] * 24)
    # A resize within an hour does not make two of it.
    polls[5:] = [each | {"user_id": "another"} for each in polls[5:]]
    metrics = f"m: {{unit: u, {rated} extra_args: {{resource_type: t, {extra}}}}}"

    assert bill(polls, metrics=metrics) == [(quantity, [])]


@pytest.mark.parametrize(
    ("extra", "quantity"),
    [
        ("aggregation_method: 'rate:sum'", 35),
        ("aggregation_method: 'rate:mean'", 3),
        ("aggregation_method: mean, re_aggregation_method: 'rate:mean'", 24),
    ],
)
def test_cloudkittys_rates_count_a_reset_as_one(bill, extra, quantity):
    readings = counter([*range(1000, 1018), *range(1, 19)])
    metrics = f"cpu: {{unit: u, extra_args: {{resource_type: t, {extra}}}}}"

    assert bill(readings, metrics=metrics) == [(quantity, [])]


def test_a_counter_is_not_billed_while_its_profile_is_removed(books):
    books.charge("increase")
    books.feed(series(JANUARY, [1000, 1001]))
    books.charge("increase", meter="other")
    books.feed(series(JANUARY + 600, range(1002, 1500), 1728))
    books.charge("increase")
    books.feed(series(JANUARY + 10 * DAY, [1501, 1502]))

    assert books.quantities() == [2]


def test_a_profiles_unit_that_changes_gives_one_row(books):
    books.charge("sum", unit="kB")
    books.feed(series(JANUARY, [1000] * 30, DAY // 2))
    books.charge("sum", unit="MB")
    books.feed([sample(JANUARY + 20 * DAY, 1000), sample(FEBRUARY, 1000)])

    assert [(Fraction(t["exact"]), t["unit"]) for t in books.totals()] == [
        (Fraction(31, 1000), "MB")
    ]
    assert books.audit().differences == []


def test_coverage_is_of_the_lifetime(books):
    books.site.set("ledger", interval=HOUR)
    books.charge("integral", meter="v*")
    for resource, days in (("brief", [0]), ("whole", [0, 1, 2]), ("missed", [0, 2]), ("out", [0])):
        times = [JANUARY + day * DAY + hour * HOUR for day in days for hour in range(25)]
        books.feed(sample(time, 1, "volume.size", resource) for time in times)
    books.feed([event(JANUARY + DAY, "volume.delete.end", "brief")])
    books.feed([sample(FEBRUARY, 1, "volume.size", "out")])

    month = {t["resource_id"]: t["coverage"] for t in books.totals("2024-01", None, "resource")}
    [day] = books.totals("2024-01-02", "2024-01-03", filters=["resource:whole,resource:missed"])
    assert month == {"brief": 1, "whole": 1, "missed": 2 / 3, "out": 1 / 31}
    assert (day["coverage"], day["marks"]) == (0.5, [])


def test_a_volume_is_billed_as_the_clock_goes_on_until_its_late_deletion(books):
    books.charge("integral", meter="v*")
    books.site.now = JANUARY + HOUR
    books.feed([volume(JANUARY, "create.end")])
    for books.site.now, hours in ((JANUARY + DAY + 60, 24), (FEBRUARY + 2 * DAY, 744)):
        books.feed([])
        assert books.quantities() == [100 * hours]
    books.usage.close("2024-01", "test")

    books.feed([event(FEBRUARY - DAY, "volume.delete.end", "vol")])

    assert [(t["quantity"], t["adjusts"]) for t in books.totals("2024-02")] == [(-2400, "2024-01")]
    audit = books.audit()
    assert (audit.checksum_holds, audit.series, audit.differences) == (True, 1, [])
