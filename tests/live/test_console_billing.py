"""The usage pages in Chromium, as a billing user of an Amsterdam ledger sees them."""

import csv
import io
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from ceilometer_tiered.core.times import DAY, HOUR, parse_time
from tests.live.stack.browser import (
    NARROW,
    Browser,
    browser,  # noqa: F401
    chromium,  # noqa: F401
)
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import python_program
from tests.support.service.site import Site
from tests.support.service.usage import Books, sample, series

# ruff: noqa: F811

PATIENCE = 120_000
CLOCK_CHANGE = parse_time("2024-10-27T00:00:00Z")
TENTH = parse_time("2024-11-10T12:00:00Z")
DECEMBER = parse_time("2024-12-05T12:00:00Z")
IN_NOVEMBER = "from=2024-11-01&to=2024-11-30"
IN_DECEMBER = "from=2024-12-01&to=2024-12-31"


def keep_books(site, shop, mill):
    """October and November are closed, two volumes were late, and December is in doubt."""
    books = Books(site)
    site.now = DECEMBER + 31 * DAY
    books.charge(meter="*")

    def used(time, value, meter="volume.written", resource="vol-a", project=shop):
        return sample(time, value, meter, resource, project, "delta") | {"counter_unit": "GiB"}

    books.feed(
        [
            *(used(CLOCK_CHANGE + hour * HOUR, 1 + hour, resource="night") for hour in range(2)),
            used(TENTH, 3966.875),
            used(TENTH, 0.125, resource="vol-b"),
            used(TENTH, 0.000037, resource="vol-c", project=mill),
        ]
    )
    for month in ("2024-10", "2024-11"):
        books.usage.close(month, "clerk")
    books.feed(
        [
            used(TENTH + 300, 5),
            used(TENTH + 300, 7, resource="vol-b"),
            *series(DECEMBER, [1000, 0, 1001], meter="cpu", project=mill, kind="cumulative"),
            *series(
                DECEMBER, [1, 2], meter="cpu", resource="calm", project=mill, kind="cumulative"
            ),
            used(DECEMBER, -1),
        ]
    )


