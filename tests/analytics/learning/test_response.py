from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.special import expit

from analytics.learning.response import fit_powers
from ceilometer_tiered.core.plan.model import Response
from tests.support.workloads import idle, key, plan_for, series, ticks, working

TIMES = ticks()


def test_a_fit_finds_the_true_powers_and_none_below_zero():
    random = np.random.default_rng(0)
    predictors = random.uniform(0, 4, (100_000, 10))
    base, *powers = astuple(replace(Response(), wait=0.2, short=1.0, long=-0.2, base=-9))
    spiked = random.random(len(predictors)) < expit(base + predictors @ powers)
    usual = np.array(astuple(Response()))
    fitted = Response(*fit_powers(predictors, spiked, np.ones(len(spiked)), usual))
    assert (fitted.wait, fitted.short, fitted.long) == pytest.approx((0.2, 1, 0), abs=0.05)


def test_a_fleet_with_no_change_keeps_the_default_powers():
    [tier] = plan_for(idle(3, TIMES)).tiers.values()
    assert (replace(tier.response, base=Response().base), tier.polls) == (Response(), 0)


def test_a_tier_whose_spikes_come_in_bursts_answers_one_more_than_a_tier_whose_do_not():
    random = np.random.default_rng(0)

    def busy(rate, length):
        return np.convolve(random.random(len(TIMES)) < rate, np.ones(length), "same") > 0

    lone = [series(f"lone{n}", TIMES, 5 + 80 * (np.cumsum(busy(0.01, 1)) % 2)) for n in range(12)]
    bursts = [working(f"burst{n}", TIMES, busy(0.01, 20)) for n in range(12)]
    plan = plan_for(lone + bursts, most_tiers=2)
    calm, bursty = (plan.tiers[plan.series[key(name)].tier] for name in ("lone0", "burst0"))
    recent = [each.response.last_step + each.response.short for each in (calm, bursty)]
    assert recent[0] < recent[1]
    assert calm.polls < bursty.polls
