"""The billing page."""

import csv
import io

import pytest

from analytics.api.auth import Authenticator
from analytics.web.formats import amount
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import DAY
from tests.support.service.clouds import bill
from tests.support.service.usage import FEBRUARY, JANUARY, sample


@pytest.fixture
def books(site):
    return bill(site)


def test_with_no_usage_the_page_says_why(admin):
    assert "No usage was recorded in these days" in admin.get("/usage").text


def test_the_last_six_months_are_shown_by_project(admin, books):
    page = admin.get("/usage")
    assert page.values("input", "value")[:2] == ["2023-09-01", "2024-02-29"]
    assert "shop Jan 2024 3,000.00 B" in page.text
    assert "shop Feb 2024 500.00 B" in page.text
    assert "The projects that used most. shop: 3,500.00; mill: 7.00" in page.values(
        "svg", "aria-label"
    )
    # The four months with no usage are not drawn as zero.
    assert len(page.values("circle", "cy")) == 2


def test_the_last_day_is_included(admin, books):
    page = admin.get("/usage", **{"from": "2024-01-01", "to": "2024-01-01", "by": "day"})
    assert page.values("data", "value") == ["7", "1000"]


def test_each_meter_has_its_own_chart(admin, books):
    [link] = [each for each in admin.get("/usage").links if "meter=more" in each]
    assert admin.get(link).values("data", "value") == ["0.25"]


def test_a_late_sample_is_shown_as_an_adjustment_and_not_charted(admin, books):
    books.usage.close("2024-01", "admin", force=True)
    books.feed([sample(JANUARY + 9 * DAY, 40, "m", "vm-of-shop", "shop", "delta")])
    page = admin.get("/usage", project="shop")
    assert page.values("data", "value") == ["3000", "500", "40"]
    assert ("closed" in page.text, "adjusts Jan 2024" in page.text) == (True, True)
    assert "3,500.00 B sum of 1 series +40.00 B for Jan 2024" in page.text


def test_an_open_month_shows_its_credits_and_its_grace_period(admin, books):
    books.usage.correcting("clerk", "an outage").credit(JANUARY, "shop", SeriesKey("", "m"), 5, "B")
    books.site.now = FEBRUARY
    page = admin.get("/usage/months/2024-01")
    assert "Its grace period lasts until 2 Feb 2024, 00:00." in page.text
    assert page.values("data", "value") == ["-5"]
    assert admin.get("/usage/months/January").status == 400


def test_the_download_is_what_the_api_gives(admin, books):
    [link] = [
        each
        for each in admin.get("/usage?project=shop").links
        if ".csv" in each and "focus" not in each
    ]
    response = admin.get(link).response
    asked = "begin=2023-09&end=2024-03&groupby=project,month&filters=project:shop&format=csv"
    assert response.text == admin.client.get(f"/v1/usage?{asked}").text
    assert [row["quantity"] for row in csv.DictReader(io.StringIO(response.text))] == [
        "3000",
        "0.25",
        "500",
    ]
    assert "usage-2023-09-01-to-2024-02-29.csv" in response.headers["Content-Disposition"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("from=yesterday", "A date is not valid"),
        ("to=9999-12-31", "A date is not valid"),
        ("from=2024-02-02&to=2024-02-01", "The last day is before the first"),
        ("from=1960-01-01&to=1960-02-01", "is not a time"),
        ("by=week", "That is not a period"),
        ("rows=users", "There are no such rows"),
        ("project=shpo", "No project with the name or id 'shpo' is known"),
        ("by=hour", "at most 31 days by the hour"),
        ("project=a%00", "holds a NUL"),
    ],
)
def test_a_bad_choice_is_explained_beside_the_form(admin, query, cause):
    page = admin.get(f"/usage?{query}")
    assert (page.status, cause in page.text, "First day" in page.text) == (400, True, True)


@pytest.mark.parametrize(
    ("exact", "written"),
    [
        ("0.000037", "0.000037"),
        ("-0.00000000125", "-0.0000000013"),
        ("0.125", "0.13"),
        ("-2.665", "-2.67"),
        ("3967", "3,967.00"),
        ("0", "0.00"),
        (str(10**30 + 1), f"{10**30 + 1:,}.00"),
    ],
)
def test_quantities_are_written_as_on_an_invoice(exact, written):
    assert amount(exact) == written


def test_the_api_checks_a_token_once_for_usage(site, monkeypatch):
    checks, identify = [], Authenticator.identify
    monkeypatch.setattr(
        Authenticator, "identify", lambda *given: checks.append(1) or identify(*given)
    )
    assert site.app.test_client().get("/v1/usage").status_code == 200
    assert len(checks) == 1


def test_a_credit_does_not_take_the_place_of_the_usage(admin, books):
    books.usage.correcting("clerk", "an outage").credit(JANUARY, "shop", SeriesKey("", "m"), 5, "B")
    assert admin.get("/usage", project="shop").values("data", "value") == ["3000", "500"]


def test_only_a_whole_month_is_said_to_be_adjusted_later(admin, books):
    books.usage.close("2024-01", "admin", force=True)
    books.feed([sample(JANUARY + 9 * DAY, 40, "m", "vm-of-shop", "shop", "delta")])
    days = {"from": "2024-01-01", "to": "2024-01-31"}
    assert "adjusted later" in admin.get("/usage", **days).text
    assert "adjusted later" not in admin.get("/usage", by="day", **days).text
    assert "+40.00 B 3,000.00 3,040.00 late samples" in admin.get("/usage/months/2024-01").text


def test_the_ticks_of_a_month_by_hours_name_their_days(admin, books):
    page = admin.get("/usage", **{"from": "2024-01-01", "to": "2024-01-31", "by": "hour"})
    assert all(day in page.text for day in ("01 Jan 00h", "24 Jan 06h"))


def test_a_correction_that_is_refused_comes_back_with_what_was_typed(admin, books):
    typed = {"month": "2024-01", "project_id": "shop", "meter": "m", "reason": "<b>an outage"}
    page = admin.post("/usage/corrections/credit", quantity="9000", **typed)
    assert (page.status, "of which 3000 B is left" in page.text) == (400, True)
    assert "<b>an outage" in page.values("input", "value")

    page = admin.post("/usage/corrections/credit", quantity="9", **typed)
    assert "Correction 1 is recorded" in page.text
    assert "<b>an outage" in page.text
    assert "undone by 2" in admin.post("/usage/corrections/undo", correction="1", reason="no").text
    assert admin.post("/usage/corrections/undo", correction="one", reason="no").status == 400
    assert admin.get("/usage/corrections/erase").status == 404


def test_evidence_of_what_the_ledger_lacks_says_so(admin, books):
    assert "keeps no samples" in admin.get("/usage/evidence", resource="x", meter="m").text
    assert admin.get("/usage/evidence").status == 400
