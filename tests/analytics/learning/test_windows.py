import numpy as np
import pytest

from analytics.learning.presets import TieringMethod, load_preset
from analytics.learning.windows import with_affordable_floor
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR
from tests.support.workloads import job, plan_for, settings_with, ticks

OFFICES = [job(f"office-{number}", ticks(), 8, 10) for number in range(3)]


def test_an_impossible_budget_is_refused_with_the_least_that_works():
    with pytest.raises(TieredError, match=r"floor of 6 h alone takes 0.014\. Use --budget 0.014 "):
        plan_for(OFFICES, budget=0.01)
    assert plan_for(OFFICES, budget=0.014).tiers


def test_meters_that_are_polled_seldom_lengthen_the_floor_and_are_not_refused():
    slow = [job(f"vm-{number}", ticks(step=1800), meter="slow") for number in range(30)]

    plan = plan_for([OFFICES[0], *slow])

    assert {tier.floor for tier in plan.tiers.values()} == {3 * HOUR}


@pytest.mark.parametrize("method", TieringMethod)
@pytest.mark.parametrize(("budget", "hours"), [(0.25, 3), (0.5, 6), (0.9, 10)])
def test_windows_take_at_most_half_the_budget_and_the_days_share_it(method, budget, hours):
    [tier] = plan_for(OFFICES, method=method, budget=budget).tiers.values()
    by_day = (np.array(tier.intervals()) > 0).reshape(7, -1).sum(1)
    assert 60 * hours - 15 <= by_day.min() <= by_day.max() <= 60 * hours


@pytest.mark.parametrize(
    ("budget", "tick", "hours"),
    [(0.25, 300, 1), (0.24, 300, 3), (0.2, 300, 3), (0.12, 300, 6), (0.2, 60, 1)],
)
def test_a_tight_budget_lengthens_the_floor(budget, tick, hours):
    assert with_affordable_floor(settings_with(budget=budget), tick).floor == hours * HOUR


@pytest.mark.parametrize(
    ("text", "floor"),
    [
        ("floor: 1800", 1800),
        ("extends: cautious", 6 * HOUR),
        ("floor: 1800\nlongest_floor: 7200", 7200),
    ],
)
def test_a_floor_that_a_preset_sets_is_a_limit(tmp_path, text, floor):
    (tmp_path / "mine.yaml").write_text(f"budget: 0.1\n{text}")
    assert with_affordable_floor(load_preset(str(tmp_path / "mine.yaml")), 300).floor == floor
