import re

import pytest

from tests.support.cli import error_of, json_of, output_of
from tests.support.report.pages import Page


def test_the_demo_tells_its_story_and_leaves_files_to_try(tmp_path):
    printed = output_of("demo", "-o", tmp_path / "demo")
    words = " ".join(printed.split())
    [bus] = re.findall(r"they take ([0-9.]+)% of stock's bytes", words)
    [(stock, tiers)] = re.findall(r"shows (\d+)%, and the tiers show ([0-9.]+)%", words)
    [readings] = re.findall(r"take ([0-9.]+) times stock's readings", words)
    [skipping] = re.findall(r"would make (\d+)% of stock's polls", words)
    assert float(bus) < 10
    assert 100 - float(tiers) < (100 - int(stock)) / 3
    assert 1 < float(readings) < 2.1
    assert int(skipping) < 33
    names = [row["tier"] for row in json_of("tier", "list", "--plan", tmp_path / "demo/plan.json")]
    assert any(name.startswith("weekdays 08:00-18:") for name in names)
    assert any("hourly at :17" in name for name in names)
    assert (tmp_path / "demo" / "history.parquet").stat().st_size
    assert (tmp_path / "demo" / "report.html").as_uri() in printed
    page = Page((tmp_path / "demo" / "report.html").read_text("utf-8"))
    assert f"and the tiers show {tiers}%" in page.text
    assert "This fleet is synthetic" in page.text
    assert len(page.source) < 1_000_000


@pytest.mark.parametrize("name", ["plan.json", "report.html"])
def test_the_demo_overwrites_nothing(name, tmp_path):
    (tmp_path / name).write_text("mine")
    assert f"already holds a {name}" in error_of("demo", "-o", tmp_path)
    assert (tmp_path / name).read_text() == "mine"
