"""The activity to expect of a series in each slot of a coming week."""

import numpy as np

from analytics.compute.arrays import Floats, Mask
from analytics.learning._blocks import in_blocks
from analytics.learning._features.sax import Weeks

# Time of day carries most of the signal, so time of week has to earn more weight than this.
_LEAST_WEEKLY_WEIGHT = 0.3


def expected_activity(weeks: Weeks) -> Floats:
    """By series, day and slot: the mean for that time of day, blended with that time of week."""
    return in_blocks(lambda rows: _expect(weeks.select(rows)), len(weeks), "forecasting")


def _expect(weeks: Weeks) -> Floats:
    known = weeks.known
    activity = _without_one_offs(weeks.activity(), known)
    daily = mean_where(activity, known, (1, 2))[:, None, :]
    usual = daily * _day_factors(activity, known, daily)
    residual = np.where(known, activity - usual[:, None], 0)
    weekly = mean_where(residual, known, (1,))
    weight = np.maximum(_repeatability(residual, known), _LEAST_WEEKLY_WEIGHT)
    return np.asarray(usual + weight[:, None, None] * weekly)


def mean_where(values: Floats, counted: Mask, axes: tuple[int, ...]) -> Floats:
    """The mean of the counted values along the axes, or 0 where there are none."""
    return np.asarray((values * counted).sum(axes) / np.maximum(counted.sum(axes), 1))


def _day_factors(activity: Floats, known: Mask, daily: Floats) -> Floats:
    """How busy each day of the week is, against the mean day, as far as that repeats.

    A whole day's total shows an idle weekend far more surely than any one of its slots.
    """
    foretold = (daily[:, None] * known).sum(3, keepdims=True)
    counted = (foretold > 0) & (known.mean(3, keepdims=True) >= 0.5)
    excess = np.where(counted, activity.sum(3, keepdims=True) / np.maximum(foretold, 1e-12) - 1, 0)
    weight = _repeatability(excess, counted)
    return np.asarray(1 + weight[:, None, None] * mean_where(excess, counted, (1,)))


def _without_one_offs(activity: Floats, known: Mask) -> Floats:
    """Cap each time of day at its second highest activity, since one incident is no pattern."""
    by_time = activity.reshape(len(activity), -1, activity.shape[-1])
    second = np.partition(by_time, -2, axis=1)[:, -2]
    cap = np.where(known.sum((1, 2)) > 1, second, 1)
    return np.minimum(activity, cap[:, None, None])


def _repeatability(residual: Floats, known: Mask) -> Floats:
    """The share of the variance of a series' mean week that comes back every week."""
    seen = known.sum(1)
    squares = (residual**2).sum(1)
    pairs = np.maximum((seen * (seen - 1)).sum((1, 2)), 1)
    shared = np.maximum((residual.sum(1) ** 2 - squares).sum((1, 2)) / pairs, 0)
    variance = squares.sum((1, 2)) / np.maximum(seen.sum((1, 2)), 1)
    weeks = seen.mean((1, 2))
    total = np.maximum(variance + (weeks - 1) * shared, 1e-12)
    return np.asarray(np.minimum(weeks * shared / total, 1))
