import math
from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ceilometer_tiered.core import Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.decisions import Cause
from ceilometer_tiered.core.plan import EffectivePlan, Tuning
from ceilometer_tiered.core.sampling import SamplerRegistry
from ceilometer_tiered.core.sampling._config import hashed_phase
from ceilometer_tiered.core.times import parse_time
from tests.support.plans import assign, make_plan

KEY = SeriesKey("vm", "load")
HOUR, DAY = 12, 288  # ticks
AMPLE = {"tuning": Tuning(allowance=1)}


class Drive:
    """One series under a plan, starting on a poll by its floor."""

    def __init__(self, start="2024-01-01T06:00Z", tick=300, default=300, plan=None, **assignment):
        assignment = assign(**assignment)
        self.plan = make_plan({KEY: assignment}, **(plan or {}))
        self.registry = SamplerRegistry(tick, self.plan)
        self.sampler = self.registry.register(Facts(KEY), assignment.kind, default)
        self.tick = tick
        self.first = self.number = parse_time(start) // tick + self.sampler.config.phase
        self.polls, self.stored = {}, {}

    def wrapped(self, values):
        for value in values:
            tick = self.registry.begin(self.number)
            index = self.number - self.first
            if cause := self.sampler.due(tick):
                self.polls[index] = cause
                if value is None:
                    self.sampler.missing(tick)
                elif (
                    kept := self.sampler.observe(tick, value, index * self.tick, cause)
                ) is not None:
                    self.stored[index] = kept
            self.number += 1
        return self

    def local_times(self, cause):
        seconds = [(self.first + i) * self.tick for i, c in self.polls.items() if c is cause]
        return [datetime.fromtimestamp(each, self.plan.zone) for each in seconds]


def restless(ticks):
    return [100 * tick for tick in range(1, ticks + 1)]


def test_a_quiet_series_is_polled_once_an_hour():
    assert list(Drive().wrapped([5] * 40).polls) == [0, 12, 24, 36]


def test_the_floor_is_spread_evenly_and_lies_on_the_stock_grid():
    phases = Counter(hashed_phase(f"vm-{number}", 60, 5) for number in range(12_000))

    assert sorted(phases) == list(range(0, 60, 5))
    assert all(850 < count < 1150 for count in phases.values())


def test_an_instance_owns_its_disks_and_nics_and_a_project_its_containers():
    instance, project = "0a1b2c3d-0000-4000-8000-00000000002a", "ab" * 16

    assert owner_of(f"{instance}-vda") == owner_of(f"instance-0001-{instance}-tap0") == instance
    assert owner_of(f"{project}/photos") == project
    assert owner_of("vm-001") == "vm-001"


@pytest.mark.parametrize(
    ("evening_before", "polls"),
    [("2024-06-01T18:00Z", 24), ("2024-03-30T18:00Z", 12), ("2024-10-26T18:00Z", 36)],
)
def test_a_window_follows_the_wall_clock_across_clock_changes(evening_before, polls):
    drive = Drive(evening_before, plan={"zone": "Europe/Amsterdam"}, tier="nightly")
    drive.wrapped([5] * DAY)

    scheduled = drive.local_times(Cause.SCHEDULE)

    assert {time.hour for time in scheduled} <= {1, 2}
    assert sum(time.hour in (1, 2) for time in scheduled + drive.local_times(Cause.FLOOR)) == polls


