"""Where a series changes, and by how much of a surprise."""

from dataclasses import dataclass

import numpy as np

from analytics._arrays import Floats, Ints
from analytics.learning._fpop import segment_starts
from analytics.learning._settings import ChangePointSettings, Search
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.risk import ACTIVITY_POWER

# These costs hold a matrix of every pair of samples.
_QUADRATIC_COSTS = ("rbf", "cosine")
_MOST_SAMPLES_IF_QUADRATIC = 12_000
_FEWEST_SAMPLES_FOR_RUPTURES = 16


@dataclass(frozen=True, eq=False)
class Changes:
    """The activity at each cell: 0 within a segment, up to 1 at a change point, NaN if unknown."""

    activity: Floats
    count: int


def find_changes(levels: Floats, tolerance: float, settings: ChangePointSettings) -> Changes:
    known = np.flatnonzero(~np.isnan(levels))
    activity = np.full(len(levels), np.nan)
    activity[known] = 0
    signal = levels[known]
    if len(signal) and signal.min() < signal.max():
        # With no tolerance every step matters, so the smallest one sets the scale.
        steps = np.abs(np.diff(signal))
        signal = (signal - signal[0]) / (tolerance or steps[steps > 0].min())
        starts = find_starts(signal, settings)
        edges = np.concatenate(([0], starts, [len(signal)]))
        means = np.add.reduceat(signal, edges[:-1]) / np.diff(edges)
        activity[known[starts]] = np.minimum(np.abs(np.diff(means)), 1) ** ACTIVITY_POWER
    # Nobody saw when a series changed during a gap or a reset.
    activity[known[np.diff(known, prepend=-2) > 1]] = np.nan
    return Changes(activity, int((activity > 0).sum()))


def find_starts(signal: Floats, settings: ChangePointSettings) -> Ints:
    if settings.search is Search.EXACT:
        return np.asarray(segment_starts(signal, settings.penalty))
    return _search_with_ruptures(signal, settings)


def _search_with_ruptures(signal: Floats, settings: ChangePointSettings) -> Ints:
    import ruptures  # Slow to import, and not the default.

    search, cost = settings.search, settings.cost
    if len(signal) < max(_FEWEST_SAMPLES_FOR_RUPTURES, 2 * settings.window):
        return np.empty(0, np.int64)
    if search is Search.KERNEL:
        detector = ruptures.KernelCPD("linear" if cost == "l2" else cost, min_size=1)
    elif cost in _QUADRATIC_COSTS and len(signal) > _MOST_SAMPLES_IF_QUADRATIC:
        raise TieredError(
            f"the {cost} cost would need {len(signal) ** 2 * 8 >> 20} MiB for one series",
            "Use the kernel search, which has this cost without the memory",
        )
    elif search is Search.WINDOW:
        shortest = ruptures.costs.cost_factory(cost).min_size
        detector = ruptures.Window(max(settings.window, 2 * shortest), cost, min_size=1, jump=1)
    else:
        searches = {
            Search.PELT: ruptures.Pelt,
            Search.BINSEG: ruptures.Binseg,
            Search.BOTTOMUP: ruptures.BottomUp,
        }
        detector = searches[search](cost, min_size=1, jump=1)
    ends = detector.fit(signal.reshape(-1, 1)).predict(pen=settings.penalty)
    return np.array(ends[:-1], np.int64)
