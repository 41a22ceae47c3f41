"""The stated rules, each on a short series with a known answer."""

from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest
from ceilometer.publisher.utils import compute_signature

from analytics.service.results import Conflict
from analytics.usage.calculation import Calculation, Subtotal
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.rules import calculations as _calculations
from analytics.usage.rules.units import method_for
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR
from tests.support.service.rest_server import fake  # noqa: F401
from tests.support.service.site import Site
from tests.support.service.usage import JANUARY, Books, sample, series


def hours(books):
    totals = books.totals("2024-01", None, "hour")
    return [(each["quantity"], round(each["coverage"] * 60)) for each in totals]


def on_two_hosts(old, new, new_from):
    return series(JANUARY, old) + series(JANUARY + new_from, new, instance_host="b")


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        pytest.param(on_two_hosts([900, 930, 960, 990], [0, 0, 0, 30], 300), 120, id="paused"),
        pytest.param(on_two_hosts([900, 930, 930, 930], [0, 30, 60], 300), 90, id="left behind"),
        pytest.param(on_two_hosts([0, 30, 60, 90], [45, 75, 105, 135], 450), 135, id="carried on"),
        pytest.param(on_two_hosts([900, 930], [20, 50], 600), 80, id="no overlap"),
        pytest.param(on_two_hosts([900, 930], [0, 0], 0), 30, id="same times"),
        pytest.param(
            on_two_hosts([900, 930], [0, 0], 10)
            + series(JANUARY + 5 * HOUR, [1000, 1030])
            + series(JANUARY + 5 * HOUR + 10, [0, 0], instance_host="b"),
            130,
            id="outage in the overlap",
        ),
    ],
)
def test_a_migration_is_no_reset_and_counts_once(books, samples, expected):
    books.charge("increase")
    books.feed(samples)

    assert books.quantities() == [expected]


def test_two_hosts_do_not_double_a_gauge_but_their_deltas_add_up(books):
    books.charge("sum", "integral")
    both = on_two_hosts([4] * 8, [4] * 9, 1200)
    books.feed(both + [each | {"counter_name": "md", "counter_type": "delta"} for each in both])

    assert books.quantities(filters=["meter:m"]) == [4, 4 * 13]
    assert books.quantities(filters=["meter:md,calculation:sum"]) == [4 * 17]


def test_a_gap_is_not_zero(books):
    books.charge("integral")
    books.feed([*series(JANUARY, [6, 6]), *series(JANUARY + 900, [6]), sample(JANUARY + DAY, 6)])

    assert hours(books) == [(1.5, 5), *[(None, 0)] * 24]


def test_a_closing_sample_without_metadata_splits_nothing(books):
    books.charge("sum")
    books.feed([sample(JANUARY, 1), sample(JANUARY + 300, 2) | {"resource_metadata": {}}])

    assert books.quantities("2024-01", None, "flavor") == [3]


def test_a_series_that_names_no_calculation_gets_the_one_for_its_type(books):
    books.charge()
    for kind in ("cumulative", "delta", "gauge"):
        books.feed(series(JANUARY, [12, 24], meter=f"m.{kind}", kind=kind))

    totals = [(each["calculation"], each["quantity"]) for each in books.totals()]
    assert totals == [("increase", 12), ("sum", 36), ("integral", 1)]


@pytest.mark.parametrize(
    ("asked", "unit", "factor"),
    [
        (("increase", "ns", "h", None), "h", Fraction(1, 3600 * 10**9)),
        (("integral", "MiB", "GiB-hours", None), "GiB-hours", Fraction(1, 1024)),
        (("p95", "B/s", "Mbit/s", None), "Mbit/s", Fraction(8, 10**6)),
        (("max", "B", "GiB", Fraction(1)), "GiB", 1),
    ],
)
def test_units_are_converted_unless_there_is_a_factor(asked, unit, factor):
    assert method_for(*asked)[1:] == (unit, str(factor))


def test_a_unit_that_cannot_be_converted_is_never_mislabelled(books, caplog):
    books.charge("sum", unit="h")
    books.feed([sample(JANUARY, 5)])

    assert [(each["quantity"], each["unit"]) for each in books.totals()] == [(5, "B")]
    assert "'B' cannot be converted to 'h'" in caplog.text


