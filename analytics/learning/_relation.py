"""The straight line between two series' levels, where there truly is one."""

from collections.abc import Sequence

import numpy as np

from analytics._arrays import Floats
from analytics.history._grid import RegularSeries

# Shares of the follower's variance that the line must explain in data that it was not fitted to.
_LEAST_OF_LEVELS = 0.9
_LEAST_OF_STEPS = 0.8
_FEWEST_SAMPLES = 48
# One spike is two moves, and any two meters may spike together once.
_FEWEST_MOVES = 3


def aligned_levels(group: Sequence[RegularSeries]) -> Floats:
    """By series and tick, the levels of series that have one step."""
    first = min(series.first for series in group)
    levels = np.full((len(group), max(series.end for series in group) - first), np.nan)
    for row, series in zip(levels, group, strict=True):
        row[series.first - first : series.end - first] = series.levels()
    return levels


def fit_line(leader: Floats, follower: Floats) -> tuple[float, float] | None:
    """Slope and intercept, or None unless the earlier half's line foretells the later half."""
    both = ~(np.isnan(leader) | np.isnan(follower))
    x, y = leader[both], follower[both]
    if len(x) < _FEWEST_SAMPLES:
        return None
    half = len(x) // 2
    # A flat or wild series gives NaN, which passes no test.
    with np.errstate(all="ignore"):
        slope, intercept = _least_squares(x[:half], y[:half])
        errors = y[half:] - (slope * x[half:] + intercept)
        steps = np.diff(y[half:])
        holds = (
            min(_moves(np.diff(y[:half])), _moves(steps)) >= _FEWEST_MOVES
            and np.mean(errors**2) <= (1 - _LEAST_OF_LEVELS) * np.var(y[half:])
            # Any two trends fit each other's levels, but not each other's steps.
            and np.mean(np.diff(errors) ** 2) <= (1 - _LEAST_OF_STEPS) * np.var(steps)
        )
        return _least_squares(x, y) if holds else None


def _least_squares(x: Floats, y: Floats) -> tuple[float, float]:
    centred = x - x.mean()
    slope = (centred * (y - y.mean())).sum() / (centred**2).sum()
    return float(slope), float(y.mean() - slope * x.mean())


def _moves(steps: Floats) -> int:
    """How many steps are of a size with the largest."""
    sizes = np.abs(steps)
    return int((sizes > 0.1 * sizes.max()).sum())
