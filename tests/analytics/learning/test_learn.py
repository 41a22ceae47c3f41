from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analytics.learning import Forced
from analytics.presets import Basis, TieringMethod, ToleranceRule, Tolerances
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.plan import StorageMode, StorageRule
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
        "web": "always busy",
        **{f"idle-{number}": "quiet" for number in range(20)},
    }
    assert plan.tiers[NIGHTLY].windows == (Window(EVERY_DAY, 60, 180, 300),)
    assert plan.tiers["quiet"].windows == ()
    assert "cover 100% of its activity" in plan.series[key("backup")].reason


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
        assert plan.tiers == gauges.tiers
        assert tiers_by_resource(plan) == tiers_by_resource(gauges)
        assert plan.series[key("backup")].tolerance == 9


def test_neither_a_daily_reset_nor_a_daily_gap_is_a_pattern():
    rebooted = series("rebooted", TIMES, (TIMES + 600) % DAY * 50, Kind.CUMULATIVE)
    alternating = series("gappy", TIMES, 5 + 80 * (TIMES // DAY % 2))
    plan = plan_for([only(alternating, TIMES % DAY != 0), rebooted])
    assert list(plan.tiers) == ["quiet"]
    assert all(each.reason.startswith("no change points") for each in plan.series.values())


@pytest.mark.parametrize("step", [300, 600])
def test_a_collector_may_skip_midnight(step):
    times = TIMES[(TIMES % step == 0) & (TIMES % DAY != 0)]
    assert plan_for(idle(1, times)).series[key("idle-0")].tier == "quiet"


def test_one_incident_earns_no_window():
    incident = working("incident", TIMES, abs(TIMES - MONDAY - 3 * DAY) < HOUR)
    assert plan_for([incident, BACKUP]).series[key("incident")].tier == "quiet"


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        (only(BACKUP, TIMES >= MONDAY + 8 * DAY), "too short: 6 d of history"),
        (only(BACKUP, slice(-1, None)), "too short: 5 min of history"),
        (only(BACKUP, TIMES // DAY % 3 != 1), "too gappy: it has 69% of its samples"),
        (only(BACKUP, TIMES % DAY // HOUR != 12), "too gappy: it was never seen at 12:00"),
        (only(BACKUP, TIMES <= MONDAY + 9 * DAY), "ended: no sample since 2024-01-10T00:00:00Z"),
        (working("backup", TIMES, TIMES >= MONDAY + WEEK), "unstable: "),
        (working("backup", TIMES[::12], False, "hourly"), "too slow: it has a sample every 1 h"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_series_that_cannot_be_foretold_stays_at_full_sampling_with_the_reason(odd, reason):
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
    assert plan.series[key("retired")].reason.startswith("no change points")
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
        ({"critical": True, "charged": True}, None, StorageRule()),
        ({"dependency_root": True}, None, StorageRule()),
        ({"charged": True, "raw_evidence": True}, None, StorageRule()),
        ({"charged": True}, None, StorageRule(StorageMode.USAGE)),
        ({"independent": True}, NIGHTLY, StorageRule()),
        ({"independent": False}, NIGHTLY, StorageRule(StorageMode.ON_CHANGE, 9, 3600)),
    ],
)
def test_each_policy_row_reaches_the_plan(flags, tier, storage):
    assignment = plan_for([BACKUP, *idle(1, TIMES)], rule_set(backup=flags)).series[key("backup")]
    assert (assignment.tier, assignment.storage) == (tier, storage)
    assert assignment.sampling is (Sampling.TIERED if tier else Sampling.CONSERVATIVE)
    assert assignment.profiles == ("backup",)


def test_forced_rules_outrank_profiles():
    forced = Forced(Sampling.TIERED, Storage.AGGREGATED)
    assignment = plan_for([BACKUP], rule_set(backup={"charged": True}), forced).series[BACKUP.key]
    assert (assignment.tier, assignment.storage.keep) == (NIGHTLY, StorageMode.ON_CHANGE)


def test_a_profile_that_selects_nothing_is_reported(caplog):
    plan_for([BACKUP], rule_set(bakcup={"critical": True}))
    assert "'bakcup' selects nothing" in caplog.text


def test_a_fleet_that_is_all_conservative_has_no_tiers():
    plan = plan_for(FLEET[:2], forced=Forced(Sampling.CONSERVATIVE))
    assert plan.tiers == {}
    assert [each.reason.partition(":")[0] for each in plan.series.values()] == ["policy"] * 2


def test_meters_with_different_steps_share_a_tier_at_the_shortest_tick():
    fast = job("backup", ticks(step=60), meter="fast")
    slow = job("backup", ticks(step=900), meter="slow")
    plan = plan_for([fast, BACKUP, slow])
    assert plan.tick == 60
    assert [each.tier for each in plan.series.values()] == [NIGHTLY] * 3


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
