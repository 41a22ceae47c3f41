"""The threshold at which samplers spend the allowance, and which series spend it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression

from analytics.compute.arrays import Floats
from analytics.history.series import RegularSeries
from analytics.simulator import make_simulators
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.risk import (
    BUSIEST,
    HIGHEST_THRESHOLD,
    LOWEST_THRESHOLD,
    QUIETEST,
    usual_letter,
)

_MOST_TRIES = 12
_CLOSE_ENOUGH = 0.02
# Polls fall about as the square root of the threshold.
_USUAL_SLOPE = -0.5
_LETTERS = BUSIEST - QUIETEST + 1
# This much of the allowance is shared equally, since any series may turn busy.
_EQUAL_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Spending:
    """Unscheduled polls, and ticks, by the letter of their series' usual activity."""

    polls: Floats
    ticks: Floats


def find_threshold(
    plan: Plan, fleet: Sequence[RegularSeries], start: int
) -> tuple[float, Spending]:
    """The threshold that spends the allowance, by secants on logarithms within a bracket.

    The agent's budget controller corrects what is left.
    """
    allowance = plan.tuning.allowance
    kept = Spending(np.zeros(_LETTERS), np.zeros(_LETTERS))
    lowest = math.log(LOWEST_THRESHOLD)
    overspends, affords = -math.inf, math.log(HIGHEST_THRESHOLD)
    guess, slope = math.log(plan.tuning.threshold), _USUAL_SLOPE
    tried: tuple[float, float] | None = None
    for _ in range(_MOST_TRIES if allowance else 0):
        tuning = replace(plan.tuning, threshold=math.exp(guess))
        spending = _spend(replace(plan, tuning=tuning), fleet, start)
        share = spending.polls.sum() / max(spending.ticks.sum(), 1)
        excess = math.log(max(share / allowance, 0.1))
        if excess > _CLOSE_ENOUGH:
            overspends = guess
        else:
            affords, kept = guess, spending
        if abs(excess) < _CLOSE_ENOUGH or affords == lowest or affords - overspends < 0.1:
            break
        if tried:
            slope = min((excess - tried[1]) / (guess - tried[0]), _USUAL_SLOPE / 4)
        tried, guess = (guess, excess), max(guess - excess / slope, lowest)
        if not overspends < guess < affords:
            guess = (overspends + affords) / 2
    return float(f"{math.exp(affords):.3g}"), kept


def find_budget_weights(spending: Spending, plan: Plan) -> tuple[float, ...]:
    """A budget weight for each letter of activity: rising, and 1 on average over the plan."""
    seen = np.flatnonzero(spending.ticks)
    if not spending.polls.any():
        return ()
    shares = spending.polls[seen] / spending.ticks[seen]
    rising = isotonic_regression(shares, weights=spending.ticks[seen]).x
    shares = np.interp(np.arange(_LETTERS), seen, rising)
    mean = shares[
        [_letter(each.daily_profile) for each in plan.series.values() if each.tier]
    ].mean()
    if not mean:
        return ()
    return tuple((_EQUAL_SHARE + (1 - _EQUAL_SHARE) * shares / mean).round(3).tolist())


def _spend(plan: Plan, fleet: Sequence[RegularSeries], start: int) -> Spending:
    polls, ticks = np.zeros((2, _LETTERS))
    for simulator in make_simulators(plan, fleet, start)[1]:
        for track, spent in zip(simulator.tracks, simulator.spend_freely(), strict=True):
            letter = _letter(plan.series[track.series.facts.key].daily_profile)
            polls[letter] += spent
            ticks[letter] += np.count_nonzero(~np.isnan(track.series.values[track.start :]))
    return Spending(polls, ticks)


def _letter(daily_profile: bytes) -> int:
    return round(usual_letter(daily_profile)) - QUIETEST