@pytest.mark.parametrize(
    ("zone", "day", "count", "length"),
    [
        ("Europe/Amsterdam", "2024-03-31", 23, 23),
        ("Europe/Amsterdam", "2024-10-27", 25, 25),
        ("Australia/Lord_Howe", "2024-04-07", 25, 24.5),
        ("America/Havana", "2024-03-10", 23, 23),
        ("America/St_Johns", "2010-11-07", 25, 25),
    ],
)
def test_a_day_on_which_the_clocks_change_is_made_of_its_hours(zone, day, count, length):
    calendar = BillingCalendar(ZoneInfo(zone))
    start, end = calendar.around(Period.DAY, calendar.parse(f"{day}T12:00"))

    assert (len(calendar.starts(Period.HOUR, start, end)), (end - start) / HOUR) == (count, length)
    assert {calendar.start(Period.DAY, time) for time in range(start, end, 60)} == {start}


def test_the_zone_cannot_change_once_there_is_usage(books):
    books.charge("sum")
    books.feed([sample(JANUARY, 1)])
    other = Site(books.site.conf.database.connection)
    other.set("ledger", time_zone="Asia/Tokyo")

    with pytest.raises(TieredError, match="periods are in UTC, not Asia/Tokyo"):
        Books(other).totals()


def test_no_sample_is_judged_before_it_is_known_what_is_charged(books):
    books.site.add_source("prices", "billing")

    with pytest.raises(Conflict, match="before the source prices has synced"):
        books.receive([sample(JANUARY, 1)])


def test_a_sample_with_the_wrong_signature_waits_for_the_right_secret(books):
    books.charge("sum")
    books.site.set("ledger", telemetry_secret="mistyped")
    made = sample(JANUARY, 1.5)
    books.feed([made | {"message_signature": compute_signature(made, "secret")}])
    assert books.totals() == []

    books.site.set("ledger", telemetry_secret="secret")
    assert books.maintenance.intake().retry() == (1, 0)
    books.feed([])
    assert books.quantities() == [1.5]


def test_a_p95_over_several_rows_says_that_it_is_only_a_bound(books):
    books.charge("p95")
    books.feed(series(JANUARY + DAY - 3000, range(20)))

    ends = (None, "2024-01-03")
    totals = [books.totals("2024-01", end)[0] for end in ends]
    assert [(each["quantity"], each["estimated"]) for each in totals] == [(18, False), (19, True)]


def test_a_plugin_can_be_a_calculation(books, monkeypatch):
    class Spread(Calculation):
        def measure(self, part):
            values = [value for _, value in part.samples]
            return Subtotal(max(values) - min(values))

    def load(group, name, **_):
        assert (group, name) == ("ceilometer_tiered.calculations", "spread")
        return type("Manager", (), {"driver": Spread()})

    monkeypatch.setattr(_calculations.driver, "DriverManager", load)
    books.charge("spread")
    books.feed(series(JANUARY, [5, 9, 2]))

    assert books.quantities() == [7]


def test_a_class_at_a_url_works_out_quantities_once_it_answers(tmp_path, fake, caplog):  # noqa: F811
    def answer(request):
        if request.method == "GET":
            return {"name": "gold", "charges": [{"match": {"meter": "m"}, "unit": "credits"}]}
        total = sum(Fraction(value) for _, value in request.json["samples"])
        return {"quantity": f"{2 * total}"} if is_up else 503

    fake.routes["/gold"], is_up = answer, False
    config = tmp_path / "tiered.conf"
    config.write_text(
        f"[profiles]\nsources = usage_classes\n"
        f"[profiles_usage_classes]\nurls = {fake.url}/gold?key=hidden\n"
    )
    books = Books(Site(f"sqlite:///{tmp_path}/tiered.db", config_files=[config]))
    books.site.sync()
    books.feed([*series(JANUARY, [2**60, 1]), sample(JANUARY, 0.5, resource="other")])
    assert (books.totals(), books.usage.status()["series_to_settle"]) == ([], 2)
    assert [request.method for request in fake.requests] == ["GET", "POST"]
    assert "answered with HTTP 503" in caplog.text

    is_up = True
    books.feed([])

    [total] = books.totals()
    assert (total["calculation"], total["quantity"]) == (f"{fake.url}/gold", 2**61 + 3)
