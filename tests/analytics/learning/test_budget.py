import numpy as np
import pytest

from analytics.demo._fleet import generate_fleet
from analytics.learning import Forced
from analytics.presets import TieringMethod
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Storage
from tests.support.workloads import idle, job, key, only, plan_for, ticks, working

TIMES = ticks()
FLEETS = {
    "synthetic": generate_fleet(2, share=0.1),
    "office": [job(f"office-{number}", TIMES, 8, 10) for number in range(6)],
    "busy": [working(f"web-{number}", TIMES, True) for number in range(3)],
}


def scheduled_share(plan):
    shares = {name: schedule.share(plan.tick) for name, schedule in plan.tiers.items()}
    return np.mean([shares[each.tier] for each in plan.series.values() if each.tier])


def test_an_impossible_budget_is_refused_with_the_least_that_works():
    with pytest.raises(TieredError, match=r"floor of 6 h alone takes 0.014\. Use --budget 0.014 "):
        plan_for(FLEETS["office"], budget=0.01)
    assert scheduled_share(plan_for(FLEETS["office"], budget=0.014)) == pytest.approx(1 / 72)


def test_the_polls_that_a_keep_alive_needs_are_paid_from_the_budget():
    on_change = Forced(storage=Storage.AGGREGATED)
    with pytest.raises(TieredError, match=r"keep-alive of 15 min alone takes 0.334\."):
        plan_for(FLEETS["office"], forced=on_change, keep_alive=900)
    assert plan_for(FLEETS["office"], keep_alive=900).tiers


@pytest.mark.parametrize("method", TieringMethod)
@pytest.mark.parametrize("budget", [0.1, 0.25, 0.6, 0.99])
@pytest.mark.parametrize("fleet", FLEETS)
def test_schedules_and_allowance_never_exceed_the_budget(fleet, budget, method):
    plan = plan_for(FLEETS[fleet], budget=budget, method=method)
    assert scheduled_share(plan) <= budget
    assert scheduled_share(plan) + plan.tuning.allowance <= budget + 1e-5


def test_series_at_full_sampling_are_paid_for_first():
    plan = plan_for([*idle(9, TIMES), only(working("new", TIMES, False), slice(-50, None))])
    assert 1 + 9 * (1 / 12 + plan.tuning.allowance) == pytest.approx(0.25 * 10, abs=1e-3)


def test_a_budget_that_they_use_up_is_reported_and_applied_to_the_rest(caplog):
    plan = plan_for([*idle(1, TIMES), only(working("new", TIMES, False), slice(-50, None))])
    assert "cannot be met: the floor and the series at full sampling take 0.542" in caplog.text
    assert 1 / 12 + plan.tuning.allowance == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize(("budget", "warned"), [(0.25, True), (0.5, False)])
def test_a_budget_too_small_for_the_changes_is_reported(budget, warned, caplog):
    plan_for(FLEETS["office"], budget=budget)
    assert ("much will be missed" in caplog.text) is warned


@pytest.mark.parametrize("method", TieringMethod)
def test_a_budget_too_small_for_equally_busy_slots_is_shared_among_the_days(method):
    plan = plan_for(FLEETS["office"], method=method)
    minutes = np.array(plan.tiers[plan.series[key("office-0")].tier].intervals()) > 0
    by_day = minutes.reshape(7, -1).sum(1)
    assert by_day.min() >= 180
    assert by_day.max() - by_day.min() <= 15
