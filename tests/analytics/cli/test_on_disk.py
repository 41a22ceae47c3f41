"""A history that is kept on disk must give what it gives in memory."""

import contextlib

import pytest

from analytics.history import shards, spill
from analytics.history.on_disk import _OnDisk
from analytics.report.demo import write_parquet
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.files import load_plan
from tests.support.cli import error_of, json_of, output_of
from tests.support.report.histories import SPLIT, small_fleet
from tests.support.report.pages import Page


@pytest.fixture
def history(tmp_path):
    write_parquet(small_fleet(), tmp_path / "history.parquet")
    return tmp_path / "history.parquet"


@contextlib.contextmanager
def on_disk():
    reads, read = [], _OnDisk.values.fget
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spill, "_MOST_IN_MEMORY", 0)
        patch.setattr(shards, "_MOST_SAMPLES_IN_MEMORY", 0)
        patch.setattr(_OnDisk, "values", property(lambda series: reads.append(1) or read(series)))
        yield
    assert reads


@pytest.mark.parametrize("options", [("--storage", "aggregated"), ("--watch", "--no-plan")])
def test_replay(history, options):
    command = ("replay", history, "--split", format_time(SPLIT), *options)
    expected = json_of(*command)
    with on_disk():
        assert json_of(*command) == expected


def test_reclassify(history, tmp_path):
    plan = tmp_path / "plan.json"
    output_of("learn", history, "--until", format_time(SPLIT), "-o", plan)
    command = ("reclassify", history, "--plan", plan, "-o")
    expected = json_of(*command, tmp_path / "memory.json")
    with on_disk():
        assert json_of(*command, tmp_path / "disk.json", "--scratch", tmp_path) == expected
    memory, disk = (load_plan(tmp_path / f"{name}.json") for name in ("memory", "disk"))
    assert (disk.series, disk.tiers) == (memory.series, memory.tiers)
    assert sorted(each.suffix for each in tmp_path.iterdir()) == [*[".json"] * 3, ".parquet"]


def test_report(history, tmp_path):
    output_of("report", history, "-o", tmp_path / "memory.html")
    with on_disk():
        output_of("report", history, "-o", tmp_path / "disk.html")
    memory, disk = (Page((tmp_path / f"{name}.html").read_text()) for name in ("memory", "disk"))
    assert disk.text == memory.text


def test_a_scratch_folder_that_is_not_there_is_named(history, tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "_MOST_IN_MEMORY", 0)
    told = error_of("replay", history, "--split", "2024-01-08", "--scratch", tmp_path / "gone")
    assert f"temporary files cannot be kept in {tmp_path / 'gone'}" in told
