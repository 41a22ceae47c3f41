"""Exact change points for the squared-error cost, by functional pruning.

After Maidstone, Hocking, Rigaill and Fearnhead, "On optimal multiple changepoint algorithms for
large data" (2017). It reaches the same optimum as PELT, and stays fast on flat series.
"""

from typing import Self

import numpy as np
from ruptures.base import BaseEstimator

from analytics.compute.arrays import Floats, Ints
from analytics.compute.jit import compiled

# A piece is a range of possible means for the last segment, over which one start is the best.
# Its cost at mean m is COST + (samples since START) * (m - MEAN)^2.
_LOW, _HIGH, _START, _MEAN, _COST = range(5)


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
