"""Keeps an agent's unscheduled polls near the allowance that the budget left for them."""

import math

from ceilometer_tiered._core.plan import Tuning
from ceilometer_tiered._core.times import DAY

# Overspending by this share of a day's ticks, for every series, raises the threshold e-fold. A
# smaller share would hold the budget more tightly, but would fight the daily cycle.
_DAILY_SHARE_PER_E_FOLD = 0.08
# A calm week must not be saved up and spent on noise.
_LOWEST_FACTOR = 0.25
# No risk is above this, so more debt could buy nothing and would only take longer to repay.
_HIGHEST_THRESHOLD = 1.5


class Governor:
    """Raises the risk threshold while samplers overspend, and lowers it while they underspend."""

    __slots__ = ("_ticks_a_day", "_tuning", "allowance", "debt", "series")

    def __init__(self, tick_seconds: int) -> None:
        self._ticks_a_day = DAY / tick_seconds
        self.debt = 0.0
        self.series = 0
        self.retune(Tuning())

    def retune(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self.allowance = tuning.allowance

    def threshold(self) -> float:
        planned = self._tuning.threshold
        e_fold = max(self.series, 1) * self._ticks_a_day * _DAILY_SHARE_PER_E_FOLD
        most = max(math.log(_HIGHEST_THRESHOLD / planned), 0)
        self.debt = min(max(self.debt, math.log(_LOWEST_FACTOR) * e_fold), most * e_fold)
        return planned * math.exp(self.debt / e_fold)
