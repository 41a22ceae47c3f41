import math
from dataclasses import replace

import pytest

from ceilometer_tiered.core import decisions
from ceilometer_tiered.core.decisions import (
    BETWEEN,
    Budget,
    CallState,
    LocalTick,
    Memory,
    Rule,
    SeriesState,
    TierTable,
)
from ceilometer_tiered.core.plan.model import PER_LETTER, Response

HALF = Memory(decay=0.5, gain=0.5)
TIER = TierTable([0, 2], [3, -1], Response(), HALF, HALF, HALF, HALF)
RULE = Rule(default=5, tier=0, tolerance=10, budget=0.5)


def after(*values, rule=RULE):
    """A series that was read at these ticks of a minute, and what its last reading told."""
    series = SeriesState(rule)
    told = [decisions.observe(series, [TIER], n, v, 60 * n) for n, v in enumerate(values, 1)]
    return series, told[-1]


@pytest.mark.parametrize(
    ("step", "activity", "lasting"), [(1, 0, 0), (5, 0.125, 0), (-5, 0.125, 0), (11, 1, 0.5)]
)
def test_a_step_counts_by_its_cube_and_only_a_spike_lasts(step, activity, lasting):
    series, _ = after(50, 50 + step)

    assert (series.last_step, series.short, series.lasting) == (activity, activity / 2, lasting)


def test_a_series_tells_its_siblings_less_the_more_it_moves():
    assert after(50, 55)[1] == pytest.approx(0.125 * (1 - 3 * 0.0625))
    assert after(50, 90)[1] == 0


@pytest.mark.parametrize(("kind", "level"), [("cumulative", 10), ("delta", 20)])
def test_counters_and_deltas_are_judged_by_their_rate(kind, level):
    series, _ = after(600, 1200, rule=replace(RULE, **{kind: True}))

    assert series.level == level
    assert decisions.poll_predictors(series)[0] == 1


@pytest.mark.parametrize(("value", "time"), [(99, 120), (200, 60), (200, 30)])
def test_a_reset_or_a_clock_that_stands_still_gives_no_rate(value, time):
    assert math.isnan(decisions.rate(100, 60, value, time, cumulative=True))


@pytest.mark.parametrize(("level", "baseline"), [(56, 53), (500, 60), (-500, 40)])
def test_the_baseline_trails_a_poll_behind_and_a_wild_sample_pulls_it_little(level, baseline):
    assert after(50, level)[0].baseline == 50
    assert after(50, level, level)[0].baseline == baseline


def test_each_predictor_is_the_logarithm_of_its_multiple_of_the_negligible():
    series, _ = after(50, 56)
    active = 0.6**3

    multiples = [math.expm1(each) for each in decisions.poll_predictors(series)]

    assert multiples == pytest.approx([0, 0, active / 3e-3, active / 2e-3, active / 6e-4, 0, 2])
    assert decisions.tick_predictors(series, TIER, LocalTick(7, 0, 1, True), 3, 0) == (
        pytest.approx((math.log(3), 3 * PER_LETTER, 0))
    )


def test_a_call_in_a_window_is_made_once_and_paid_for_out_of_what_its_series_earn():
    members = [SeriesState(replace(RULE, appetite=each), read_at=11) for each in (1, 3)]
    call, budgets = CallState(cost=2, made_at=11), [Budget(1, threshold=9) for _ in range(2)]

    def decide(number):
        return decisions.decide(call, members, [TIER], LocalTick(number, 1, 1, True), budgets, 0)

    assert [decide(12), decide(12)] == [decisions.SCHEDULE, decisions.NOT_DUE]
    assert (budgets[BETWEEN].earned, budgets[BETWEEN].spent) == (pytest.approx(1.8), 2)
    for each in members:
        each.read_at = 12
    assert decide(13) == decisions.NOT_DUE


def test_the_floors_polls_come_off_the_budget_for_default_intervals():
    member = SeriesState(replace(RULE, skips=True, floor=50), read_at=5)
    budgets = [Budget(1, threshold=9) for _ in range(2)]

    decisions.decide(CallState(made_at=5), [member], [TIER], LocalTick(10, 0, 0, False), budgets, 0)

    assert [each.earned for each in budgets] == [pytest.approx(0.4), 0]
