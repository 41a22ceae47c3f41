"""Evidence, accepting, undoing and rating. tests/live runs these on each database."""

import csv
import io
from fractions import Fraction

import pytest

from analytics.profile_sources.answer import Charge
from analytics.service.results import Conflict, NotFound, Paging
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY, HOUR, format_time
from tests.support.service.usage import FEBRUARY, JANUARY, MARCH, event, notified, sample, series

METERED, VOLUME = SeriesKey("vm", "m"), SeriesKey("vol", "volume.size")


@pytest.fixture
def clerk(books):
    return books.usage.correcting("clerk", "a test")


def told(books, key, *fields, project=None, **asked):
    page = books.usage.evidence(key, Paging(), project=project, begin="2024-01", **asked)
    return [tuple(entry[name] for name in fields) for entry in page.items]


def adjusted(books, *fields):
    totals = books.totals(None, filters=["adjusts:2024-01"])
    return [tuple(total[name] for name in fields) for total in totals]


def is_sound(books, *months):
    audits = [books.audit(month) for month in months]
    return all(e.series and not e.differences and e.checksum_holds is not False for e in audits)


def test_evidence_says_why_each_of_a_counters_samples_was_used_or_left_out(books, clerk):
    books.charge("increase")
    books.feed(series(JANUARY, [1000, 1010, 0, 1020, 1025, 1030, 4, 9]))
    books.feed([sample(JANUARY + 2400, "many")])
    clerk.void(METERED, JANUARY + 1200)

    assert told(books, METERED, "kind", "value", "used", "why") == [
        ("sample", "1000", True, "Rises count from here"),
        ("sample", "1010", True, "It rose by 10"),
        ("mark", "", True, "Readings in this time were left out, and the rise past them is billed"),
        ("sample", "0", False, "The readings around it do not bear it out"),
        ("sample", "1020", True, "It rose by 10"),
        ("sample", "1025", False, "It was voided"),
        ("sample", "1030", True, "It rose by 10"),
        ("sample", "4", True, "It rose by 4 from zero, after a start or reset"),
        ("sample", "9", True, "It rose by 5"),
        (
            "set_aside",
            "",
            False,
            "It was set aside, as its counter_volume is not a number of a usable size",
        ),
    ]
    assert ("2024-01-01T00:10:00Z", ["outlier"]) in told(books, METERED, "time", "marks")


def test_evidence_of_a_size_has_its_events_and_tells_billed_gaps_from_others(books):
    books.charge(meter="v*")
    books.feed(
        [
            notified(JANUARY, "volume.create.end", 10, "volume.size", "vol"),
            *series(JANUARY + 300, [10] * 20, meter="volume.size", resource="vol"),
            sample(JANUARY + DAY, 20, "volume.size", "vol", project="p"),
            sample(JANUARY + DAY + 300, 20, "volume.size", "vol", status="error"),
        ]
    )

    assert told(books, VOLUME, "value", "why", doubted=True) == [
        ("volume.create.end", "It was created"),
        ("10", "It counts"),
        ("10", "It counts"),
        ("", "Samples are missing. This time is billed, at the lower of the levels around it"),
        ("20", "It counts"),
        ("20", "It is free, as it was in error"),
    ]


def test_a_project_sees_only_the_evidence_of_its_own_time(books):
    books.charge("integral")
    books.feed([*series(JANUARY, [1, 2]), *series(JANUARY + 600, [3], project="q")])
    books.feed([event(JANUARY + 700, "compute.instance.delete.end", "vm")])

    assert told(books, METERED, "value", "host", project="p") == [("1", ""), ("2", "")]
    assert len(told(books, METERED, "value", project="q")) == 2
    with pytest.raises(NotFound, match="keeps no samples"):
        told(books, METERED, "value", project="r")


def test_marks_are_accepted_one_by_one_until_more_hours_get_them(books, clerk):
    books.charge("increase")
    for resource in ("vm", "other"):
        books.feed(series(JANUARY, [1000, 0, *range(1001, 1030)], resource=resource))
    books.feed([sample(JANUARY, "many")])

    def obstacles():
        return books.usage.month("2024-01")["obstacles"]

    first = clerk.accept(JANUARY, METERED, "outlier")
    [refused] = books.usage.set_aside(Paging(), "2024-01").items
    clerk.dismiss(refused["id"])
    assert (refused["resource_id"], refused["meter"], refused["time"]) == (
        *METERED,
        "2024-01-01T00:00:00Z",
    )
    assert obstacles() == ["project p has 1 series marked outlier"]
    clerk.accept(JANUARY, SeriesKey("other", "m"), "outlier")
    assert obstacles() == []
    clerk.undo(first)
    assert obstacles()
    clerk.accept(JANUARY, METERED, "outlier")
    books.feed(series(JANUARY + 31 * 300, [0, 1031, 1032]))
    with pytest.raises(Conflict, match="1 series marked outlier"):
        books.usage.close("2024-01", "clerk")
    last = clerk.accept(JANUARY, METERED, "outlier")

    assert books.usage.close("2024-01", "clerk")["closing"]["forced_past"] == []
    assert [e["accepted"] for e in books.usage.marks("2024-01", Paging()).items] == [3, last]
    with pytest.raises(TieredError, match="2024-01 is closed"):
        clerk.undo(last)


