"""Where a series changes, and by how much of its tolerance."""

import warnings
from dataclasses import dataclass

import numpy as np

from analytics.compute.arrays import Floats, Ints
from analytics.learning._features.fpop import segment_starts
from analytics.presets import ChangePointSettings, Search
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.risk import ACTIVITY_POWER

# These costs hold a matrix of every pair of samples.
_QUADRATIC_COSTS = ("rbf", "mahalanobis")
_MOST_SAMPLES_IF_QUADRATIC = 12_000
_FEWEST_SAMPLES_FOR_RUPTURES = 16
# In tolerances. Sums of squares must stay finite, whatever a broken meter reported.
_FARTHEST = 1e100


@dataclass(frozen=True, eq=False)
class Changes:
    """A series' change points, as activity: 0 within a segment, up to 1 at one, NaN if unknown."""

    activity: Floats
    count: int


def find_changes(levels: Floats, tolerance: float, settings: ChangePointSettings) -> Changes:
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
    return Changes(activity, int((activity > 0).sum()))


def _in_tolerances(signal: Floats, tolerance: float) -> Floats:
    # From the median, because measuring from a wild sample would round all the others away.
    with np.errstate(over="ignore"):
        return np.clip((signal - np.median(signal)) / tolerance, -_FARTHEST, _FARTHEST)


def find_starts(signal: Floats, settings: ChangePointSettings) -> Ints:
    if settings.search is Search.EXACT:
        return np.asarray(segment_starts(signal, settings.penalty))
    # The normal cost announces a change in an old release each time it is made. The filter is
    # left in place, because threads cannot each have their own.
    warnings.filterwarnings("ignore", "New behaviour", UserWarning, "ruptures")
    return _search_with_ruptures(signal, settings)


def _search_with_ruptures(signal: Floats, settings: ChangePointSettings) -> Ints:
    import ruptures  # Slow to import, and not the default.

    search, cost = settings.search, settings.cost
    if len(signal) < _FEWEST_SAMPLES_FOR_RUPTURES:
        return np.asarray(segment_starts(signal, settings.penalty))
    # A bandwidth of one tolerance. Left to itself ruptures fits it to the series, which turns idle
    # noise into change points, and builds the matrix of every pair even in the kernel search.
    options = {"min_size": 1, "params": {"gamma": 1.0} if cost == "rbf" else None}
    if search is Search.KERNEL:
        detector = ruptures.KernelCPD("linear" if cost == "l2" else cost, **options)
    elif cost in _QUADRATIC_COSTS and len(signal) > _MOST_SAMPLES_IF_QUADRATIC:
        raise TieredError(
            f"the {cost} cost would need {len(signal) ** 2 * 8 >> 20} MiB for one series",
            "Use a shorter history, or the kernel search with the l2 or rbf cost",
        )
    elif search is Search.WINDOW:
        shortest = ruptures.costs.cost_factory(cost).min_size
        width = max(min(settings.window, len(signal) // 2), 2 * shortest)
        detector = ruptures.Window(width, cost, jump=1, **options)
    else:
        searches = {
            Search.PELT: ruptures.Pelt,
            Search.BINSEG: ruptures.Binseg,
            Search.BOTTOMUP: ruptures.BottomUp,
        }
        detector = searches[search](cost, jump=1, **options)
    ends = detector.fit(signal.reshape(-1, 1)).predict(pen=settings.penalty)
    return np.array(ends[:-1], np.int64)
