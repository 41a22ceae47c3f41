from dataclasses import replace

import pytest

from analytics.report.demo import write_parquet
from ceilometer_tiered.core.plan import Provenance
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.files import load_plan, load_rule_set, save_plan
from tests.support.cli import error_of, json_of
from tests.support.plans import assign, make_plan
from tests.support.workloads import MONDAY, job, key, only, ticks

TIMES = ticks(1)
GOLD = Profile("gold", Selector(resource=("db",)), {"critical": True})
PLAN = make_plan(
    {key(name): assign() for name in ("backup", "db", "young")},
    rule_set=replace(load_rule_set(), profiles=(GOLD,)),
    learned=Provenance(MONDAY, MONDAY, "similarity", "balanced", 0.4),
)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    young = only(job("young", TIMES), slice(-288, None))
    write_parquet([job("backup", TIMES), job("db", TIMES), young], tmp_path / "history.parquet")
    save_plan(PLAN, tmp_path / "plan.json")
    return "reclassify", "history.parquet"


def test_each_series_that_changed_or_was_kept_has_a_row_under_the_plans_own_rules(
    command, tmp_path
):
    rows = json_of(*command)
    assert [(row["resource_id"], row["outcome"], row["new_tier"]) for row in rows] == [
        ("backup", "changed", "nightly"), ("db", "changed", None), ("young", "kept", "quiet"),
    ]  # fmt: skip
    assert rows[2]["reason"].startswith("keeps its tier; too short: 1 d of history")
    written = load_plan(tmp_path / "plan.json", strict=True)
    assert (written.series[key("backup")].tier, written.learned.budget) == ("nightly", 0.4)
    assert written.rule_set == PLAN.rule_set


@pytest.mark.parametrize("option", [("--dry-run",), ("-o", "new.json")])
def test_the_plan_is_left_alone_on_request(command, tmp_path, option):
    rows = json_of(*command, "--resource", "b*", "--resource", "db", "--tier", "q*", *option)
    assert [row["resource_id"] for row in rows] == ["backup", "db"]
    assert load_plan(tmp_path / "plan.json") == PLAN
    assert (tmp_path / "new.json").exists() == ("-o" in option)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (("--resource", "nobody"), "none of the 3 series that were read is selected"),
        (("--meter", "heat"), "no samples of those meters"),
        (("--project", "p"), "This history names no projects"),
        (("--tier", "quite"), "has no tier named 'quite'"),
        (("-o", "history.parquet"), "is also an input"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_written(command, tmp_path, options, told):
    assert told in error_of(*command, *options)
    assert load_plan(tmp_path / "plan.json") == PLAN


def test_a_preset_file_must_be_named_again(command, tmp_path):
    save_plan(replace(PLAN, learned=replace(PLAN.learned, preset="ours")), tmp_path / "plan.json")
    assert "Give its file with --preset" in error_of(*command)
    (tmp_path / "ours.yaml").write_text("floor: 1800\n")
    assert len(json_of(*command, "--preset", "ours.yaml")) == 3