def test_only_a_mark_that_is_there_can_be_accepted_and_only_with_a_reason(books, clerk):
    books.charge("increase")
    books.feed(series(JANUARY, [1000, 0, 1001]))

    for mark, cause in (("gap", "is not marked gap"), ("outlire", "Change it to 'outlier'")):
        with pytest.raises(TieredError, match=cause):
            clerk.accept(JANUARY, METERED, mark)
    with pytest.raises(TieredError, match="needs a reason"):
        books.usage.correcting("clerk", " ").accept(JANUARY, METERED, "outlier")


@pytest.mark.parametrize("closes", ["never", "before", "between"])
@pytest.mark.parametrize("kind", ["void", "end", "credit", "debit"])
def test_a_correction_that_is_undone_leaves_the_bill_as_it_was(books, clerk, kind, closes):
    books.charge("integral", meter="v*")
    books.feed([notified(JANUARY, "volume.create.end", 10, "volume.size", "vol")])
    books.feed([notified(JANUARY + DAY, "volume.resize.end", 20, "volume.size", "vol")])
    books.feed([event(JANUARY + 9 * DAY, "volume.delete.end", "vol")])
    correct = {
        "void": lambda: clerk.void(VOLUME, JANUARY + DAY),
        "end": lambda: clerk.end("vol", JANUARY + 2 * DAY),
        "credit": lambda: clerk.credit(JANUARY, "p", VOLUME, Fraction(7), None),
        "debit": lambda: clerk.debit(JANUARY, "p", VOLUME, Fraction(7), None),
    }[kind]

    def owed():
        books.feed([])
        return sum(books.quantities("2024-01", "2024-03"))

    corrected = {"void": 2160, "end": 720, "credit": 4073, "debit": 4087}[kind]
    if closes == "before":
        books.usage.close("2024-01", "clerk")
    number = correct()
    assert owed() == corrected
    if closes == "between":
        books.usage.close("2024-01", "clerk")
    undoing = clerk.undo(number)

    assert owed() == 4080
    assert is_sound(books, "2024-01")
    for again, cause in (
        (number, "undone already"),
        (undoing, "itself an undo"),
        (9, "there is no"),
    ):
        with pytest.raises(TieredError, match=cause):
            clerk.undo(again)
    correct()
    assert owed() == corrected
    assert is_sound(books, "2024-01")


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_rework_is_undone_in_the_open_months(books, clerk, is_closed):
    books.charge("sum")
    books.feed([sample(JANUARY, 1), sample(FEBRUARY, 2)])
    books.charge("max")
    number = clerk.rework(JANUARY, Selector())
    with pytest.raises(TieredError, match="still waiting"):
        clerk.undo(number)
    books.feed([])
    if is_closed:
        books.usage.close("2024-01", "clerk", force=True)

    clerk.undo(number)
    books.feed([])

    totals = books.totals("2024-01", "2024-03", "month")
    known = [(t["calculation"], t["quantity"]) for t in totals if t["quantity"]]
    assert known == [("max" if is_closed else "sum", 1), ("sum", 2)]
    assert is_sound(books, "2024-01", "2024-02")


def test_a_credit_is_refused_beyond_what_is_left_of_the_usage(books, clerk):
    books.charge("sum")
    books.feed([sample(JANUARY, 10), sample(JANUARY, 5, resource="other")])
    whole = SeriesKey("", "m")

    with pytest.raises(TieredError, match="of which 10 B is left"):
        clerk.credit(JANUARY, "p", METERED, Fraction(11), None)
    clerk.credit(JANUARY, "p", whole, Fraction(12), None)
    with pytest.raises(TieredError, match="of which 3 B is left"):
        clerk.credit(JANUARY, "p", METERED, Fraction(4), None)
    with pytest.raises(TieredError, match="give the debit's unit"):
        clerk.debit(JANUARY, "p", SeriesKey("", "unseen"), Fraction(1), None)
    clerk.debit(JANUARY, "p", SeriesKey("", "unseen"), Fraction(1), "h")

    assert books.quantities(filters=["meter:unseen"]) == [1]


