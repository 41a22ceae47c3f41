"""Where a series changes, and by how much of its tolerance."""

import warnings

import numpy as np
import ruptures
from ruptures.base import BaseEstimator

from analytics.compute.arrays import Floats, Ints
from analytics.learning.fpop import Fpop
from analytics.presets import ChangePointSettings, Search
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.risk import ACTIVITY_POWER

# These costs hold a matrix of every pair of samples.
_QUADRATIC_COSTS = ("rbf", "mahalanobis")
_MOST_SAMPLES_IF_QUADRATIC = 12_000
_FEWEST_SAMPLES_FOR_RUPTURES = 16
# In tolerances. Sums of squares must stay finite, whatever a broken meter reported.
_FARTHEST = 1e100


def find_changes(levels: Floats, tolerance: float, settings: ChangePointSettings) -> Floats:
    """A series' change points, as activity: 0 within a segment, up to 1 at one, NaN if unknown."""
    known = np.flatnonzero(~np.isnan(levels))
    activity = np.full(len(levels), np.nan)
    activity[known] = 0
    signal = levels[known]
    if not tolerance:
        # Every step matters, so there is nothing to search for.
        activity[known[1:]] = signal[1:] != signal[:-1]
    elif len(signal) and signal.min() < signal.max():
        signal = _in_tolerances(signal, tolerance)
        starts = find_starts(signal, settings)
        edges = np.concatenate(([0], starts, [len(signal)]))
        means = np.add.reduceat(signal, edges[:-1]) / np.diff(edges)
        activity[known[starts]] = np.minimum(np.abs(np.diff(means)), 1) ** ACTIVITY_POWER
    # Nobody saw when a series changed during a gap or a reset.
    activity[known[np.diff(known, prepend=-2) > 1]] = np.nan
    return activity


def _in_tolerances(signal: Floats, tolerance: float) -> Floats:
    # From the median, because measuring from a wild sample would round all the others away.
    with np.errstate(over="ignore"):
        return np.clip((signal - np.median(signal)) / tolerance, -_FARTHEST, _FARTHEST)


def find_starts(signal: Floats, settings: ChangePointSettings) -> Ints:
    """Where each segment but the first starts."""
    ends = _estimator(settings, len(signal)).fit_predict(signal[:, None], pen=settings.penalty)
    return np.array(ends[:-1], np.int64)


def _estimator(settings: ChangePointSettings, samples: int) -> BaseEstimator:
    search, cost = settings.search, settings.cost
    if search is Search.EXACT or samples < _FEWEST_SAMPLES_FOR_RUPTURES:
        return Fpop()
    # The normal cost announces a change in an old release each time it is made. The filter is
    # left in place, because threads cannot each have their own.
    warnings.filterwarnings("ignore", "New behaviour", UserWarning, "ruptures")
    # A bandwidth of one tolerance. Left to itself ruptures fits it to the series, which turns idle
    # noise into change points, and builds the matrix of every pair even in the kernel search.
    options = {"min_size": 1, "params": {"gamma": 1.0} if cost == "rbf" else None}
    if search is Search.KERNEL:
        return ruptures.KernelCPD("linear" if cost == "l2" else cost, **options)
    if cost in _QUADRATIC_COSTS and samples > _MOST_SAMPLES_IF_QUADRATIC:
        raise TieredError(
            f"the {cost} cost would need {samples**2 * 8 >> 20} MiB for one series",
            "Use a shorter history, or the kernel search with the l2 or rbf cost",
        )
    if search is Search.WINDOW:
        shortest = ruptures.costs.cost_factory(cost).min_size
        width = max(min(settings.window, samples // 2), 2 * shortest)
        return ruptures.Window(width, cost, jump=1, **options)
    searches = {
        Search.PELT: ruptures.Pelt,
        Search.BINSEG: ruptures.Binseg,
        Search.BOTTOMUP: ruptures.BottomUp,
    }
    return searches[search](cost, jump=1, **options)
