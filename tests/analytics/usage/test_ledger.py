"""The ledger in its database. tests/live runs these on PostgreSQL and MariaDB too."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
import sqlalchemy as sa

from analytics.service.results import Conflict, Paging
from analytics.store.usage_tables import BLOCKS, LINES, ROWS
from analytics.usage.ledger.backup import back_up, restore
from analytics.usage.ledger.intake import MARKER
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR
from tests.support.service.site import Site
from tests.support.service.usage import APRIL, FEBRUARY, JANUARY, MARCH, Books, sample, series


def count(books, table):
    with books.site.service.context.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_counters_above_two_to_the_53rd_stay_exact(books):
    books.charge("increase")
    books.feed(series(JANUARY + 3500, [0, 2**63 + 1, 2**63 + 2, 0, 1]))
    books.feed(series(JANUARY, [2**63, 2**63 + 5], resource="other"))

    [total] = books.totals()

    assert (total["quantity"], total["exact"]) == (2**63 + 8, str(2**63 + 8))
    assert (total["series"], total["samples"]) == (2, 7)


def test_a_resize_or_a_change_of_project_splits_the_row(books):
    books.charge("integral", "max")
    books.feed(
        series(JANUARY, [2] * 6)
        + series(JANUARY + 1800, [8] * 3, flavor={"name": "large"})
        + series(JANUARY + 2700, [8] * 4, flavor={"name": "large"}, project="q")
        + series(JANUARY, [1] * 13, resource="other", project="q")
    )

    split = books.totals("2024-01", None, "project", "flavor", filters=["calculation:integral"])

    assert [(t["project_id"], t["flavor"], t["quantity"], t["unit"]) for t in split] == [
        ("p", "large", 2, "B-hours"),
        ("p", "small", 1, "B-hours"),
        ("q", "large", 2, "B-hours"),
        ("q", "small", 1, "B-hours"),
    ]
    # Each series' own highest, once, however many rows it has.
    assert books.quantities(filters=["calculation:max"]) == [8 + 1]


def test_odd_ids_stay_apart_and_match_literally(books):
    books.charge("sum")
    ids = ["vm", "VM", "p/" + "é☃😀" * 200, "'; DROP TABLE usage_rows; --", "%_", "a,b:c"]
    books.feed(sample(JANUARY, number, resource=each) for number, each in enumerate(ids))

    assert [books.quantities(filters=[f"resource:{each}"]) for each in ids] == [
        [number] for number in range(len(ids))
    ]
    assert {t["resource_id"] for t in books.totals("2024-01", None, "resource")} == set(ids)


def test_a_range_is_cut_into_periods_and_pages(books):
    books.charge("sum")
    books.feed(series(FEBRUARY - 2 * DAY, [1] * 96, step=HOUR))
    asked = ("2024-01-30T21:30", "2024-02-02T03:00")

    assert books.quantities(*asked) == [53]
    assert books.quantities(*asked, "day") == [2, 24, 24, 3]
    assert books.quantities(*asked, "month") == [26, 27]
    query = books.usage.query(project=None, begin=asked[0], end=asked[1], groupby=["hour"])
    pages = [books.usage.page(query, Paging(50, offset)) for offset in (0, 50, 100)]
    assert [(len(page.items), page.total) for page in pages] == [(50, 53), (3, 53), (0, 53)]
    assert "".join(books.usage.csv(query)).count("\r\n") == 54


def test_two_consumers_and_two_folders_count_each_sample_once(books):
    books.charge("sum")
    batches = [
        series(JANUARY + hour * HOUR, [1] * 12, resource=f"vm{hour % 3}") for hour in range(12)
    ]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(books.feed, [each for batch in batches for each in (batch, batch)]))

    assert books.quantities() == [144]


def test_what_cannot_be_read_is_set_aside_once_and_the_rest_is_taken(books):
    books.charge("sum")
    good = sample(JANUARY, 5)
    faults = {
        "counter_volume": [None, True, "many", float("nan"), float("inf"), 10**30],
        "timestamp": [7, "soon", "1970-01-01T00:00:00", "2030-01-01T00:00:00"],
        "resource_id": [None, "", "a\0b", "\ud800"],
        "counter_type": ["odd"],
        "resource_metadata": ["text"],
    }
    bad = [good | {key: value} for key, values in faults.items() for value in values]
    others = [sample(JANUARY + 1, "7", flavor={"name": "x\0"}), sample(JANUARY, 9, meter="free")]
    messages = [{"payload": [*bad, "text", good, *others]}, {"payload": None}, None]

    for _ in range(2):
        books.maintenance.intake().take(messages)
    books.maintenance.fold()

    assert books.quantities() == [12]
    assert books.usage.status()["set_aside"] == len(bad) + 3
    books.site.now = JANUARY + 7 * 365 * DAY
    assert books.maintenance.intake().retry() == (len(bad) + 3, len(bad) + 2)


def test_closing_waits_for_the_grace_period_and_the_backlog_unless_forced(books):
    books.site.set("ledger", transport_url="fake://")
    books.charge("sum", "p95")
    books.receive([sample(JANUARY, 1)])

    def refusal(month="2024-01", **options):
        with pytest.raises(Conflict) as raised:
            books.usage.close(month, "test", **options)
        return raised.value.cause

    books.site.now = FEBRUARY - 1
    assert "has not ended" in refusal(force=True)
    books.site.now = FEBRUARY + DAY - 1
    assert "grace period lasts until 2024-02-02T00:00:00Z" in refusal()
    books.site.now += 1
    assert "grace" not in refusal()
    assert "1 samples are waiting" in refusal()
    books.maintenance.fold()
    assert "1 series are waiting" in refusal()
    books.maintenance.settle()
    assert refusal().endswith("the queue has been read by no consumer yet")
    books.maintenance.intake().take([{"event_type": MARKER, "payload": books.site.now}])
    assert books.usage.month("2024-01")["obstacles"] == []
    books.site.now = MARCH
    assert "2024-01 is still open" in refusal("2024-02", force=True)

    closing = books.usage.close("2024-01", "clerk", force=True)["closing"]

    assert (closing["closed_by"], closing["closed"]) == ("clerk", "2024-03-01T00:00:00Z")
    assert closing["forced_past"] == ["the queue has been read only up to 2024-02-02T00:00:00Z"]
    assert "closed already" in refusal()


def test_late_samples_are_adjustments_in_the_first_open_month(books):
    books.charge("sum")
    books.feed([sample(JANUARY, 1)])
    books.usage.close("2024-01", "test")
    books.feed([sample(JANUARY, 1), sample(JANUARY + 300, 10), sample(FEBRUARY, 5)])
    books.site.now = MARCH + DAY
    books.usage.close("2024-02", "test", force=True)
    books.feed([sample(JANUARY + 300, 10), sample(JANUARY + 600, 100)])

    totals = books.totals("2024-01", "2024-04", "month")

    assert [(t["begin"][:7], t["adjusts"], t["quantity"], t["closed"]) for t in totals] == [
        ("2024-01", None, 1, True),
        ("2024-02", None, 5, True),
        ("2024-02", "2024-01", 10, True),
        ("2024-03", "2024-01", 100, False),
    ]
    assert [books.audit(month).checksum_holds for month in ("2024-01", "2024-02")] == [True, True]


def test_an_audit_finds_a_row_that_was_changed(books):
    books.charge("sum")
    books.feed(series(JANUARY, [1, 2]))
    books.usage.close("2024-01", "test")
    with books.site.service.context.database.writing() as connection:
        connection.execute(sa.update(ROWS).filter_by(period="month").values(amount=2 * 10**18))

    audit = books.audit()

    assert audit.checksum_holds is False
    assert "the ledger has 2 from 2 samples over 300 s, and the samples give 3" in str(audit)


def test_closed_usage_rolls_up_with_age_and_evidence_outlasts_other_samples(books):
    books.site.set("ledger", keep_evidence=1000)
    books.charge("increase", evidence=["kept"])
    for resource in ("kept", "other"):
        books.feed(series(JANUARY + DAY - 600, [0, 5, 7], resource=resource))

    def at(time):
        books.site.now = time
        books.maintenance.expire()

    at(JANUARY + 3000 * DAY)
    assert books.quantities("2024-01", None, "hour") == [14, None]
    at(FEBRUARY + DAY)
    books.usage.close("2024-01", "test")
    at(FEBRUARY + 36 * DAY - 1)
    assert books.audit().series == 2

    at(APRIL)
    books.feed([sample(JANUARY + 900, 9, resource="kept")])
    assert "no more adjustments" in books.usage.set_aside(Paging()).items[0]["reason"]
    # Each series keeps its last day, in case it goes on.
    assert (count(books, BLOCKS), books.quantities("2024-01", "2024-05")) == (3, [14])

    at(FEBRUARY + 92 * DAY)
    with pytest.raises(TieredError, match="by the hour is kept only from 2024-02"):
        books.totals("2024-01", None, "hour")
    assert (books.quantities("2024-01", None, "day"), count(books, ROWS)) == ([14, None], 6)

    at(FEBRUARY + 400 * DAY)
    audit = books.audit()
    assert (audit.series, audit.rows, audit.without_evidence, audit.differences) == (1, 1, 1, [])
    assert (books.usage.status()["set_aside"], count(books, ROWS)) == (0, 2)

    at(FEBRUARY + 1827 * DAY - 1)
    assert (books.quantities(), books.audit().checksum_holds, count(books, BLOCKS)) == (
        [14],
        True,
        2,
    )
    at(FEBRUARY + 1827 * DAY)
    assert (count(books, ROWS), count(books, LINES)) == (0, 0)


def test_a_backup_goes_to_another_database_and_back_and_carries_on(books, tmp_path):
    other = Books(Site(f"sqlite:///{tmp_path}/other.db"))
    for each in (books, other):
        each.charge("increase", "p95")
    other.feed([*series(JANUARY, [0.1, 2**60 + 1], resource="é"), sample(JANUARY, None)])
    other.usage.close("2024-01", "test", force=True)
    other.receive(series(FEBRUARY, [1, 2]))
    file, again = tmp_path / "ledger.gz", tmp_path / "again.gz"
    rows = back_up(other.usage.ledger, file)
    (tmp_path / "cut.gz").write_bytes(file.read_bytes()[:-9])

    with pytest.raises(TieredError, match="is damaged"):
        restore(books.usage.ledger, tmp_path / "cut.gz")
    assert restore(books.usage.ledger, file) == rows == back_up(books.usage.ledger, again)

    assert file.stat().st_mode & 0o777 == 0o600
    first, second = (set(gzip.decompress(each.read_bytes()).split(b"\n")) for each in (file, again))
    assert {line for line in first ^ second if b"usage_inbox" not in line} == set()
    assert books.audit().checksum_holds
    books.feed(series(FEBRUARY, [1, 2, 4]))
    assert books.quantities("2024-02", filters=["calculation:increase"]) == [3]
    assert books.quantities(filters=["calculation:increase"]) == [2**60 + Fraction("0.9")]
    with pytest.raises(TieredError, match="already has usage"):
        restore(books.usage.ledger, file)


def test_part_of_a_month_is_worked_out_across_its_days_and_hours(books):
    books.charge("increase", "last", "max", "mean", "min", "sum")
    # The lone samples have no time to be weighted by, and count only where no other has.
    books.feed(
        series(JANUARY, [10, 20, 20])
        + series(JANUARY + DAY, [60])
        + series(JANUARY + 2 * DAY, [90, 90])
        + series(JANUARY, [1, 4], step=DAY, resource="lone")
    )

    totals = books.totals("2024-01-01", "2024-01-03T05:00", "project")

    assert {total["calculation"]: total["quantity"] for total in totals} == {
        "increase": 80 + 3,
        "last": 90 + 4,
        "max": 90 + 4,
        "mean": 40 + 2.5,
        "min": 10 + 1,
        "sum": 290 + 5,
    }
    assert {(total["series"], total["samples"]) for total in totals} == {(2, 8)}
