"""One run of the pollster, with everything that its samplers have in common worked out once."""

import math
from dataclasses import dataclass
from datetime import tzinfo

from ceilometer_tiered._core.plan import Tuning
from ceilometer_tiered._core.schedule import DAY_MINUTES, minute_of_week
from ceilometer_tiered._core.times import MINUTE


@dataclass(frozen=True, slots=True)
class Tick:
    """Tick n stands for the time n x seconds since the epoch, however late it really ran."""

    number: int
    minute: int
    next_minute: int
    slot: int
    threshold: float
    short_decay: float
    long_decay: float
    drift_decay: float


def make_tick(number: int, seconds: int, zone: tzinfo, tuning: Tuning, threshold: float) -> Tick:
    minute = minute_of_week(number * seconds, zone)
    return Tick(
        number=number,
        minute=minute,
        next_minute=minute_of_week((number + 1) * seconds, zone),
        slot=minute % DAY_MINUTES * MINUTE // tuning.slot,
        threshold=threshold,
        short_decay=math.exp(-seconds / tuning.short_memory),
        long_decay=math.exp(-seconds / tuning.long_memory),
        drift_decay=math.exp(-seconds / tuning.drift_memory),
    )


class TickCounter:
    """Numbers the runs of a pollster, which are not aligned to the clock and come late."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._number: int | None = None
        self._ran_at = -math.inf

    def count(self, now: float) -> int | None:
        """The number of the run at this time, or None if this tick has already run."""
        if 0 <= now - self._ran_at < self._seconds / 2:
            return None
        self._ran_at = now
        position = now / self._seconds
        # Half a tick of slack on either side, so that jitter neither repeats nor skips a number.
        if self._number is not None and -0.5 <= position - (self._number + 1) < 1.5:
            self._number += 1
        else:
            self._number = math.floor(position)
        return self._number
