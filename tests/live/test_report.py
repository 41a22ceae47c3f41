"""The report in real Chromium. The fixture fails a test on any error or any other request."""

import numpy as np
import pytest
from gnocchi import carbonara

from analytics.report.sizes import size_in_gnocchi
from tests.live.stack.browser import (
    NARROW,
    WIDE,
    browser,  # noqa: F401
    chromium,  # noqa: F401
)
from tests.support.report.histories import small_fleet
from tests.support.report.pages import MARKUP, report_on

LONG = "unbroken" * 40


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    options = ("--cloud-series", 123_456, "--months-kept", 6)
    report_on(small_fleet(spiky=MARKUP, late=LONG), folder, *options)
    return (folder / "report.html").as_uri()


def money(page):
    return page.locator("[data-figure]").all_inner_texts()


def test_the_script_does_the_same_sums_as_the_command(browser, url):  # noqa: F811
    without = browser.open(url, java_script_enabled=False)
    assert without.get_by_label("Bytes a point").is_disabled()
    page = browser.open(url)
    assert page.get_by_label("Bytes a point").is_enabled()
    assert money(page) == money(without)
    stock, aggregated = map(float, money(page)[:2])
    assert 0 < aggregated <= stock


def test_assumptions_can_be_changed_by_keyboard(browser, url):  # noqa: F811
    page = browser.open(url)
    page.get_by_role("button", name="Whole documents").press("Enter")
    # The published example's 100,000 points a second, at one point in 300 s from each series.
    page.get_by_label("Series in the cloud").fill("30000000")
    page.get_by_label("Months kept").fill("12")
    page.keyboard.press("Enter")
    assert money(page)[::2] == ["265,421", "$18,579", "$1,449,198"]

    page.get_by_label("a GB-month").fill("-1")
    assert page.get_by_role("alert").is_visible()
    assert not any(char.isdigit() for char in "".join(money(page)))


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_it_fits_the_window_and_shows_names_as_text(browser, url, size):  # noqa: F811
    page = browser.open(url, size)
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    assert MARKUP in page.locator("#most-missed summary").first.inner_text()
    assert LONG[:100] in page.locator("#no-tier").inner_text()
    widths = page.locator(".chart").evaluate_all("all => all.map(each => each.clientWidth)")
    assert len(widths) > 10
    assert min(widths) > 250


@pytest.mark.parametrize("kept", [1, 0.1])
@pytest.mark.parametrize("is_counter", [False, True])
def test_bytes_are_those_that_gnocchi_writes(kept, is_counter):
    random, step = np.random.default_rng(0), np.timedelta64(300, "s")
    ticks = 5_700_000 + np.flatnonzero(random.random(9000) < kept)
    values = random.integers(0, 40, len(ticks)) * 1e7
    values = values.cumsum() if is_counter else values
    times = (ticks * 300).astype("datetime64[s]").astype("datetime64[ns]")
    aggregation = carbonara.Aggregation("mean", step, None)
    splits = carbonara.AggregatedTimeSerie.from_data(aggregation, times, values).split()
    written = sum(len(split.serialize(key)[1]) for key, split in splits)
    assert size_in_gnocchi(ticks, values) == written
