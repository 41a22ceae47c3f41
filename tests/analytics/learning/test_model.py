from dataclasses import astuple, replace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from scipy.special import expit

from analytics.learning import learn
from analytics.learning._risk.weights import fit_weights
from analytics.learning._tiers.budget import with_affordable_floor
from analytics.presets import load_preset
from ceilometer_tiered.core.risk import Weights
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.files import load_rule_set
from tests.support.workloads import idle, series, settings_with, ticks


def test_a_fit_moves_half_way_to_the_truth_and_never_below_zero():
    random = np.random.default_rng(0)
    predictors = random.uniform(0, 4, (100_000, 10))
    truth = replace(Weights(), wait=0.2, habit=1.3, rhythm=-0.5, base=-9)
    base, *rest = astuple(truth)
    changed = random.random(len(predictors)) < expit(base + predictors @ rest)

    fitted = fit_weights(predictors, changed, np.ones(len(predictors)))

    assert (fitted.wait, fitted.habit, fitted.short) == pytest.approx((0.5, 0.8, 0.4), abs=0.05)
    assert fitted.rhythm == Weights().rhythm / 2


def test_a_fleet_with_no_change_keeps_the_default_weights():
    assert learn(idle(3, ticks(2)), settings_with(), load_rule_set()).tuning.weights == Weights()


def test_an_hourly_job_shows_in_the_intra_hour_profile_on_the_local_clock():
    times = ticks(2)
    history = [series("cron", times, 100.0 * (times % HOUR == 600)), *idle(1, times)]

    def intra_hour_profiles(**changes):
        plan = learn(history, settings_with(**changes), load_rule_set())
        return [plan.series[each.key].intra_hour_profile for each in history]

    assert intra_hour_profiles() == [b"aassaaaaaaaa", b""]
    assert intra_hour_profiles(zone=ZoneInfo("Asia/Kolkata"))[0] == b"aaaaaaaassaa"


@pytest.mark.parametrize(
    ("budget", "tick", "hours"),
    [(0.25, 300, 1), (0.24, 300, 3), (0.2, 300, 3), (0.12, 300, 6), (0.2, 60, 1)],
)
def test_a_tight_budget_lengthens_the_floor_and_the_keep_alive(budget, tick, hours):
    settings = with_affordable_floor(settings_with(budget=budget), tick)

    assert (settings.floor, settings.keep_alive) == (hours * HOUR, hours * HOUR)


@pytest.mark.parametrize(
    ("text", "floor"),
    [
        ("floor: 1800", 1800),
        ("storage: {keep_alive: 1800}", HOUR),
        ("extends: cautious", 6 * HOUR),
        ("floor: 1800\nlongest_floor: 7200", 7200),
    ],
)
def test_a_floor_or_keep_alive_that_a_preset_sets_is_a_limit(tmp_path, text, floor):
    (tmp_path / "mine.yaml").write_text(f"budget: 0.1\n{text}")

    assert with_affordable_floor(load_preset(str(tmp_path / "mine.yaml")), 300).floor == floor
