"""One run of the pollster, with everything that its samplers have in common worked out once."""

import math
from dataclasses import dataclass
from datetime import tzinfo

from ceilometer_tiered.core.plan import Tuning
from ceilometer_tiered.core.risk import Weights
from ceilometer_tiered.core.schedule import DAY_MINUTES, minute_of_week
from ceilometer_tiered.core.times import HOUR, MINUTE

# Lateness below this share of a tick is jitter, and is never made up by skipping a number.
_JITTER = 0.1
# By default these make a week and an hour.
_LASTING_OVER_LONG = 42
_BASELINE_OVER_SHORT = 4


@dataclass(frozen=True, slots=True)
class Tick:
    """One run of the pollster. Intervals count ticks, and schedules the local minutes of a week."""

    number: int
    seconds: int
    minute: int
    next_minute: int
    slot: int
    # The minute of the hour.
    minute_of_hour: int
    # When the local hour began, which tells a repeated hour from the first.
    hour: int
    ticks_left_in_hour: float
    threshold: float
    weights: Weights
    short_decay: float
    long_decay: float
    lasting_decay: float
    baseline_decay: float
    drift_decay: float


def make_tick(
    number: int, now: float, seconds: int, zone: tzinfo, tuning: Tuning, threshold: float
) -> Tick:
    minute = minute_of_week(now, zone)
    into_hour = minute % 60 * MINUTE + now % MINUTE
    return Tick(
        number=number,
        seconds=seconds,
        minute=minute,
        next_minute=minute_of_week(now + seconds, zone),
        slot=minute % DAY_MINUTES * MINUTE // tuning.slot,
        minute_of_hour=minute % 60,
        hour=round(now - into_hour),
        ticks_left_in_hour=(HOUR - into_hour) / seconds,
        threshold=threshold,
        weights=tuning.weights,
        short_decay=math.exp(-seconds / tuning.short_memory),
        long_decay=math.exp(-seconds / tuning.long_memory),
        lasting_decay=math.exp(-seconds / (_LASTING_OVER_LONG * tuning.long_memory)),
        baseline_decay=math.exp(-seconds / (_BASELINE_OVER_SHORT * tuning.short_memory)),
        drift_decay=math.exp(-seconds / tuning.drift_memory),
    )


class TickCounter:
    """Numbers the runs of a pollster, which are not aligned to the clock and come late.

    The first number is the ticks since the epoch, which keeps phases across restarts. A number is
    skipped only for a tick that was really lost, and numbers go back only if the clock does.
    """

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._number = 0
        self._ran_at: float | None = None
        self._lost = 0.0

    def position(self, now: float) -> float:
        """The time, in ticks: the last run's number plus the share of a tick since."""
        return self._number + (now - (self._ran_at or now)) / self._seconds

    def count(self, now: float) -> int | None:
        """The number of the run at this time, or None if this tick has already run."""
        elapsed = self.position(now) - self._number
        if self._ran_at is None:
            self._number = int(now // self._seconds)
        elif elapsed < 0:
            self._number = min(self._number, int(now // self._seconds))
        elif elapsed < 0.5:
            return None
        else:
            self._lost += elapsed - 1 if abs(elapsed - 1) > _JITTER else 0
            self._lost = max(self._lost, -1)
            skipped = max(math.floor(self._lost + _JITTER), 0)
            self._lost -= skipped
            self._number += 1 + skipped
        self._ran_at = now
        return self._number
