"""The interval at which a series was polled, seen through jitter and gaps."""

import math

import numpy as np

from analytics._arrays import Ints

# Intervals are set in round numbers of seconds. The roundest that fits is taken.
_ROUND = (60, 10, 5)
_MOST_ROUNDING = 0.03
# Stamps are cut to whole seconds, so even a punctual poll can seem this far off.
_SLIP = 2
# This many equal waits, with hardly any other, are no accident.
_STEADY = 5


def usual_step(times: Ints) -> int | None:
    waits = np.diff(times)
    if not len(waits):
        return None
    # Most series are punctual, and need no sorting.
    if _is_steady(waits, guess := int(waits[len(waits) // 2])):
        return guess
    waits = _commonest(waits)
    middle = float(waits[(len(waits) - 1) // 2] + waits[len(waits) // 2]) / 2
    if not _is_steady(waits, middle):
        doubt = _SLIP + int(waits[-1] - waits[0]) / math.sqrt(len(waits))
        for unit in _ROUND:
            rounded = round(middle / unit) * unit
            if abs(rounded - middle) <= min(doubt, _MOST_ROUNDING * middle):
                return rounded
    return round(middle)


def _is_steady(waits: Ints, step: float) -> bool:
    return bool(np.count_nonzero(waits == step) >= max(_STEADY, 0.9 * len(waits)))


def _commonest(waits: Ints) -> Ints:
    """The largest group of similar waits, sorted. In a tie the shorter wins, as gaps only add."""
    waits = np.sort(waits)
    ends = np.searchsorted(waits, waits * 1.5)
    start = int(np.argmax(ends - np.arange(len(waits))))
    return waits[start : ends[start]]
