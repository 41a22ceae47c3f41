"""The best that a rival can do: the lower convex hull of its settings' polls and misses.

A point between two settings is reached by giving each a random part of the fleet.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

_T = TypeVar("_T")
Place = tuple[float, float]


def frontier(tried: Iterable[_T], place: Callable[[_T], Place]) -> list[_T]:
    """From the fewest polls to the fewest misses."""
    hull: list[_T] = []
    for each in sorted(tried, key=place):
        if hull and place(each)[1] >= place(hull[-1])[1]:
            continue
        while len(hull) > 1 and not _is_below(place(hull[-1]), place(hull[-2]), place(each)):
            hull.pop()
        hull.append(each)
    return hull


def _is_below(point: Place, left: Place, right: Place) -> bool:
    rise, run = right[1] - left[1], right[0] - left[0]
    return (point[1] - left[1]) * run < rise * (point[0] - left[0])


def neighbours(polls: Sequence[float], wanted: Iterable[float]) -> list[int]:
    """The indexes of the points on either side of each wanted number of polls."""
    above = np.searchsorted(polls, list(wanted)).tolist()
    return sorted({i for each in above for i in (each - 1, each) if 0 <= i < len(polls)})


def misses_at(polls: float, places: Sequence[Place]) -> float | None:
    """None if the rival cannot poll so little."""
    if polls < places[0][0]:
        return None
    polled, missed = np.array(places).T
    return float(np.interp(polls, polled, missed))
