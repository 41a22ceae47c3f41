"""When each series tends to move outside its schedule: by time of day, and within the hour."""

import numpy as np

from analytics.compute.arrays import Floats, Mask
from analytics.history.series import RegularSeries
from analytics.learning._blocks import in_blocks
from analytics.learning._features.calendar import WeekCalendar
from analytics.learning._features.expectation import mean_where
from analytics.learning._features.sax import Weeks
from ceilometer_tiered.core.risk import AVERAGE, BUSIEST, FAINTEST, PER_LETTER, QUIETEST
from ceilometer_tiered.core.times import HOUR, MINUTE

# Added to each part of the hour, in changes, so that one stray spike is no pattern.
_BENEFIT_OF_DOUBT = 0.5


def find_daily_profiles(weeks: Weeks, fast: Mask) -> Floats:
    """Mean activity by series and time of day, over the days when that time is not scheduled."""

    def daily_profiles(rows: slice) -> Floats:
        block = weeks.select(rows)
        return mean_where(block.activity(), block.known & ~fast[rows, None], (1, 2))

    return in_blocks(daily_profiles, len(weeks), "finding daily profiles")


def spell_daily_profile(daily_profile: Floats) -> bytes:
    return _spell(np.log1p(daily_profile / FAINTEST), QUIETEST)


def find_intra_hour_profile(
    series: RegularSeries, activity: Floats, calendar: WeekCalendar
) -> bytes:
    """Activity in each part of the hour, against the mean. Jobs that cron starts show here."""
    parts = HOUR // max(series.step, MINUTE)
    moved = np.flatnonzero(activity > 0)
    if parts < 2 or not len(moved):
        return b""
    minutes = calendar.local((series.first + moved) * series.step) % HOUR // MINUTE
    totals = np.bincount(minutes * parts // 60, activity[moved], parts) + _BENEFIT_OF_DOUBT
    return _spell(np.log(totals / totals.mean()), AVERAGE)


def _spell(logs: Floats, neutral: int) -> bytes:
    """The plan's letters, or none if all would be neutral."""
    letters = np.clip(np.rint(neutral + logs / PER_LETTER), QUIETEST, BUSIEST).astype(np.uint8)
    return letters.tobytes() if (letters != neutral).any() else b""
