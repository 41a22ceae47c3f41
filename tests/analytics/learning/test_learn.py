from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analytics.learning.learn import Forced
from analytics.learning.presets import Basis, TieringMethod, ToleranceRule, Tolerances
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.policy import Profile, RuleSet, Sampling, Selector, Storage
from ceilometer_tiered.core.schedule import Window
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, parse_time
from ceilometer_tiered.files import load_mapping, load_plan, save_plan
from tests.support.workloads import (
    MONDAY,
    as_counter,
    idle,
    job,
    key,
    only,
    plan_for,
    series,
    ticks,
    working,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIMES = ticks()
EVERY_DAY = tuple(range(7))
NIGHTLY = "nightly 01:00-03:00"
BACKUP = job("backup", TIMES)
FLEET = [
    BACKUP,
    job("office", TIMES, 8, 10, range(5)),
    job("late", TIMES, 22, 4, range(5)),
    working("web", TIMES, True),
    *idle(20, TIMES),
]


def tiers_by_resource(plan):
    return {each.resource_id: assignment.tier for each, assignment in plan.series.items()}


def test_each_workload_gets_a_tier_that_fits_it():
    plan = plan_for(FLEET)
    assert tiers_by_resource(plan) == {
        "backup": NIGHTLY,
        "office": "weekdays 08:00-18:00",
        "late": "weekdays 22:00-02:00",
        "web": "restless",
        **{f"idle-{number}": "quiet" for number in range(20)},
    }
    assert plan.tiers[NIGHTLY].windows == (Window(EVERY_DAY, 60, 180, 300),)
    assert plan.tiers["quiet"].windows == ()
    assert plan.series[key("backup")].weight == 0.083


@pytest.mark.parametrize("start", ["2024-03-25", "2024-10-21"])
def test_a_job_at_a_local_time_stays_one_window_across_a_clock_change(start):
    times = ticks(2, parse_time(start))
    history = [job("backup", times, 1, 1, zone="Europe/Amsterdam"), *idle(3, times)]
    plan = plan_for(history, zone=ZoneInfo("Europe/Amsterdam"))
    assert plan.tiers["nightly 01:00-02:00"].windows == (Window(EVERY_DAY, 60, 120, 300),)


def test_counters_and_deltas_learn_the_same_tiers_as_their_rates():
    counters = plan_for([as_counter(each) for each in FLEET])
    deltas = plan_for([replace(each, kind=Kind.DELTA, values=each.values * 300) for each in FLEET])
    gauges = plan_for(FLEET)
    for plan in (counters, deltas):
        assert [t.windows for t in plan.tiers.values()] == [
            t.windows for t in gauges.tiers.values()
        ]
        assert tiers_by_resource(plan) == tiers_by_resource(gauges)
        assert plan.series[key("backup")].tolerance == 9


def test_neither_a_daily_reset_nor_a_daily_gap_is_a_pattern():
    rebooted = series("rebooted", TIMES, (TIMES + 600) % DAY * 50, Kind.CUMULATIVE)
    alternating = series("gappy", TIMES, 5 + 80 * (TIMES // DAY % 2))
    plan = plan_for([only(alternating, TIMES % DAY != 0), rebooted])
    assert list(plan.tiers) == ["quiet"]
    assert all(each.weight == 0 for each in plan.series.values())


@pytest.mark.parametrize("step", [300, 600])
def test_a_collector_may_skip_midnight(step):
    times = TIMES[(TIMES % step == 0) & (TIMES % DAY != 0)]
    assert plan_for(idle(1, times)).series[key("idle-0")].tier == "quiet"


def test_one_incident_earns_no_window():
    incident = working("incident", TIMES, abs(TIMES - MONDAY - 3 * DAY) < HOUR)
    assert [tier.windows for tier in plan_for([incident]).tiers.values()] == [()]


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        (only(BACKUP, TIMES >= MONDAY + 8 * DAY), "too short: 6 d of history"),
        (only(BACKUP, slice(-1, None)), "too short: 5 min of history"),
        (only(BACKUP, TIMES // DAY % 3 != 1), "too gappy: it has 69% of its samples"),
        (only(BACKUP, TIMES % DAY // HOUR != 12), "too gappy: it was never seen at 12:00"),
        (only(BACKUP, TIMES <= MONDAY + 9 * DAY), "ended: no sample since 2024-01-10T00:00:00Z"),
        (working("backup", TIMES[::12], False, "hourly"), "too slow: it has a sample every 1 h"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_series_that_cannot_be_foretold_gets_no_tier_of_its_own_with_the_reason(odd, reason):
    plan = plan_for([odd, *idle(9, TIMES)])
    assert plan.series[odd.key].tier is None
    assert plan.series[odd.key].reason.startswith(reason)
    assert plan.series[key("idle-0")].tier == "quiet"


@pytest.mark.parametrize("start", [MONDAY, MONDAY + 3 * DAY + 5 * HOUR])
def test_one_week_of_one_series_is_enough_whenever_it_starts(start):
    assert tiers_by_resource(plan_for([job("backup", ticks(1, start))])) == {"backup": NIGHTLY}


def test_only_the_last_eight_weeks_count(caplog):
    times = ticks(20, step=900)
    plan = plan_for([working("retired", times, times < MONDAY + 11 * WEEK)], budget=0.5)
    assert plan.series[key("retired")].weight == 0
    assert "last eight weeks" in caplog.text


@pytest.mark.parametrize(("most", "count"), [(1, 1), (2, 2), (5, 5), (32, 9)])
def test_there_are_no_more_tiers_than_the_cap(most, count):
    jobs = [job(f"job-{hour}", TIMES, hour, 3) for hour in range(0, 24, 3)]
    plan = plan_for([*jobs, *idle(8, TIMES)], most_tiers=most)
    assert len(plan.tiers) == count
    assert set(tiers_by_resource(plan).values()) == set(plan.tiers)


def test_the_bands_split_the_range_of_mean_change_in_three():
    history = [job("half", TIMES, 0, 12), working("web", TIMES, True), BACKUP, *idle(12, TIMES)]
    plan = plan_for(history, method=TieringMethod.BANDS)
    tiers = tiers_by_resource(plan)
    assert [tiers[name] for name in ("idle-0", "backup", "half", "web")] == [
        "low variance", "low variance", "medium variance", "high variance",
    ]  # fmt: skip
    assert plan.tiers["medium variance"].windows == (Window(EVERY_DAY, 0, 720, 300),)


def test_equal_series_are_all_in_the_lowest_band():
    assert list(plan_for(idle(2, TIMES), method=TieringMethod.BANDS).tiers) == ["low variance"]


def test_the_bands_refuse_a_cap_under_three():
    with pytest.raises(TieredError, match="--max-tiers 3"):
        plan_for([BACKUP], method=TieringMethod.BANDS, most_tiers=2)


def rule_set(**flags_by_resource):
    profiles = (
        Profile(name, Selector(resource=(name,)), flags)
        for name, flags in flags_by_resource.items()
    )
    return RuleSet(load_mapping(), tuple(profiles))


@pytest.mark.parametrize(
    ("flags", "tier", "storage"),
    [
        ({"critical": True, "charged": True}, None, "conservative"),
        ({"dependency_root": True}, None, "conservative"),
        ({"charged": True, "raw_evidence": True}, None, "conservative"),
        ({"charged": True}, None, "aggregated"),
        ({"independent": True}, NIGHTLY, "conservative"),
        ({"independent": False}, NIGHTLY, "aggregated"),
    ],
)
def test_each_policy_row_reaches_the_plan(flags, tier, storage):
    assignment = plan_for([BACKUP, *idle(1, TIMES)], rule_set(backup=flags)).series[key("backup")]
    assert (assignment.tier, assignment.storage) == (tier, storage)
    assert assignment.sampling is (Sampling.TIERED if tier else Sampling.CONSERVATIVE)
    assert assignment.profiles == ("backup",)


def test_forced_rules_outrank_profiles():
    forced = Forced(Sampling.TIERED, Storage.AGGREGATED)
    assignment = plan_for([BACKUP], forced.onto(rule_set(backup={"critical": True}))).series[
        BACKUP.key
    ]
    assert (assignment.tier, assignment.storage) == (NIGHTLY, Storage.AGGREGATED)


def test_a_profile_that_selects_nothing_is_reported(caplog):
    plan_for([BACKUP], rule_set(bakcup={"critical": True}))
    assert "'bakcup' selects nothing" in caplog.text


def test_a_fleet_that_is_all_conservative_has_no_tiers():
    plan = plan_for(FLEET[:2], Forced(Sampling.CONSERVATIVE).onto(rule_set()))
    assert plan.tiers == {}
    assert [each.reason.partition(":")[0] for each in plan.series.values()] == ["policy"] * 2


def test_meters_with_different_steps_are_learned_at_the_shortest_tick():
    fast = job("backup", ticks(step=60), meter="fast")
    slow = job("backup", ticks(step=900), meter="slow")
    plan = plan_for([fast, BACKUP, slow])
    assert plan.tick == 60
    assert all(each.tier.startswith(NIGHTLY) for each in plan.series.values())


def cron(name, times, minute):
    return series(name, times, 100.0 * (times % HOUR == 60 * minute))


def busiest_minutes(plan, name):
    hourly = plan.tiers[plan.series[key(name)].tier].hourly
    return [minute for minute, letter in enumerate(hourly) if letter > ord("p")]


def test_jobs_at_other_minutes_of_the_hour_get_other_tiers_on_the_local_clock():
    history = [cron(f"at-{minute}-{n}", TIMES, minute) for minute in (10, 40) for n in range(2)]
    plan = plan_for(history)
    assert len(plan.tiers) == 2
    assert busiest_minutes(plan, "at-10-0") == [*range(10, 20)]
    shifted = plan_for(history, zone=ZoneInfo("Asia/Kolkata"))
    assert busiest_minutes(shifted, "at-10-0") == [*range(40, 50)]


@pytest.mark.parametrize("kind", [Kind.GAUGE, Kind.CUMULATIVE])
@pytest.mark.parametrize("minutes_read", [range(16, 19), range(5, 35)])
def test_readings_between_default_intervals_show_what_stock_never_saw(kind, minutes_read):
    times = ticks(step=60)
    whole = [cron("cron", times, 17), job("backup", times)]
    whole = [as_counter(each) for each in whole] if kind is Kind.CUMULATIVE else whole
    read = (times % 300 == 0) | np.isin(times // 60 % 60, minutes_read)
    plan = plan_for([only(each, read) for each in whole])
    assert plan.tick == 300
    assert busiest_minutes(plan, "cron") == [17, 18]


def test_samples_that_were_lost_at_random_are_not_taken_for_a_longer_interval():
    kept = np.random.default_rng(0).random(len(TIMES)) < 0.7
    assert plan_for([only(BACKUP, kept)]).tick == 300


def test_the_control_group_is_one_owner_in_a_hundred_and_prefers_those_that_move():
    assert plan_for([BACKUP, *idle(5, TIMES)]).control == ("backup",)
    assert len(plan_for(idle(250, TIMES[:3])).control) == 2


def test_a_fleet_with_no_week_of_history_still_has_a_general_tier_and_tolerances():
    plan = plan_for([only(BACKUP, slice(288))])
    assert (plan.tiers, plan.tolerances) == ({}, {("load", Kind.GAUGE): 9})


def test_with_no_tolerance_the_smallest_change_counts():
    faint = series("faint", TIMES, 1000 + BACKUP.values / 1e6)
    plan = plan_for(
        [faint, *idle(1, TIMES)], tolerances=Tolerances(ToleranceRule(Basis.ABSOLUTE, 0))
    )
    assert tiers_by_resource(plan) == {"faint": NIGHTLY, "idle-0": "quiet"}


def test_a_meter_that_is_always_zero_is_quiet():
    assignment = plan_for([series("off", TIMES, np.zeros(len(TIMES)))]).series[key("off")]
    assert (assignment.tier, assignment.tolerance) == ("quiet", 0)


@pytest.mark.parametrize(
    "changes",
    [{}, {"budget": 1}, {"budget": 0.084}, {"slot": DAY}, {"slot": 60}, {"alphabet": 2}],
    ids=str,
)
def test_a_learned_plan_is_one_that_agents_accept(changes, tmp_path):
    plan = plan_for(FLEET[:6], **changes)
    save_plan(plan, tmp_path / "plan.json")
    assert load_plan(tmp_path / "plan.json", strict=True) == plan
