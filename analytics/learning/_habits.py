"""What each series does outside its schedule, and the risk at which that earns a poll."""

import numpy as np
from scipy.signal import lfilter

from analytics._arrays import Floats, Mask
from analytics.learning._blocks import at_most, in_blocks
from analytics.learning._expectation import mean_where
from analytics.learning._sax import Weeks
from ceilometer_tiered._core.plan import Tuning
from ceilometer_tiered._core.risk import HABIT_WEIGHT, LONG_WEIGHT, SHORT_WEIGHT, habit_letter

_LOWEST_THRESHOLD = 0.02
_MOST_SERIES = 2000


def find_habits(weeks: Weeks, fast: Mask) -> Floats:
    """Mean activity by series and time of day, over the days when that time is not scheduled."""

    def habits(rows: slice) -> Floats:
        block = weeks.select(rows)
        return mean_where(block.activity(), block.known & ~fast[rows, None], (1, 2))

    return in_blocks(habits, len(weeks), "finding habits")


def spell_habit(habit: Floats) -> str:
    """A habit in the plan's letters, or '' for none."""
    letters = "".join(map(habit_letter, habit.tolist()))
    return letters if letters.strip("a") else ""


def estimate_threshold(
    weeks: Weeks, fast: Mask, habits: Floats, tuning: Tuning, share: float
) -> float:
    """The risk that a given share of all slots passes outside the schedules.

    This works on slots and sees everything, unlike a sampler, so it is only the starting point
    that an agent's governor corrects.
    """
    rows = at_most(_MOST_SERIES, len(weeks))
    weeks, fast, habits = weeks.select(rows), fast[rows], habits[rows]
    activity = weeks.activity().reshape(len(habits), -1)
    risk = HABIT_WEIGHT * np.tile(habits, activity.shape[1] // habits.shape[1])
    for weight, memory in ((SHORT_WEIGHT, tuning.short_memory), (LONG_WEIGHT, tuning.long_memory)):
        decay = np.exp(-tuning.slot / memory)
        risk += weight * lfilter([0, 1 - decay], [1, -decay], activity)
    unscheduled = np.where(fast[:, None], 0, risk.reshape(weeks.letters.shape))[weeks.known]
    return max(float(np.quantile(unscheduled, 1 - min(share, 1))), _LOWEST_THRESHOLD)
