"""Where each tick falls in the Monday-to-Sunday weeks of a time zone."""

from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np

from analytics.common.arrays import Floats, Ints
from ceilometer_tiered.core.times import DAY, MINUTE, WEEK

_FIRST_MONDAY = 4 * DAY
# No zone in use changes its clocks between quarters of an hour.
_OFFSET_STEP = 15 * MINUTE


class WeekCalendar:
    """The weeks that a span of time touches, cut into slots of local time."""

    def __init__(self, first: int, last: int, zone: tzinfo, slot: int) -> None:
        self.slot = slot
        self._first_block = first // _OFFSET_STEP
        blocks = range(self._first_block, last // _OFFSET_STEP + 1)
        self._offsets = np.array([_utc_offset(block * _OFFSET_STEP, zone) for block in blocks])
        local = np.array(blocks) * _OFFSET_STEP + self._offsets
        self._monday = int(local.min() - (local.min() - _FIRST_MONDAY) % WEEK)
        self.shape = (int(local.max() - self._monday) // WEEK + 1, 7, DAY // slot)

    def slots_of(self, times: Ints) -> Ints:
        """Slots since the first Monday."""
        return (self._local(times) - self._monday) // self.slot

    def minutes_of(self, times: Ints) -> Ints:
        """Minutes since the first Monday."""
        return (self._local(times) - self._monday) // MINUTE

    def _local(self, times: Ints) -> Ints:
        return np.asarray(times + self._offsets[times // _OFFSET_STEP - self._first_block])

    def mean_by_slot(self, first_tick: int, step: int, values: Floats) -> Floats:
        """A series' mean in each slot, as weeks x days x slots. NaN where it has no value."""
        known = np.flatnonzero(~np.isnan(values))
        # A sample speaks for its whole step, which may be several slots.
        spread = np.arange(0, step, self.slot)
        slots = self.slots_of((((first_tick + known) * step)[:, None] + spread).ravel())
        size = int(np.prod(self.shape))
        totals = np.bincount(slots, np.repeat(values[known], len(spread)), size)
        counts = np.bincount(slots, minlength=size)
        means: Floats = np.divide(totals, counts, out=np.full(size, np.nan), where=counts > 0)
        return means.reshape(self.shape)


@lru_cache(maxsize=16_384)
def _utc_offset(seconds: int, zone: tzinfo) -> int:
    offset = datetime.fromtimestamp(seconds, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0
