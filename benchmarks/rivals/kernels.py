"""The rivals that react to what they poll. Each returns the ticks that it polled, as a mask.

`values` has a reading for each tick, and NaN in a gap. Intervals are in ticks. A reading is only
ever looked at through `_level`, at a tick that is polled, so no rival knows what it skipped.
"""

import math

import numpy as np

from analytics.common.arrays import Floats, Letters, Mask
from analytics.learning.jit import compiled

_SYMBOL_WEIGHT = 0.1


@compiled()
def _found(values: Floats, tick: int) -> int:
    """A poll in a gap costs nothing, and is tried again at the next tick."""
    while tick < len(values) and math.isnan(values[tick]):
        tick += 1
    return tick


@compiled()
def _level(values: Floats, counter: bool, last: int, tick: int) -> float:
    """What a poll shows: a gauge's value, or a counter's mean rate a tick since the last poll."""
    if not counter:
        return float(values[tick])
    return math.nan if last < 0 else float(values[tick] - values[last]) / (tick - last)


@compiled()
def fixed(values: Floats, interval: int) -> Mask:
    polled = np.zeros(len(values), np.bool_)
    tick = _found(values, 0)
    while tick < len(values):
        polled[tick] = True
        tick = _found(values, tick + interval)
    return polled


@compiled()
def burst(values: Floats, counter: bool, surprise: float, interval: int, length: int) -> Mask:
    """Poll at the interval, but at each of the `length` ticks after a surprise."""
    polled = np.zeros(len(values), np.bool_)
    last, tick, before, until = -1, _found(values, 0), math.nan, 0
    while tick < len(values):
        polled[tick] = True
        level = _level(values, counter, last, tick)
        if abs(level - before) > surprise:
            until = tick + length
        last, before = tick, level
        tick = _found(values, tick + (1 if tick < until else interval))
    return polled


@compiled()
def published(
    values: Floats,
    counter: bool,
    letters: Letters,
    spike: int,
    interval: int,
    threshold: float,
    demotion: int,
) -> Mask:
    """Poll at each tick whose letter is a spike, and otherwise at the interval.

    A level that leaves its letter's recent mean by the threshold, a share of that mean, returns
    the series to full sampling for `demotion` ticks.
    """
    polled = np.zeros(len(values), np.bool_)
    means = np.full(256, math.nan)
    last, until = -1, 0
    for tick in range(len(values)):
        letter = letters[tick]
        is_due = last < 0 or letter >= spike or tick <= until or tick - last >= interval
        if is_due and not math.isnan(values[tick]):
            polled[tick] = True
            level, mean = _level(values, counter, last, tick), means[letter]
            if tick > until and abs(level - mean) > threshold * abs(mean):
                until = tick + demotion
            means[letter] = level if math.isnan(mean) else mean + _SYMBOL_WEIGHT * (level - mean)
            last = tick
    return polled


@compiled()
def adam(values: Floats, counter: bool, gamma: float, alpha: float, longest: int) -> Mask:
    """Lengthen the interval while the steps' deviation holds still. Beta and lambda are 1."""
    polled = np.zeros(len(values), np.bool_)
    last, tick, before, interval = -1, _found(values, 0), math.nan, 1
    mean = square = deviation = 0.0
    while tick < len(values):
        polled[tick] = True
        level = _level(values, counter, last, tick)
        step = abs(level - before)
        if not math.isnan(step):
            score = (step - mean) / deviation if deviation else 0.0
            weight = alpha * (1 - math.exp(-score * score / 2) / math.sqrt(2 * math.pi))
            mean = weight * mean + (1 - weight) * step
            square = weight * square + (1 - weight) * step * step
            old, deviation = deviation, math.sqrt(abs(square - mean * mean))
            confidence = 1 - abs(old - deviation) / deviation if deviation else 1.0
            if confidence >= 1 - gamma:
                growth = math.ceil(1 + (confidence - gamma) / confidence)
                interval = min(max(interval + growth, 1), longest)
            else:
                interval = 1
        last, before = tick, level
        tick = _found(values, tick + interval)
    return polled


@compiled()
def volley(
    values: Floats, counter: bool, tolerance: float, allowance: float, weight: float, longest: int
) -> Mask:
    """Lengthen the interval by a tick while a move of one tolerance within it stays unlikely."""
    polled = np.zeros(len(values), np.bool_)
    last, tick, before, interval = -1, _found(values, 0), math.nan, 1
    mean = variance = 0.0
    while tick < len(values):
        polled[tick] = True
        level = _level(values, counter, last, tick)
        error = (level - before) / (tick - last) - mean
        if not math.isnan(error):
            mean += weight * error
            variance = (1 - weight) * (variance + weight * error * error)
            safe = _safe_ticks(
                abs(mean), variance, tolerance, allowance, min(interval + 1, longest)
            )
            interval = safe if safe >= interval else 1
        last, before = tick, level
        tick = _found(values, tick + interval)
    return polled


@compiled()
def _safe_ticks(
    drift: float, variance: float, tolerance: float, allowance: float, most: int
) -> int:
    """For how many ticks Chebyshev's one-sided bound on moving a tolerance is within allowance."""
    calm = 1.0
    for ticks in range(1, most + 1):
        room, spread = tolerance - ticks * drift, ticks * ticks * variance
        if spread:
            calm *= room * room / (room * room + spread)
        if room < 0 or 1 - calm > allowance:
            return ticks - 1
    return most
