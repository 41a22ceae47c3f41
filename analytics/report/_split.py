"""Where learning ends and playing starts, when nobody has said."""

import numpy as np

from analytics.history.series import History, between, span
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, format_duration

_SHARE_LEARNED = 0.6
_MOST_PLAYED = 4 * WEEK
_MOST_TIMES = 1_000_000
# An export of so many days falls a step short of them.
_SLACK = 2 * HOUR


def choose_split(history: History) -> int:
    """Whole weeks to learn from, up to three fifths of the history, and at most four to play."""
    first, last = _bulk(history)
    length = last - first + _SLACK
    if length < WEEK + DAY:
        raise TieredError(
            f"the history covers {format_duration(last - first)}, and a report needs eight days: "
            "a week to learn from and a day to replay",
            "Export more; four weeks or so give a fair picture",
        )
    weeks = max(1, int(_SHARE_LEARNED * length / WEEK), (length - _MOST_PLAYED) // WEEK)
    return first + weeks * WEEK


def _bulk(history: History) -> tuple[int, int]:
    """The span of the history, without a few stray timestamps far from all the others."""
    every = 1 + sum(len(series.times) for series in history) // _MOST_TIMES
    times = np.concatenate([series.times[::every].copy() for series in history])
    low, high = np.quantile(times, (0.001, 0.999), method="nearest").tolist()
    return span(between(history, low - WEEK, high + WEEK))
