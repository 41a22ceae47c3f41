"""Numbers a pollster's runs, so that each default interval comes round when stock's would."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from time import monotonic

from oslo_utils import timeutils

from ceilometer_tiered.core.plan import EffectivePlan

# A run that is late by less than this share of a tick is the next tick, and not the one after.
_JITTER = 0.1


@dataclass(frozen=True)
class Tick:
    number: int
    seconds: int
    now: float
    plan: EffectivePlan
    # Whether a sink can hold readings between default intervals.
    fast: bool = False
    # The counters of which every sink can do without some points.
    sparse: frozenset[str] = frozenset()

    def is_due(self, interval: int, last: "Tick | None") -> bool:
        """Whether a default interval has come round since the last tick that a thread ran."""
        return last is None or self._round(interval) != last._round(interval)

    def _round(self, interval: int) -> int:
        return self.number * self.seconds // interval


class TickCounter:
    """It goes by the monotonic clock, as stock's timer does, so a clock step changes nothing."""

    def __init__(self, seconds: int, intervals: Collection[int], has_other_callers: bool) -> None:
        self._seconds = seconds
        self._has_other_callers = has_other_callers
        # Stock polls everything as it starts, so the first tick begins every default interval.
        period = math.lcm(seconds, *intervals)
        self._number = int(read_clock()) // period * period // seconds
        self._ran_at: float | None = None

    def count(self) -> int | None:
        """This run's number, or None if another source has run the pollster in this tick."""
        now = monotonic()
        if self._ran_at is not None:
            elapsed = (now - self._ran_at) / self._seconds
            if self._has_other_callers and elapsed < 0.5:
                return None
            self._number += max(1, math.floor(elapsed + _JITTER))
        self._ran_at = now
        return self._number


def read_clock() -> float:
    return timeutils.utcnow(with_timezone=True).timestamp()
