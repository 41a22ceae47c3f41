"""Stretches in which a metric does not change, and whose points need not be sent.

Gnocchi spends nearly all of a read on writing points out as JSON, so it is first asked, for each
day, how many points equal the one before. A day where all do has no gap and no change.
"""

from itertools import pairwise

import numpy as np

from analytics.history.series import Points, overlay
from ceilometer_tiered.core.times import DAY

Span = tuple[int, int]

# One more call costs Gnocchi about as much as this many points.
_WORTH_A_CALL = 1000
# With fewer points than this in a day, the counts would cost nearly as much as the points.
_FEWEST_A_DAY = 24


def may_save(granularity: int, start: int, end: int) -> bool:
    fits = DAY % granularity == 0 and DAY // granularity >= _FEWEST_A_DAY
    return fits and end - start >= max(3 * DAY, 2 * _WORTH_A_CALL * granularity)


def steady_spans(repeats: Points, granularity: int, end: int) -> tuple[Span, ...]:
    days = repeats.times[(repeats.values == DAY // granularity) & (repeats.times + DAY <= end)]
    runs = np.split(days, np.flatnonzero(np.diff(days) != DAY) + 1)
    return tuple(
        (int(run[0]), int(run[-1]) + DAY)
        for run in runs
        if len(run) * DAY >= _WORTH_A_CALL * granularity
    )


def spans_around(steady: tuple[Span, ...], start: int, end: int) -> list[Span]:
    edges = [start, *(edge for span in steady for edge in span), end]
    return [(first, last) for first, last in list(pairwise(edges))[::2] if first < last]


def with_steady(points: Points, steady: tuple[Span, ...], granularity: int) -> Points | None:
    """The points with each stretch put back, or None if the point that it repeats is missing."""
    layers = []
    for start, end in steady:
        before = points.values[points.times == start - granularity]
        if not len(before):
            return None
        times = np.arange(start, end, granularity)
        layers.append(Points(times, np.full(len(times), before[0])))
    return overlay([*layers, points])
