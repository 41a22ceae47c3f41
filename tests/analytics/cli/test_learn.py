import json
import os
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from analytics.report.demo import generate_fleet, write_parquet
from ceilometer_tiered.core.times import format_time, parse_time
from ceilometer_tiered.files import load_plan
from tests.support.cli import error_of, invoke, json_of, output_of
from tests.support.workloads import idle, job, ticks

SPLIT = "2024-01-15T00:00:00Z"
LEARN = ("learn", "history.parquet", "-o", "plan.json")
REPLAY = ("replay", "history.parquet", "--split", SPLIT)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    times = ticks(3)
    write_parquet([job("backup", times), *idle(3, times)], tmp_path / "history.parquet")
    return tmp_path


def plan_in(folder):
    return json.loads((folder / "plan.json").read_text())


def test_learn_prints_the_tiers_and_keeps_remarks_to_stderr():
    outcome = invoke(*LEARN, "-f", "value", "-c", "tier", "-c", "series")
    assert (outcome.status, outcome.stdout) == (0, "quiet 3\nnightly 01:00-03:00 1\n")
    assert "Wrote plan.json: 4 series in 2 tiers." in outcome.stderr
    assert "warning: the plan expired at 2024-04-20T23:55:00Z" in outcome.stderr


def test_learns_options_reach_the_plan(folder):
    options = ["--until", SPLIT, "--preset", "aggressive", "--budget", "30%", "--expires", "never"]
    output_of(*LEARN, *options, "--time-zone", "Asia/Tokyo", "--search", "kernel", "--cost", "rbf")
    plan = plan_in(folder)
    assert plan["learned"] == {
        "first": "2024-01-01T00:00:00Z",
        "last": "2024-01-14T23:55:00Z",
        "method": "similarity",
        "preset": "aggressive",
        "budget": 0.3,
    }
    assert plan["expires"] is None
    assert [tier["name"] for tier in plan["tiers"]] == ["quiet", "daily 10:00-12:00"]


def test_profiles_and_the_method_reach_the_plan(folder):
    (folder / "profiles.yaml").write_text("profiles: [{match: {resource: backup}, critical: true}]")
    output_of(*LEARN, "--profiles", "profiles.yaml", "--method", "bands")
    assert [each.get("tier") for each in plan_in(folder)["series"]] == [None, *["low variance"] * 3]


def test_the_same_rows_in_any_order_and_process_give_the_same_plan_byte_for_byte(folder):
    write_parquet(generate_fleet(2, share=0.1), folder / "history.parquet")
    rows = pq.read_table("history.parquet")
    pq.write_table(rows.take(np.random.default_rng(0).permutation(len(rows))), "shuffled.parquet")
    output_of(*LEARN)
    # Another process, so that anything which depends on the order of a set differs.
    program = "import sys; from ceilometer_tiered.cli import main; sys.exit(main())"
    subprocess.run(
        [sys.executable, "-c", program, "learn", "shuffled.parquet", "-o", "again.json"],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        check=True,
    )
    assert (folder / "again.json").read_bytes() == (folder / "plan.json").read_bytes()


def test_replay_gives_one_object_whose_figures_fit_its_log():
    figures = json_of(*REPLAY, "--storage", "aggregated", "--log", "log.parquet")
    log = pq.read_table("log.parquet").to_pydict()
    stored = log["stored"]
    assert figures == {
        "delivered": sum(log["delivered"]) / (4 * 2016),
        "wrong": 0,
        "unseen": 0,
        "samples": 4 * 2016,
        "anomalies": 7 * 24,
        "polls": len(stored) / (4 * 2016),
        "stored": sum(stored) / (4 * 2016),
        "missed": 0,
        "missed_of_anomalies": 0,
        "stale": 0,
        "longest_wait": 3300,
    }


def test_the_watch_delivers_every_reading_and_compares_itself_with_stock():
    options = (*REPLAY, "--watch", "--default-interval", "1500", "--log", "log.parquet")
    stock, tiers = json_of(*options, "--no-plan"), json_of(*options)
    log = pq.read_table("log.parquet").to_pydict()
    assert all(log["delivered"])
    assert tiers["delivered"] == len(log["delivered"]) / tiers["samples"]
    assert stock["delivered"] == pytest.approx(0.2, abs=1e-3)
    assert tiers["unseen"] == 0 < stock["unseen"]
    told = invoke(*options).stderr
    assert f"sees 100% of 168 spikes, and under stock {1 - stock['unseen']:.0%}" in told
    assert "Every sample of stock's was delivered, exactly" in told


