import re

import pytest

from tests.support.cli import error_of, json_of, output_of
from tests.support.report.pages import Page


def percentages(printed, policy):
    (row,) = (line for line in printed.splitlines() if re.match(rf"\| {policy}", line))
    return [float(number) for number in re.findall(r"([0-9.]+)%", row)]


def test_the_demo_beats_fixed_polling_and_leaves_files_to_try(tmp_path):
    printed = output_of("demo", "-o", tmp_path / "demo")
    assert printed.startswith("A synthetic fleet")
    polls, calls, messages, points, unrestored, missed, _ = percentages(printed, "tiered")
    assert polls == messages == unrestored <= calls <= 30
    assert points == 100
    assert percentages(printed, "and on change")[2] < messages
    assert percentages(printed, "every 5 min") == [100, 100, 100, 100, 100, 0, 0]
    fixed_polls, *_, fixed_missed, _ = percentages(printed, r"every (?!5 )")
    assert polls <= fixed_polls
    assert missed < fixed_missed / 10
    samples, points, size, *wrong = percentages(printed, "watched")
    assert samples <= points < size < 60
    assert wrong == [0, 0]

    tiers = json_of("tier", "list", "--plan", tmp_path / "demo" / "plan.json")
    assert all(f"| {row['tier']} " in printed for row in tiers)
    assert any(row["tier"].startswith("weekdays 08:00-18:") for row in tiers)
    assert (tmp_path / "demo" / "history.parquet").stat().st_size

    assert (tmp_path / "demo" / "report.html").as_uri() in printed
    page = Page((tmp_path / "demo" / "report.html").read_text("utf-8"))
    assert f"would have saved {100 - polls:.0f}% of polls" in page.text
    assert "This fleet is synthetic" in page.text
    assert "Misses against budget" in page.text
    assert len(page.source) < 1_000_000


@pytest.mark.parametrize("name", ["plan.json", "report.html"])
def test_the_demo_overwrites_nothing(name, tmp_path):
    (tmp_path / name).write_text("mine")
    assert f"already holds a {name}" in error_of("demo", "-o", tmp_path)
    assert (tmp_path / name).read_text() == "mine"
