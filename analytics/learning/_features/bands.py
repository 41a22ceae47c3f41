"""The simpler grouping: three equal bands of mean absolute rate of change."""

import numpy as np

from analytics.compute.arrays import Floats, Ints

BAND_NAMES = ("low variance", "medium variance", "high variance")


def mean_change(levels: Floats, tolerance: float) -> float:
    """The mean step in tolerances, which puts all meters on one scale."""
    steps = np.abs(np.diff(levels))
    steps = steps[~np.isnan(steps)]
    if not len(steps):
        return 0.0
    return float(steps.mean() / tolerance if tolerance else (steps > 0).mean())


def band_of(mean_changes: Floats) -> Ints:
    edges = np.linspace(mean_changes.min(), mean_changes.max(), len(BAND_NAMES) + 1)[1:-1]
    return np.asarray(np.searchsorted(edges, mean_changes), np.int64)
