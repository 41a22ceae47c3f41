import re

import numpy as np
import pytest

from analytics.report.demo import write_parquet
from ceilometer_tiered.core.text import percent
from ceilometer_tiered.core.times import DAY, HOUR, format_time
from tests.support.cli import error_of, invoke, json_of
from tests.support.report.histories import SPLIT, small_fleet
from tests.support.report.pages import MARKUP, report_on
from tests.support.workloads import as_counter, idle, job, only, series, ticks

TIMES = ticks(weeks=9 / 7)
PRICES = "--store documents --price 2 --currency € --months-kept 1 --cloud-series 1000"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def page(folder):
    history = small_fleet(spiky=MARKUP, late="\u202egnp.exe", meter=f"</svg>{MARKUP}")
    return report_on(history, folder, "--title", f"</title>{MARKUP}", *PRICES.split())


def replayed(folder, *options):
    split = format_time(SPLIT)
    return json_of("replay", folder / "history.parquet", "--split", split, "--watch", *options)


def test_the_figures_are_those_of_replay_at_the_split_that_it_names(page, folder):
    assert "the split, 8 Jan 2024 00:00" in page.text
    assert "The split was chosen automatically" in page.text
    tiers = replayed(folder, "--default-interval", 1500)
    assert f"and the tiers show {percent(1 - tiers['unseen'])}." in page.text
    assert "so 5 min stood in for the tick, and 25 min for the default interval" in page.text
    skipping = replayed(folder, "--skip-polls", "--no-relearn")
    assert f"would make {percent(skipping['polls'])} of stock's polls" in page.text


def test_it_tells_what_is_saved_then_seen_then_given_up_and_prices_that(page, folder):
    headings = ("Saved, with nothing lost", "What the tiers see", "What giving up detail")
    assert sorted(headings, key=page.text.index) == list(headings)
    stored = replayed(folder, "--storage=aggregated", "--no-relearn")["stored"]
    # A thousand series make 8,640 points each in a month, of 1,024 bytes, at 2 a gigabyte.
    (cost,) = re.findall(r"First month €17.69 €([0-9.]+) ", page.text)
    assert float(cost) == pytest.approx(17.69 * stored, abs=0.02)


def test_the_terminal_gets_the_same_findings_in_lines(page, folder):
    said = invoke("report", folder / "history.parquet", "-o", folder / "again.html").stderr

    assert "\nSaved, with nothing lost\n  Every sample" in said
    assert "\\n" not in said


def test_a_finer_history_is_replayed_at_stocks_own_interval(tmp_path):
    page = report_on([job("a", ticks(9 / 7, step=60))], tmp_path)
    assert "stock's poll every 5 min shows" in page.text
    assert "stood in" not in page.text
    assert re.search(r"Each series makes 8,6\d\d points in a month", page.text)


def test_a_sample_is_stated_with_its_margin_and_priced_as_the_whole(tmp_path):
    fleet = [*idle(20, TIMES), *(job(f"job{n}", TIMES) for n in range(4))]
    page = report_on(fleet, tmp_path, "--max-samples", 12 * len(TIMES))
    assert "a sample: 12 of the 24 instances" in page.text
    assert re.search(r"The tiers take \d\.\d \(± \d\.\d\d\) times", page.text)
    assert "Error in sums of load over 10 " in page.text
    fields = {each["name"]: float(each["value"]) for each in page.elements["input"]}
    assert fields["series"] == 24
    assert 0 < fields["bytes"] < 10


def test_tenants_text_stays_text(page):
    assert f"</svg>{MARKUP} on {MARKUP}" in page.text
    assert len(page.elements["script"]) == 1
    assert "img" not in page.elements
    assert r"on \u202egnp.exe it has no sample in the weeks" in page.text


def test_the_page_loads_nothing_and_every_link_has_a_place(page):
    elements = [each for group in page.elements.values() for each in group]
    assert not [each for each in elements if "src" in each]
    places = {f"#{each['id']}" for each in elements if "id" in each}
    assert {each["href"] for each in elements if "href" in each} <= {"data:,", *places}
    assert not re.search(r"url\(|@import|https?:", page.source)


@pytest.mark.parametrize(
    ("history", "said"),
    [
        ([job("one", TIMES)], "1 series of 1 meter,"),
        ([as_counter(job("one", TIMES))], " a second."),
        (idle(1, TIMES), "No series had a spike"),
        ([series("zero", TIMES, TIMES * 0)], "No series missed a step"),
        ([series("negative", TIMES, -1e18 * job("", TIMES).values)], "Less than a week was"),
        ([only(job("gap", TIMES), np.abs(TIMES - SPLIT - DAY) > 5 * HOUR)], "1 tier "),
        (idle(1, ticks(step=DAY)), "Too slow 1 series"),
        (idle(120, ticks(step=DAY)), "And 20 more."),
        ([job("a", TIMES), *idle(1, ticks(9 / 7, step=DAY), "size")], "every 5 min or 1 d"),
    ],
    ids="one counter flat zero negative gap slow many-slow mixed".split(),  # noqa: SIM905
)
def test_an_odd_history_still_gives_a_page(history, said, tmp_path):
    page = report_on(history, tmp_path)
    assert said in page.text
    assert not re.search(r"\b(nan|inf|None)\b(?!:)", page.source)


def test_a_stray_timestamp_does_not_shrink_the_cloud_that_is_priced(tmp_path):
    times = ticks(step=DAY)
    strayed = series("stray", np.append(times, SPLIT + 30 * DAY), np.zeros(len(times) + 1))
    page = report_on([strayed, *idle(2, times)], tmp_path, "--split", "2024-01-08")
    assert {each["name"]: each["value"] for each in page.elements["input"]}["series"] == "3"


def test_a_split_that_leaves_too_little_to_learn_from_gives_the_reason(tmp_path):
    page = report_on([job("a", TIMES)], tmp_path, "--split", "2024-01-04", "--storage=aggregated")
    assert "3 d of history, and a week is needed" in page.text
    assert "--storage aggregated." in page.text
    assert "1 of 1 series got no tier of their own" in page.text
    assert "chosen automatically" not in page.text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("", "and a report needs eight days"),
        ("--split 2030-01-01", "is outside the history"),
        ("--price nan", "'nan' is not an amount"),
        ("--bytes-per-point=-1", "'-1' is not an amount"),
        ("-o history.parquet", "is also an input"),
    ],
)
def test_what_cannot_be_reported_is_refused(options, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_parquet(idle(1, ticks(weeks=1)), tmp_path / "history.parquet")
    assert said in error_of("report", "history.parquet", "-o", "report.html", *options.split())
    assert not (tmp_path / "report.html").exists()