@pytest.fixture(scope="module")
def console(servers, keystone, chromium, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("billing"), free_port()
    shop, mill = (keystone.create_project(name) for name in ("billed-shop", "billed-mill"))
    keystone.create_role("billing")
    keystone.grant("billing", keystone.create_user("clerk"), shop)
    site = Site(f"sqlite:///{folder}/tiered.db")
    site.set("ledger", time_zone="Europe/Amsterdam")
    keep_books(site, shop, mill)
    site.service.context.database.close()
    kept = {f"keep_{name}": 36_500 for name in ("hours", "days", "months", "set_aside")}
    sections = {
        "api": {"auth": "keystone", "port": port},
        "keystone_authtoken": {"www_authenticate_uri": keystone.url, **keystone.admin_credentials},
        "service_credentials": keystone.admin_credentials,
        "database": {"connection": site.conf.database.connection},
        "learning": {"interval": 0},
        "ledger": {"time_zone": "Europe/Amsterdam", **kept},
    }
    write_ini(folder / "tiered.conf", sections)
    command = [python_program("tierctl", "ceilometer-tiered"), "serve"]
    server = servers.supervisor.start("billing", [*command, "--config-file", "tiered.conf"], folder)
    url = f"http://{LOOPBACK}:{port}"
    server.wait_until_ready(lambda: answers(f"{url}/healthcheck"))
    page = (first := Browser(chromium)).open(f"{url}/console/usage")
    page.get_by_label("User name").fill("clerk")
    page.get_by_label("Password").fill(keystone.admin_credentials["password"])
    with page.expect_navigation(timeout=PATIENCE):
        page.keyboard.press("Enter")
    signed_in = page.context.storage_state()
    first.close()
    yield SimpleNamespace(url=f"{url}/console/usage", signed_in=signed_in, shop=shop)
    server.stop()


@pytest.fixture
def visit(console, browser):
    return lambda rest, **options: browser.open(
        f"{console.url}{rest}", storage_state=console.signed_in, **options
    )


def follow(page, name, role="link"):
    with page.expect_navigation(timeout=PATIENCE):
        page.get_by_role(role, name=name, exact=True).first.press("Enter")


def column(page, label):
    return [text.strip() for text in page.locator(f'td[data-label="{label}"]').all_inner_texts()]


def downloaded(page, *columns):
    with page.expect_download(timeout=PATIENCE) as download:
        page.get_by_role("link", name="Download CSV").press("Enter")
    rows = csv.DictReader(io.StringIO(download.value.path().read_text()))
    return [tuple(row[name] for name in columns) for row in rows]


def test_a_closed_month_leads_to_each_volumes_adjustment(visit):
    page = visit(f"?{IN_NOVEMBER}")
    assert column(page, "State").count("closed adjusted later") == 1

    follow(page, "Adjustments to Nov 2024")

    expect(page.get_by_role("main")).to_contain_text("Closed by clerk on 5 Jan 2025, 13:00.")
    assert column(page, "Resource") == ["vol-a", "vol-b"]
    assert column(page, "Quantity") == ["+5.00 GiB", "+7.00 GiB"]
    assert downloaded(page, "resource_id", "quantity", "adjusts", "period") == [
        ("vol-a", "5", "2024-11", "2024-12"),
        ("vol-b", "7", "2024-11", "2024-12"),
    ]


def test_a_project_leads_to_its_resources_on_the_screen_and_in_the_csv(visit):
    page = visit(f"?{IN_NOVEMBER}")

    follow(page, "billed-shop")

    assert column(page, "Resource") == ["vol-a", "vol-b"]
    assert downloaded(page, "resource_id", "quantity") == [
        ("vol-a", "3966.875"),
        ("vol-b", "0.125"),
    ]


def test_a_meter_with_only_adjustments_is_on_the_screen(visit):
    page = visit(f"?{IN_DECEMBER}&rows=resource")

    with page.expect_navigation(timeout=PATIENCE):
        page.get_by_role("link", name="adjustments only").press("Enter")

    assert column(page, "Quantity") == ["+5.00 GiB", "+7.00 GiB"]
    assert column(page, "State") == ["open adjusts Nov 2024"] * 2


def test_a_row_says_which_days_it_covers(visit):
    page = visit("?from=2024-11-10&to=2024-11-12&project=billed-shop")

    assert column(page, "Period") == ["10\N{EN DASH}12 Nov 2024"]
    assert downloaded(page, "period") == [("2024-11-10/2024-11-12",)]


def test_a_project_is_found_by_its_name_and_a_mistyped_one_is_refused(visit, console):
    page = visit(f"?{IN_NOVEMBER}", expected_statuses=[400])
    expect(page.get_by_role("img", name="used most")).to_contain_text("billed-shop")

    page.get_by_label("Project's name or id").fill("Billed-Shop")
    follow(page, "Show", "button")
    assert page.locator("tbody th").inner_text().split() == ["billed-shop", console.shop]

    page.get_by_label("Project's name or id").fill("billed-shpo")
    follow(page, "Show", "button")
    expect(page.get_by_role("alert")).to_contain_text("Change it to 'billed-shop'")


def test_periods_are_local_and_a_repeated_hour_has_its_offset(visit):
    month = visit(f"?{IN_NOVEMBER}&project=billed-shop")
    night = visit("?from=2024-10-27&to=2024-10-27&by=hour")

    assert downloaded(month, "begin", "period") == [("2024-10-31T23:00:00Z", "2024-11")]
    assert column(night, "Period") == ["27 Oct 2024, 02:00 +02:00", "27 Oct 2024, 02:00 +01:00"]
    assert downloaded(night, "period") == [("2024-10-27T02:00+02:00",), ("2024-10-27T02:00+01:00",)]


def test_a_month_shows_what_stands_in_its_way_and_leads_to_the_marked_rows(visit):
    page = visit(f"?{IN_DECEMBER}", size=NARROW)

    follow(page, "Dec 2024")
    expect(page.get_by_role("main")).to_contain_text("2 projects with marked rows or samples")
    shop = page.get_by_role("row").filter(has_text="billed-shop")
    expect(shop).to_contain_text(
        re.compile(r"vol-a\s*volume.written\s*5 Dec 2024, 13:00:00\s*It is a neg")
    )
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW[0]

    follow(page, "billed-mill")
    assert column(page, "Resource") == ["vm"]
    assert "outlier A counter's reading was left out" in column(page, "State")[0]


def test_quantities_are_written_as_on_an_invoice(visit):
    page = visit(f"?{IN_NOVEMBER}&rows=resource")
    least = visit(f"?{IN_NOVEMBER}&project=billed-mill")

    assert sorted(column(page, "Quantity")) == ["0.000037 GiB", "0.13 GiB", "3,966.88 GiB"]
    expect(page.get_by_role("navigation", name="Meters")).to_contain_text("3,967.00 GiB")
    for each in (page, least):
        assert not re.search(r"\d(k|\.\d+e-)", each.get_by_role("main").text_content())
