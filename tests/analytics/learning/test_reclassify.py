import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.learning.learn import learn, reclassify
from analytics.learning.presets import load_preset
from analytics.learning.revisions import AssignmentSummary, diff_plans
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.plan import Tuning, decode_plan, encode_plan
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.plans import assign, make_plan
from tests.support.workloads import (
    MONDAY,
    idle,
    job,
    key,
    only,
    plan_for,
    series,
    settings_with,
    ticks,
    working,
)

TIMES = ticks()
END = MONDAY + 2 * WEEK
NIGHTLY = "nightly 01:00-03:00"
FLEET = [*idle(18, TIMES), job("backup", TIMES), job("dump", TIMES)]
RULE_SET = load_rule_set()


@cache
def learned():
    return replace(plan_for(FLEET), expires=END + WEEK)


def again(*history, plan=None, rule_set=RULE_SET, **changes):
    return reclassify(plan or learned(), list(history), settings_with(**changes), rule_set)


def tier_of(result, name):
    return result.plan.series[key(name)].tier


def hourly_until(whole, moment):
    return only(whole, (whole.times % HOUR == 0) | (whole.times >= moment))


def flagged(**flags):
    return replace(RULE_SET, profiles=(Profile("marked", Selector(meter=("*",)), flags),))


def test_the_same_history_changes_nothing():
    result = again(*FLEET)
    assert (result.changes, result.kept) == ((), {})
    assert (result.plan.tiers, result.plan.tuning) == (learned().tiers, learned().tuning)


def test_a_series_joins_the_tier_that_serves_it_and_the_rest_of_the_plan_stands():
    result = again(job("idle-0", TIMES), slot=3600)
    [change] = result.changes
    assert (change.key, change.old.tier, change.new.tier) == (key("idle-0"), "quiet", NIGHTLY)
    assert result.plan.series[key("backup")] == learned().series[key("backup")]
    assert (result.plan.tiers, result.plan.expires) == (learned().tiers, END + WEEK)


def test_a_new_pattern_opens_a_tier_if_the_cap_allows():
    noon = job("new", TIMES, start=12)
    assert tier_of(again(noon), "new") == "daily 12:00-14:00"
    assert tier_of(again(noon, most_tiers=2), "new") == "quiet"


def test_an_emptied_tier_goes_and_makes_room_under_the_cap():
    result = again(job("backup", TIMES, start=12), job("dump", TIMES, start=12), most_tiers=2)
    assert list(result.plan.tiers) == ["quiet", "daily 12:00-14:00"]


def test_a_plan_without_tiers_gets_its_first():
    empty = replace(learned(), tiers={}, series={})
    result = again(*FLEET, plan=empty)
    assert (tier_of(result, "idle-0"), tier_of(result, "backup")) == ("quiet", NIGHTLY)


def test_a_small_newcomer_is_judged_by_the_fleets_tolerance_and_not_its_own():
    result = again(series("new", TIMES, np.arange(len(TIMES)) % 2 / 100))
    assert result.plan.series[key("new")].tolerance == learned().series[key("backup")].tolerance
    assert result.changes[0].added
    assert tier_of(result, "new") == "quiet"


def test_a_newcomer_without_samples_takes_the_fleets_tolerance():
    new = again(series("new", TIMES[:0], [])).plan.series[key("new")]
    assert (new.tier, new.tolerance) == (None, learned().series[key("backup")].tolerance)


def test_the_first_series_of_a_meter_is_not_held_to_the_tolerance_of_its_first_hour():
    whole = job("new", TIMES, meter="heat")
    grown = again(whole, plan=again(only(whole, slice(-12, None))).plan)
    assert grown.plan.series[whole.key].tolerance == 9


def test_a_presets_memories_reach_the_plan(tmp_path):
    (tmp_path / "live.yaml").write_text("sampler: {short_memory: 5}")
    tuning = learn(FLEET[-4:], load_preset(str(tmp_path / "live.yaml")), RULE_SET).tuning
    assert (tuning.short_memory, tuning.long_memory) == (5, 14400)
    assert load_preset().tuning == Tuning()


def test_a_quiet_series_that_turned_busy_gets_a_tier_and_a_weight_for_that():
    told = again(working("idle-0", TIMES, True)).plan.series[key("idle-0")]
    assert (told.tier, told.weight) == ("restless", 1)


def test_the_control_group_stays_while_its_members_do():
    assert again(*FLEET[:3], plan=replace(learned(), control=("idle-7",))).plan.control == (
        "idle-7",
    )
    assert (
        again(*FLEET[:3], plan=replace(learned(), control=("gone",))).plan.control
        == learned().control
    )


@pytest.mark.parametrize("samples", [0, 1, 300])
def test_too_little_history_keeps_tier_and_weight_but_policy_still_applies(samples):
    plan = make_plan({key("vm"): assign("nightly", weight=0.3)})
    little = only(working("vm", TIMES, False), slice(samples))
    result = again(little, plan=plan, rule_set=flagged(independent=False))
    assert result.kept[key("vm")].startswith("too short")
    kept = result.plan.series[key("vm")]
    assert (kept.tier, kept.weight, kept.storage) == (
        "nightly",
        0.3,
        "aggregated",
    )


def test_history_polled_at_the_floor_is_not_taken_for_flat():
    result = again(hourly_until(job("backup", TIMES), END - 2 * DAY))
    assert result.kept[key("backup")].startswith("too gappy")
    assert result.changes == ()


def test_a_series_that_became_critical_loses_its_tier_whatever_its_history():
    result = again(only(FLEET[0], slice(1)), rule_set=flagged(critical=True))
    assert result.changes[0].new == AssignmentSummary(None, "conservative", "conservative")
    assert result.kept == {}


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 23), st.integers(1, 9)), min_size=1, max_size=4),
    st.integers(2, 4),
)
def test_any_result_is_a_valid_plan_within_the_cap_whatever_the_order(jobs, most):
    history = [job(f"idle-{number}", TIMES, *each) for number, each in enumerate(jobs)]
    result = again(*history, most_tiers=most)
    assert again(*reversed(history), most_tiers=most) == result
    assert decode_plan(Field(json.loads(encode_plan(result.plan)))) == result.plan
    assert set(result.plan.tiers) == {each.tier for each in result.plan.series.values()} - {None}
    assert len(result.plan.tiers) <= most
    assert diff_plans(learned(), result.plan).series == result.changes
