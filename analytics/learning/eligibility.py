"""Whether a series' history is enough to learn from."""

import numpy as np

from analytics.compute.arrays import Mask
from analytics.history.series import RegularSeries
from ceilometer_tiered.core.schedule import format_clock
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK, format_duration, format_time

ENDED = "ended"
TOO_SHORT = "too short"
TOO_GAPPY = "too gappy"

# An export of "the last week" often falls a few samples short.
_SHORTEST = WEEK - 2 * HOUR
_LEAST_COVERAGE = 0.75
# Some collectors skip one sample a day, as sysstat does at midnight. That hides the steps into and
# out of it, and one more of a counter's.
_STEPS_LOST_WITH_A_SAMPLE = 3
_LONGEST_SILENCE = 2 * DAY


def has_ended(series: RegularSeries, now: int) -> bool:
    return now - int(series.times[-1]) > _LONGEST_SILENCE + series.step


def too_slow(step: int, floor: int) -> bool:
    return 2 * step > floor


def shortcoming(series: RegularSeries, known: Mask, now: int, floor: int) -> str:
    """Why the series cannot be tiered, or ''. `known` marks its slots by week, day and slot."""
    length = len(series.values) * series.step
    coverage = float(np.mean(~np.isnan(series.values)))
    ever_seen = np.asarray(known.any((0, 1)))
    if has_ended(series, now):
        return f"{ENDED}: no sample since {format_time(int(series.times[-1]))}"
    if too_slow(series.step, floor):
        return (
            f"too slow: it has a sample every {format_duration(series.step)}, "
            f"so a floor of {format_duration(floor)} would save nothing"
        )
    if length < _SHORTEST:
        return f"{TOO_SHORT}: {format_duration(length)} of history, and a week is needed"
    if coverage < _LEAST_COVERAGE:
        shown = min(coverage, _LEAST_COVERAGE - 0.01)  # Never rounded up to what is needed.
        return f"{TOO_GAPPY}: it has {shown:.0%} of its samples, and needs {_LEAST_COVERAGE:.0%}"
    slot = DAY // len(ever_seen)
    if (~ever_seen).sum() * slot > max(slot, _STEPS_LOST_WITH_A_SAMPLE * series.step):
        minute = int(ever_seen.argmin()) * slot // MINUTE
        return f"{TOO_GAPPY}: it was never seen at {format_clock(minute)}"
    return ""
