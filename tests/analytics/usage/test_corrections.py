"""Closing a month that is in doubt, and correcting one. tests/live runs these on each database."""

from fractions import Fraction

import pytest

from analytics.service.results import Conflict, Paging
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY, HOUR
from tests.support.service.usage import FEBRUARY, JANUARY, event, notified, sample, series

VM = SeriesKey("vm", "m")


def adjustments(books):
    return [(t["calculation"], t["quantity"]) for t in books.totals("2024-02") if t["adjusts"]]


def passes_audit(books):
    audit = books.audit()
    return (audit.checksum_holds is not False, audit.series, audit.differences) == (True, 1, [])


@pytest.mark.parametrize(("late", "expected"), [(100, []), (130, [("max", 30), ("p95", 30)])])
def test_a_late_sample_under_another_user_adjusts_only_by_what_it_changes(books, late, expected):
    books.charge("max", "mean", "p95")
    books.feed(series(JANUARY, [100, 100]))
    books.usage.close("2024-01", "test")

    books.feed([sample(JANUARY + 600, late) | {"user_id": "another"}])

    assert adjustments(books) == expected
    listed = books.usage.month("2024-01")["adjustments"]
    assert [(t["resource_id"], t["quantity"]) for t in listed] == [("vm", 30)] * len(expected)
    assert len(books.totals(None, filters=["adjusts:2024-01"])) == len(expected)
    assert books.totals(None, filters=["adjusts:2023-12"]) == []
    assert passes_audit(books)


def test_samples_set_aside_marks_and_gaps_stand_in_the_way_by_project(books):
    books.charge("increase")
    books.feed(series(JANUARY, [1000, 0, 1001], project="dipped"))
    books.feed(series(JANUARY, [1, 2], DAY, resource="b", project="gapped"))
    books.feed(series(JANUARY, [1, 2], resource="c", project=None))
    books.feed(series(JANUARY, [1, 2], resource="d", project="sound"))
    books.feed([sample(JANUARY, -1, resource="e", project="negative", kind="delta")])
    books.feed([sample(JANUARY - 900 * DAY, 1, resource="d", project="old")])
    books.site.set("ledger", telemetry_secret="mistyped")
    books.feed(sample(time, 1, project="unsigned") for time in (JANUARY, JANUARY + 1, FEBRUARY))

    with pytest.raises(Conflict, match="project unsigned has 2 samples set aside"):
        books.usage.close("2024-01", "test")

    assert books.usage.month("2024-01")["obstacles"] == [
        "usage with no project has 1 series marked no_project",
        "project dipped has 1 series marked outlier",
        "project gapped has 1 series marked gap",
        "project negative has 1 sample set aside",
        "project old has 1 sample set aside",
        "project unsigned has 2 samples set aside",
    ]
    for marks, resources in (("any", "b c vm"), ("gap", "b"), ("gap,marks:no_project", "b c")):
        for end in (None, "2024-01-09"):
            marked = books.totals("2024-01", end, "resource", filters=[f"marks:{marks}"])
            assert [total["resource_id"] for total in marked] == resources.split()


def test_a_message_that_is_no_sample_does_not_make_samples_old(books):
    books.charge("sum")
    books.site.now += 900 * DAY
    odd = {"payload": "no samples", "timestamp": sample(books.site.now, 0)["timestamp"]}

    books.maintenance.intake().take([odd, {"payload": series(JANUARY, [1, 2])}])
    books.feed([])

    assert (books.quantities(), books.usage.status()["set_aside"]) == ([3], 1)


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_voided_sample_stays_out_when_it_comes_again(books, is_closed):
    books.charge("max", "sum")
    samples = series(JANUARY, [900, 2, 3])
    books.feed(samples)
    if is_closed:
        books.usage.close("2024-01", "test")

    books.usage.correcting("clerk", "a typing error").void(VM, JANUARY)
    books.feed(samples)

    assert books.quantities() == ([900, 905] if is_closed else [3, 5])
    assert adjustments(books) == ([("max", -897), ("sum", -900)] if is_closed else [])
    assert passes_audit(books)
    [record] = books.usage.corrections(Paging()).items
    assert (record["made_by"], record["reason"]) == ("clerk", "a typing error")
    assert record["details"]["values"] == [900]
    with pytest.raises(TieredError, match="no sample to void"):
        books.usage.correcting("clerk", "again").void(VM, JANUARY)


