"""When each series tends to move outside its schedule: by time of day, and within the hour."""

import numpy as np

from analytics._arrays import Floats, Mask
from analytics.history._grid import RegularSeries
from analytics.learning._blocks import in_blocks
from analytics.learning._calendar import Calendar
from analytics.learning._expectation import mean_where
from analytics.learning._sax import Weeks
from ceilometer_tiered._core.risk import BUSIEST, EVEN_RHYTHM, FAINTEST, NO_HABIT, PER_LETTER
from ceilometer_tiered._core.times import HOUR, MINUTE

# Added to each part of the hour, in surprises, so that one stray spike is no rhythm.
_BENEFIT_OF_DOUBT = 0.5


def find_habits(weeks: Weeks, fast: Mask) -> Floats:
    """Mean activity by series and time of day, over the days when that time is not scheduled."""

    def habits(rows: slice) -> Floats:
        block = weeks.select(rows)
        return mean_where(block.activity(), block.known & ~fast[rows, None], (1, 2))

    return in_blocks(habits, len(weeks), "finding habits")


def spell_habit(habit: Floats) -> bytes:
    return _spell(np.log1p(habit / FAINTEST), NO_HABIT)


def find_rhythm(series: RegularSeries, activity: Floats, calendar: Calendar) -> bytes:
    """Activity in each part of the hour, against the mean. Jobs that cron starts show here."""
    beats = HOUR // max(series.step, MINUTE)
    moved = np.flatnonzero(activity > 0)
    if beats < 2 or not len(moved):
        return b""
    minutes = calendar.local((series.first + moved) * series.step) % HOUR // MINUTE
    totals = np.bincount(minutes * beats // 60, activity[moved], beats) + _BENEFIT_OF_DOUBT
    return _spell(np.log(totals / totals.mean()), EVEN_RHYTHM)


def _spell(logs: Floats, neutral: int) -> bytes:
    """The plan's letters, or none if all would be neutral."""
    letters = np.clip(np.rint(neutral + logs / PER_LETTER), NO_HABIT, BUSIEST).astype(np.uint8)
    return letters.tobytes() if (letters != neutral).any() else b""
