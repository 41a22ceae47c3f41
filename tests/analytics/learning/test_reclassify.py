import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.learning import learn, reclassify
from analytics.presets import load_preset
from analytics.revisions import AssignmentSummary, diff_plans
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.plan import StorageMode, Tuning, decode_plan, encode_plan
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK
from ceilometer_tiered.files import load_rule_set
from tests.support.plans import assign, make_plan
from tests.support.workloads import (
    MONDAY,
    as_counter,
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


def again(*history, plan=None, drifted=None, rule_set=RULE_SET, **changes):
    since = {each.key: drifted for each in history if drifted}
    return reclassify(plan or learned(), list(history), settings_with(**changes), rule_set, since)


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
    assert (result.plan.tuning.slot, result.plan.expires) == (900, END + WEEK)


def test_the_allowance_pays_for_the_windows_that_a_series_gains():
    paid = learned().tuning.allowance - again(job("idle-0", TIMES)).plan.tuning.allowance
    assert paid == pytest.approx(2 / 24 * 11 / 12 / 20, abs=2e-5)


def test_a_budget_that_cannot_hold_is_warned_of(caplog):
    result = again(*(working(f"idle-{number}", TIMES, True) for number in range(5)))
    assert result.plan.tuning.allowance == 0
    assert "the budget of 0.25 cannot be met" in caplog.text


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
    (tmp_path / "live.yaml").write_text("sampler: {short_memory: 5, drift_memory: 60}")
    tuning = learn(FLEET[-4:], load_preset(str(tmp_path / "live.yaml")), RULE_SET).tuning
    assert (tuning.short_memory, tuning.long_memory, tuning.drift_memory) == (5, 14400, 60)
    assert load_preset().tuning == Tuning()


@pytest.mark.parametrize("busy_for", [30 * MINUTE, 5 * HOUR, 3 * DAY])
def test_a_quiet_series_that_drifted_goes_to_a_busy_tier(busy_for):
    woke = END - busy_for
    assert tier_of(again(working("idle-0", TIMES, woke <= TIMES), drifted=woke), "idle-0") == (
        "always busy"
    )


def test_drift_is_judged_at_a_step_of_seconds_from_a_counter_polled_at_its_floor():
    times = np.arange(END, END + 400, 2)
    whole = as_counter(working("vm", times, times >= END + 360))
    polled = only(whole, (times % 10 == 0) | (times >= END + 280))
    plan = make_plan({key("vm"): assign(kind=whole.kind)}, tick=2, floor=10)
    result = again(polled, plan=plan, drifted=END + 360, floor=10)
    assert list(result.plan.tiers) == ["busy"]


def test_a_new_nightly_job_is_expected_on_the_nights_not_yet_seen():
    since = END - 3 * DAY
    assert tier_of(again(job("idle-0", TIMES[since <= TIMES]), drifted=since), "idle-0") == NIGHTLY


def test_a_calm_hour_after_drift_does_not_take_away_windows_that_were_not_seen():
    since = END - HOUR
    calm = job("backup", TIMES[since <= TIMES])
    assert tier_of(again(calm, drifted=since), "backup") == NIGHTLY


def test_a_week_after_drift_the_past_is_forgotten():
    stopped = job("backup", TIMES)
    stopped.values[TIMES >= END - WEEK] = 5
    assert tier_of(again(stopped, drifted=END - WEEK), "backup") == "quiet"


def test_without_word_of_drift_unlike_weeks_are_unstable():
    result = again(working("idle-0", TIMES, TIMES >= END - WEEK))
    assert result.plan.series[key("idle-0")].reason.startswith("unstable")
    assert tier_of(result, "idle-0") is None


@pytest.mark.parametrize("samples", [0, 1, 300])
def test_too_little_history_keeps_tier_and_daily_profile_but_policy_still_applies(samples):
    plan = make_plan({key("vm"): assign("nightly", daily_profile="m" * 96)})
    little = only(working("vm", TIMES, False), slice(samples))
    result = again(little, plan=plan, rule_set=flagged(independent=False))
    assert result.kept[key("vm")].startswith("too short")
    kept = result.plan.series[key("vm")]
    assert (kept.tier, kept.daily_profile, kept.storage.keep) == (
        "nightly",
        b"m" * 96,
        StorageMode.ON_CHANGE,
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
    st.none() | st.integers(END - 2 * WEEK, END + HOUR),
    st.integers(2, 4),
)
def test_any_result_is_a_valid_plan_within_the_cap_whatever_the_order(jobs, drifted, most):
    history = [job(f"idle-{number}", TIMES, *each) for number, each in enumerate(jobs)]
    result = again(*history, drifted=drifted, most_tiers=most)
    assert again(*reversed(history), drifted=drifted, most_tiers=most) == result
    assert decode_plan(Field(json.loads(encode_plan(result.plan)))) == result.plan
    assert set(result.plan.tiers) == {each.tier for each in result.plan.series.values()} - {None}
    assert len(result.plan.tiers) <= most
    assert diff_plans(learned(), result.plan).series == result.changes