def test_a_credit_is_booked_in_the_first_open_month_and_outlasts_late_samples(books):
    books.charge("sum")
    books.feed([sample(JANUARY, 10)])
    clerk = books.usage.correcting("clerk", "an outage")

    clerk.credit(JANUARY, "p", VM, Fraction(1), None)
    books.usage.close("2024-01", "test")
    for _ in range(2):
        clerk.credit(JANUARY, "p", VM, Fraction(3, 2), "B")
    books.feed([sample(JANUARY + 300, 5)])

    assert sorted(books.quantities()) == [-1, 10]
    assert adjustments(books) == [("credit", -3), ("sum", 5)]
    assert passes_audit(books)
    with pytest.raises(TieredError, match="project q has no such usage"):
        clerk.credit(JANUARY, "q", VM, Fraction(1), None)


def test_a_resource_whose_deletion_was_lost_can_be_ended(books):
    books.charge("integral", meter="v*")
    books.feed([notified(JANUARY, "volume.create.end", 10, "volume.size", "vol")])

    books.usage.correcting("clerk", "gone from Cinder").end("vol", JANUARY + DAY)

    assert (books.quantities(), books.totals("2024-02")) == ([240], [])


def test_an_open_month_is_worked_out_again_and_a_closed_one_is_not(books):
    books.charge("max", "p95", meter="v*")
    books.feed([notified(JANUARY, "volume.create.end", 10, "volume.size", "vol")])
    books.feed([notified(FEBRUARY + HOUR, "volume.attach.end", 10, "volume.size", "vol")])
    books.usage.close("2024-01", "test")
    books.charge("integral", meter="v*")
    clerk = books.usage.correcting("clerk", "by the hour")

    clerk.rework(FEBRUARY, Selector())
    books.feed([])

    assert [(t["calculation"], t["quantity"]) for t in books.totals("2024-02")] == [
        ("integral", 480)
    ]
    assert passes_audit(books)
    assert books.audit("2024-02").differences == []
    with pytest.raises(TieredError, match="2024-01 is closed"):
        clerk.rework(JANUARY, Selector())


def test_usage_is_grouped_and_filtered_by_chosen_metadata(books):
    books.site.set("ledger", metadata=["volume_type", "image.id"])
    books.charge("sum")
    for number, kind in enumerate(["ssd", "SSD", "ssd", 'a,"b"', None]):
        books.feed(
            [sample(JANUARY, 2**number, resource=f"v{number}", volume_type=kind, image={"id": "é"})]
        )

    totals = books.totals("2024-01", None, "volume_type", "metadata.image.id")

    assert {(t["volume_type"], t["metadata.image.id"]): t["quantity"] for t in totals} == {
        ("", "é"): 16,
        ("SSD", "é"): 2,
        ('a,"b"', "é"): 8,
        ("ssd", "é"): 5,
    }
    assert books.quantities(
        "2024-01", "2024-03", filters=['volume_type:a,"b",volume_type:ssd']
    ) == [13]
    books.usage.close("2024-01", "test")
    assert books.audit().checksum_holds


def test_a_volume_lives_on_after_its_older_samples_are_dropped(books):
    books.charge("integral", meter="v*")
    books.feed(
        [sample(JANUARY, 1, "volume.size", "vol"), event(JANUARY, "volume.create.end", "vol")]
    )
    books.usage.close("2024-01", "test")
    books.site.now += 40 * DAY
    books.maintenance.expire()

    books.feed([])

    assert books.quantities("2024-02") == [29 * 24]


def test_a_transferred_volume_keeps_its_size_after_older_samples_are_dropped(books):
    books.charge("integral", meter="volume.size")
    sale = event(JANUARY + 3 * DAY, "volume.transfer.accept.end", "vol", project_id="buyer")
    books.feed([notified(JANUARY, "volume.create.end", 1, "volume.size", "vol"), sale])
    books.usage.close("2024-01", "test")
    books.site.now += 40 * DAY
    books.maintenance.expire()

    books.feed([])

    assert books.quantities("2024-02", filters=["project:buyer"]) == [29 * 24]


def test_a_range_with_no_end_is_a_month_in_the_zone_of_its_beginning(books):
    books.site.set("ledger", time_zone="America/New_York")

    query = books.usage.query(project=None, begin="2024-01-01T00:00:00Z")

    assert (query.begin, query.end) == (JANUARY, FEBRUARY)
