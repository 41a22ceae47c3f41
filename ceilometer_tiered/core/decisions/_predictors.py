"""The predictors of the model of the next change.

Risk is a weighted sum of predictors, each of which is a logarithm. So each multiplies the odds of
a change, and all are zero for a series that has never moved.

An agent runs this for every series, so where it can it avoids `min` and `math.log`, which are slow.
"""

import math

from ceilometer_tiered.core.decisions._state import SamplerState
from ceilometer_tiered.core.risk import AVERAGE, PER_LETTER, Weights

# Past this many ticks, waiting adds nothing: a series that never moves is left to its floor.
_LONGEST_WAIT = 64
# An owner with hundreds of series always has some that move.
_MOST_SIBLING_ACTIVITY = 8.0
_FARTHEST_DEPARTURE = 3.0


def poll_predictors(
    state: SamplerState, tolerance: float
) -> tuple[float, float, float, float, float, float]:
    """The predictors that change only at a poll, each scaled by what would be negligible."""
    departure = abs(state.level - state.baseline) / tolerance if tolerance else 0.0
    departure = _FARTHEST_DEPARTURE if departure > _FARTHEST_DEPARTURE else departure
    return (
        math.log1p(state.last_step / 3e-3),
        math.log1p(state.short / 1e-3),
        math.log1p(state.long / 3e-4),
        math.log1p(state.lasting / 1e-4),
        math.log((1 + (state.joined + state.lasting) / 1e-3) / (1 + state.sibling_changes)),
        math.log1p(departure / 0.05) if departure > 0 else 0.0,
    )


def tick_predictors(
    wait: int, daily_profile: int, usual: float, intra_hour_profile: int, sibling_activity: float
) -> tuple[float, float, float, float]:
    """The predictors that change at each tick. `usual` is the mean activity, as a letter."""
    return (
        math.log1p((wait if wait < _LONGEST_WAIT else _LONGEST_WAIT) - 1),
        (daily_profile - usual) * PER_LETTER,
        (intra_hour_profile - AVERAGE) * PER_LETTER,
        math.log1p(
            (
                sibling_activity
                if sibling_activity < _MOST_SIBLING_ACTIVITY
                else _MOST_SIBLING_ACTIVITY
            )
            / 0.01
        )
        if sibling_activity > 0
        else 0.0,
    )


def risk_after_poll(state: SamplerState, tolerance: float, weights: Weights) -> float:
    last_step, short, long, lasting, coupling, departure = poll_predictors(state, tolerance)
    return (
        weights.base
        + weights.last_step * last_step
        + weights.short * short
        + weights.long * long
        + weights.lasting * lasting
        + weights.coupling * coupling
        + weights.departure * departure
    )


def risk_at_tick(predictors: tuple[float, float, float, float], weights: Weights) -> float:
    wait, daily_profile, intra_hour_profile, siblings = predictors
    return (
        weights.wait * wait
        + weights.habit * daily_profile
        + weights.rhythm * intra_hour_profile
        + weights.siblings * siblings
    )