def test_an_adjustment_shows_what_was_billed_the_new_total_and_the_cause(books, clerk):
    books.charge("sum")
    books.feed(series(JANUARY, [10, 20]))
    books.usage.close("2024-01", "clerk")
    fields = ("calculation", "quantity", "billed", "new_total", "causes", "closed")

    books.feed([sample(JANUARY + 600, 5)])
    assert adjusted(books, *fields) == [("sum", 5, "30", "35", ["late_samples"], False)]
    clerk.void(METERED, JANUARY)
    clerk.credit(JANUARY, "p", METERED, Fraction(1), None)
    books.feed([])

    assert adjusted(books, *fields) == [
        ("credit", -1, "30", "24", ["correction"], False),
        ("sum", -5, "30", "24", ["late_samples", "correction"], False),
    ]


def test_marked_only_has_only_the_periods_that_are_marked(books):
    books.charge("increase")
    books.feed(series(JANUARY, [*range(1000, 1015), 0, *range(1015, 1040)]))

    marked = books.totals("2024-01", None, "hour", filters=["marks:any"])

    assert [(t["begin"][11:13], t["marks"]) for t in marked] == [("01", ["outlier"])]


def test_exports_have_names_that_outlast_what_they_name(books):
    books.charge("sum", meter="volume.size")
    made = sample(JANUARY, 7, "volume.size", "vol", name="=data") | {"project_name": "shop"}
    books.feed([made])
    books.usage.close("2024-01", "clerk")
    books.feed([made | {"timestamp": format_time(JANUARY + 300), "counter_volume": 2}])

    def exported(groupby, **options):
        asked = {"begin": "2024-01", "end": "2024-03", "filters": ["project:SHOP"]}
        query = books.usage.query(project=None, groupby=[groupby], **asked)
        return list(csv.DictReader(io.StringIO("".join(books.usage.csv(query, **options)))))

    plain, (used, late) = exported("project,resource")[0], exported("flavor", focus=True)
    assert (plain["project_name"], plain["resource_name"]) == ("shop", "'=data")
    assert {key: value for key, value in used.items() if value} == {
        **dict.fromkeys(("BillingPeriodStart", "ChargePeriodStart"), "2024-01-01T00:00:00Z"),
        **dict.fromkeys(("BillingPeriodEnd", "ChargePeriodEnd"), "2024-02-01T00:00:00Z"),
        "ChargeCategory": "Usage",
        "ChargeFrequency": "Usage-Based",
        "ConsumedQuantity": "7",
        "ConsumedUnit": "B",
        "ChargeDescription": "volume.size, sum",
        "ResourceId": "vol",
        "ResourceName": "'=data",
        "ResourceType": "volume",
        "ServiceCategory": "Storage",
        "ServiceName": "Cinder",
        "SkuMeter": "volume.size",
        "SubAccountId": "p",
        "SubAccountName": "shop",
        "Tags": '{"flavor": "small"}',
        "x_Calculation": "sum",
    }
    periods = ("BillingPeriodStart", "ChargePeriodStart", "ChargeClass", "ConsumedQuantity")
    assert [late[key] for key in periods] == [
        *map(format_time, (FEBRUARY, JANUARY)),
        "Correction",
        "2",
    ]


def test_cloudkitty_gets_each_change_once_and_each_hour_as_it_first_did(books, clerk):
    charges = (Charge(Selector(("m",)), "hourly max", "u"),)
    books.site.add_source("prices", "billing", charges=charges)
    books.site.service.profiles.sync("prices")
    books.feed(series(FEBRUARY - 2 * HOUR, [5, 900, 6, 7], HOUR // 2))

    def rated(hour):
        begin, end = (format_time(FEBRUARY + each * HOUR) for each in (hour, hour + 1))
        found = books.usage.rate(begin, end, "m", "p", ["resource"])["quantities"]
        return sum(Fraction(each["exact"]) for each in found)

    assert rated(-2) == 900
    clerk.void(METERED, FEBRUARY - 2 * HOUR + HOUR // 2)
    assert rated(-1) == 7 - 895
    books.usage.close("2024-01", "clerk")
    books.feed([sample(FEBRUARY - 60, 10)])
    clerk.credit(JANUARY, "p", METERED, Fraction(1), None)
    assert rated(0) == 3 - 1
    assert sum(books.quantities("2024-01", "2024-03")) == 900 - 888 + 2

    books.site.now = MARCH + 200 * DAY
    books.maintenance.expire()

    assert [rated(hour) for hour in (-2, -1, 0, 1)] == [900, -888, 2, 0]
    with pytest.raises(Conflict, match="complete only until"):
        rated(24 * 400)