def test_a_habit_is_polled_at_its_time_of_day():
    drive = Drive(daily_profile="a" * 40 + "z" + "a" * 55).wrapped([5] * DAY)

    assert (10, 0) in [(time.hour, time.minute // 15) for time in drive.local_times(Cause.RISK)]
    assert len(drive.polls) < 2 * DAY / HOUR


def test_a_rhythm_is_polled_at_its_minute_of_the_hour():
    drive = Drive(daily_profile="m" * 96, intra_hour_profile=b"aaaaaavaaaaa").wrapped(
        [5] * 4 * HOUR
    )

    assert [time.minute for time in drive.local_times(Cause.RISK)] == [30] * 4


def test_a_series_that_has_moved_lately_is_looked_at_before_its_floor():
    plan = {"floor": 6 * 3600}

    assert Cause.RISK in Drive(plan=plan).wrapped([0] * 72 + [50] * 72).polls.values()
    assert list(Drive(plan=plan).wrapped([0] * 144).polls) == [0, 72]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_a_charged_counter_is_polled_on_both_sides_of_each_hour(zone):
    drive = Drive(plan={"zone": zone}, tick=60, kind=Kind.CUMULATIVE, flags=("charged",))
    drive.wrapped(range(600))

    assert Counter(time.minute for time in drive.local_times(Cause.BOUNDARY)) == {55: 10, 0: 10}


def test_a_surprise_wakes_a_sibling_at_the_same_tick_and_no_stranger():
    keys = [KEY, KEY._replace(meter="disk"), KEY._replace(resource_id="other")]
    registry = SamplerRegistry(300, make_plan({key: assign() for key in keys}))
    first, *others = (registry.register(Facts(key), Kind.GAUGE, 300) for key in keys)
    tick = registry.begin(1200)
    for sampler in (first, *others):
        sampler.observe(tick, 0, 0, Cause.FLOOR)
    tick = registry.begin(1201)
    assert [sampler.due(tick) for sampler in others] == [None, None]

    first.observe(tick, 50, 300, Cause.FLOOR)

    assert [sampler.due(tick) for sampler in (first, *others)] == [None, Cause.SIBLING, None]


def test_a_surprise_starts_a_burst_that_ends_by_itself():
    polls = Drive().wrapped([0] * 12 + [50] * 40).polls

    assert polls[13] is Cause.BURST
    assert [tick for tick in polls if tick > 23] == [24, 36, 48]


def test_a_step_just_within_the_tolerance_is_no_surprise_and_one_just_past_it_is():
    strict = {"tuning": Tuning(threshold=0.5)}

    assert 13 not in Drive(plan=strict).wrapped([0] * 12 + [10] * 3).polls
    assert 13 in Drive(plan=strict).wrapped([0] * 12 + [10.01] * 3).polls


def test_a_burst_lasts_while_the_series_keeps_moving():
    polls = Drive(plan=AMPLE).wrapped([0] * 12 + restless(20)).polls

    assert list(polls) == [0, *range(12, 32)]


def test_lasting_disagreement_is_drift_and_it_takes_lasting_calm_to_end():
    drive = Drive(plan=AMPLE).wrapped([0] * 12 + restless(6 * HOUR))
    assert not drive.sampler.drifting

    drive.wrapped(restless(3 * HOUR))
    assert drive.sampler.drifting

    drive.polls.clear()
    assert len(drive.wrapped([0] * 2 * DAY).polls) == 2 * DAY
    assert not drive.wrapped([0] * DAY).sampler.drifting


def test_a_budget_that_thins_a_restless_series_does_not_hide_its_drift():
    assert Drive(plan={"tuning": Tuning(allowance=0)}).wrapped(restless(DAY)).sampler.drifting


def test_a_series_with_an_appetite_may_spend_more_before_the_threshold_rises():
    def threshold(budget_weight):
        tuning = Tuning(allowance=0.1, appetites=(budget_weight,) * 26)
        drive = Drive(plan={"tuning": tuning}, daily_profile="z" * 96).wrapped(restless(DAY))
        return math.exp(drive.registry.begin(drive.number).threshold)

    assert threshold(10) < Tuning().threshold < threshold(1)


def test_activity_that_the_schedule_or_the_habit_foretold_is_not_drift():
    assert not Drive(tier="busy").wrapped(restless(DAY)).sampler.drifting
    assert not Drive(daily_profile="z" * 96).wrapped(restless(DAY)).sampler.drifting


@pytest.mark.parametrize(("tier", "still_drifting"), [("quiet", True), ("nightly", False)])
def test_drift_outlasts_a_renewed_plan_but_not_a_new_tier(tier, still_drifting):
    drive = Drive(plan=AMPLE).wrapped([0] * 12 + restless(9 * HOUR))

    drive.registry.obey(
        EffectivePlan(replace(drive.plan, series={KEY: assign(tier)}, expires=2**40))
    )

    assert drive.registry.register(Facts(KEY), Kind.GAUGE, 300).drifting is still_drifting


def test_a_counter_is_judged_by_its_rate():
    steady = [1_000_000 * tick for tick in range(37)]
    faster = [steady[-1] + 2_000_000 * tick for tick in range(1, 15)]

    assert list(Drive(kind=Kind.CUMULATIVE).wrapped(steady + faster).polls) == [
        0,
        12,
        24,
        36,
        48,
        49,
    ]


def test_a_reset_is_stored_but_is_no_surprise():
    readings = [1_000_000 * (tick % 30) for tick in range(60)]

    drive = Drive(kind=Kind.CUMULATIVE, keep_alive=DAY * 300).wrapped(readings)

    assert list(drive.polls) == [0, 12, 24, 36, 48]
    assert drive.stored[36] == 6_000_000


def test_a_gap_is_asked_about_at_every_default_interval_until_it_ends():
    drive = Drive(tick=60).wrapped([1] * 60 + [None] * 12 + [1] * 20)

    assert list(drive.polls) == [0, 60, 65, 70, 75]


def test_storage_on_change_keeps_steps_and_keep_alives():
    values = [0, 4, 8, 11, 12, *[12] * 15]

    assert Drive(tier=None, keep_alive=3600).wrapped(values).stored == {0: 0, 3: 11, 15: 12}


def test_an_overspending_agent_raises_its_threshold_and_an_idle_one_lowers_it():
    def threshold(values):
        drive = Drive(plan={"tuning": Tuning(threshold=0.04, allowance=0.05)}).wrapped(values)
        return math.exp(drive.registry.begin(drive.number).threshold)

    assert threshold([0] * 12 + restless(DAY)) > 0.4
    assert threshold([0] * 7 * DAY) == pytest.approx(0.04 / math.e**2)


runs = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 30)), min_size=1, max_size=25).map(
    lambda pairs: [value for value, length in pairs for _ in range(length)]
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    values=runs,
    tier=st.sampled_from(["quiet", "nightly", "busy", None]),
    tick=st.sampled_from([60, 300, 420]),
    keep_alive=st.sampled_from([1800, 3600, 7200]),
)
def test_the_floor_the_keep_alive_and_the_deadband_always_hold(values, tier, tick, keep_alive):
    drive = Drive("2024-01-01T00:00Z", tick, tier=tier, keep_alive=keep_alive).wrapped(values)

    assert all((b - a) * tick <= 3600 for a, b in pairwise([*drive.polls, len(values)]))
    assert all((b - a) * tick <= keep_alive for a, b in pairwise([*drive.stored, len(values)]))
    for poll in drive.polls:
        shown = drive.stored[max(each for each in drive.stored if each <= poll)]
        assert abs(values[poll] - shown) <= 10


@settings(max_examples=40, derandomize=True, deadline=None)
@given(values=runs, tick=st.sampled_from([60, 300]))
def test_a_delta_stored_on_change_loses_nothing(values, tick):
    drive = Drive(tick=tick, kind=Kind.DELTA, tolerance=0.03, keep_alive=3600).wrapped(values)

    assert sum(drive.stored.values()) + drive.sampler.held_delta == sum(
        values[i] for i in drive.polls
    )
