"""Where a series changes, and by how much of its tolerance.

The exact search is by functional pruning, after Maidstone, Hocking, Rigaill and Fearnhead, "On
optimal multiple changepoint algorithms for large data" (2017). It reaches the same optimum as PELT,
and stays fast on flat series.
"""

import warnings
from typing import Self

import numpy as np
import ruptures
from ruptures.base import BaseEstimator

from analytics.common.arrays import Floats, Ints
from analytics.learning.jit import compiled
from analytics.learning.presets import ChangePointSettings, Search
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan.model import ACTIVITY_POWER

# These costs hold a matrix of every pair of samples.
_QUADRATIC_COSTS = ("rbf", "mahalanobis")
_MOST_SAMPLES_IF_QUADRATIC = 12_000
_FEWEST_SAMPLES_FOR_RUPTURES = 16
# In tolerances. Sums of squares must stay finite, whatever a broken meter reported.
_FARTHEST = 1e100

# A piece is a range of possible means for the last segment, over which one start is the best.
# Its cost at mean m is COST + (samples since START) * (m - MEAN)^2.
_LOW, _HIGH, _START, _MEAN, _COST = range(5)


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


class Fpop(BaseEstimator):  # type: ignore[misc]
    """A ruptures estimator, which gives what `Pelt("l2", min_size=1, jump=1)` does."""

    def fit(self, signal: Floats) -> Self:
        self._signal = np.ascontiguousarray(signal, float).reshape(len(signal))
        return self

    def predict(self, pen: float) -> list[int]:
        """Where each segment ends."""
        return [*_segment_starts(self._signal, float(pen)).tolist(), len(self._signal)]

    def fit_predict(self, signal: Floats, pen: float) -> list[int]:
        return self.fit(signal).predict(pen)


@compiled()
def _segment_starts(signal: Floats, penalty: float) -> Ints:
    """Where each segment but the first starts, minimising squared error plus a penalty each."""
    size = len(signal)
    pieces = np.empty((2 * size + 2, 5))
    spare = np.empty_like(pieces)
    best_start = np.zeros(size, np.int64)
    pieces[0] = (signal.min(), signal.max(), 0.0, 0.0, 0.0)
    count = 1
    for now in range(size):
        best = np.inf
        for index in range(count):
            piece = pieces[index]
            # Welford's update, which keeps its precision where sums of squares would not.
            departure = signal[now] - piece[_MEAN]
            piece[_MEAN] += departure / (now + 1 - piece[_START])
            piece[_COST] += departure * (signal[now] - piece[_MEAN])
            if piece[_COST] < best:
                best = piece[_COST]
                best_start[now] = int(piece[_START])
        count = _prune(pieces, count, spare, now + 1, best + penalty)
        pieces, spare = spare, pieces

    starts = np.empty(size, np.int64)
    found = 0
    start = best_start[size - 1]
    while start > 0:
        starts[found] = start
        found += 1
        start = best_start[start - 1]
    return starts[:found][::-1].copy()


@compiled(inline="always")
def _prune(pieces: Floats, count: int, kept: Floats, start: int, restart_cost: float) -> int:
    """Hand over to a segment that starts now every mean at which that is cheaper."""
    size = 0
    covered = pieces[0, _LOW]
    for index in range(count):
        slack = restart_cost - pieces[index, _COST]
        if slack <= 0:
            continue
        reach = np.sqrt(slack / (start - pieces[index, _START]))
        low = max(pieces[index, _LOW], pieces[index, _MEAN] - reach)
        high = min(pieces[index, _HIGH], pieces[index, _MEAN] + reach)
        if low > high:
            continue
        if low > covered:
            kept[size] = (covered, low, float(start), 0.0, restart_cost)
            size += 1
        kept[size] = (low, high, pieces[index, _START], pieces[index, _MEAN], pieces[index, _COST])
        size += 1
        covered = high
    if covered < pieces[count - 1, _HIGH] or size == 0:
        kept[size] = (covered, pieces[count - 1, _HIGH], float(start), 0.0, restart_cost)
        size += 1
    return size