@pytest.mark.parametrize("option", ["--skip-polls", "--storage=aggregated"])
def test_giving_up_detail_is_shown_with_the_error_of_sums(option, folder):
    write_parquet([job("backup", ticks(3)), *idle(9, ticks(3))], folder / "history.parquet")
    told = invoke(*REPLAY, "--watch", option).stderr
    assert "A reader is wrong at 0% of samples" in told
    assert "Sums over 10 instances, 95th percentile of the error: load 0.0%" in told


def test_no_plan_needs_the_watch():
    assert "Add --watch" in invoke(*REPLAY, "--no-plan").stderr


def test_a_miss_rate_becomes_the_plans_budget(folder):
    told = invoke(*LEARN, "--miss-rate", "0.1%").stderr
    budget = load_plan(folder / "plan.json").learned.budget

    assert f"A miss rate of 0.001 takes a budget of {budget:g}: that missed " in told
    assert 0.02 <= budget <= 0.08


def test_replay_can_poll_everything_and_store_on_change():
    figures = json_of(*REPLAY, "--sampling", "conservative", "--storage", "aggregated")
    assert figures["polls"] == 1
    assert figures["stored"] < 0.11


@pytest.mark.parametrize("resource", ["idle-0", "backup"])
def test_explain_foretells_the_polls_of_a_replay(resource):
    output_of(*LEARN, "--until", SPLIT)
    output_of(*REPLAY, "--watch", "--default-interval", "1500", "--log", "log.parquet")
    log = pq.read_table("log.parquet", filters=[("resource_id", "=", resource)])
    polls = np.array([time.timestamp() for time in log["timestamp"].to_pylist()])
    # Outside its window, the backup's polls depend on when it was last read.
    for at in range(parse_time("2024-01-15T01:00Z"), parse_time("2024-01-15T02:55Z"), 700):
        told = json_of("explain", resource, "load", "--at", format_time(at), "--interval", "1500")
        assert told["next_poll"] == format_time(polls[polls > at].min())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("learn", "absent.csv", "-o", "plan.json"), "absent.csv: cannot be read"),
        ((*LEARN, "--budget", "25"), "'25' is not a share"),
        ((*LEARN, "--budget", "nan"), "'nan' is not a share"),
        ((*LEARN, "--budget", "0.01"), "Use --budget 0.014 or more"),
        ((*LEARN, "--miss-rate", "2"), "'2' is not a share of samples"),
        ((*LEARN, "--miss-rate", "0.1%", "--budget", "0.2"), "--miss-rate chooses the budget"),
        ((*LEARN, "--until", "2023-01-01"), "no sample is earlier than 2023-01-01T00:00:00Z"),
        ((*LEARN, "--until", "2024-01-01T00:01Z"), "no series has two samples"),
        ((*LEARN, "--until", "yesterday"), "'yesterday' is not a time"),
        ((*LEARN, "--preset", "balance"), "no preset or file named 'balance'"),
        ((*LEARN, "--time-zone", "Mars"), "'Mars' is not a time zone"),
        ((*LEARN, "--max-tiers", "0"), "'0' is not a count"),
        ((*LEARN, "--cost", "l1"), "the exact search has no l1 cost"),
        ((*LEARN, "-o", "absent/plan.json"), "absent/plan.json cannot be written"),
        ((*LEARN, "-o", "history.parquet"), "history.parquet is also an input"),
        ((*REPLAY, "--split", "2025-01-01"), "is outside the history"),
        ((*REPLAY, "--log", "history.parquet"), "is also an input"),
        (("replay", ".", "--split", SPLIT, "--log", "history.parquet"), "is also an input"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_clear_line_and_changes_no_file(arguments, message, folder):
    (folder / "plan.json").write_text("the plan in use")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert message in error_of(*arguments)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_plan_in_the_history_folder_can_be_learned_again(folder):
    output_of(*LEARN)
    output_of("learn", ".", "-o", "plan.json")
    assert len(plan_in(folder)["series"]) == 4


def test_debug_shows_the_traceback():
    assert "Traceback" in invoke("--debug", *LEARN, "--budget", "0.01").stderr


def test_a_plan_that_tiers_little_is_explained():
    early = "2024-01-04T00:00:00Z"
    said = "4 of 4 series have no tier of their own. The commonest reason (4 series) is too short: "
    assert f"warning: {said}" in invoke(*LEARN, "--until", early).stderr
    assert f"warning: at the split, {said}" in invoke(*REPLAY[:-1], early).stderr
    assert "(4 series) is by policy" in invoke(*REPLAY, "--sampling", "conservative").stderr
    assert "no tier" not in invoke(*LEARN).stderr


def test_one_tier_is_not_plural(folder):
    write_parquet(idle(3, ticks(3)), folder / "history.parquet")
    assert "3 series in 1 tier." in invoke(*LEARN).stderr
