"""Notes which series were really read at each tick, for the service to mask history with."""

import copy
from collections import deque
from collections.abc import Iterable

from ceilometer_tiered._agent.readings import ReadingSample
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.delivery import pack_record

_MOST_TICKS = 60
# While the service is away. It takes a hole between records as unknown, so older ones can go.
_MOST_UNSENT = 48


class Recorder:
    def __init__(self) -> None:
        self.unsent: deque[str] = deque(maxlen=_MOST_UNSENT)
        self.readings = ReadingSample()
        self._times: list[float] = []
        self._polled: dict[SeriesKey, int] = {}
        self._bit = 0
        self._open: str | None = None

    def begin(self, now: float) -> None:
        times = self._times
        if times and (len(times) >= _MOST_TICKS or not times[-1] < now < times[0] + HOUR):
            if self._open:
                self.unsent.append(self._open)
            self._times, self._polled, self._open = [], {}, None
        self._bit = 1 << len(self._times)
        self._times.append(round(now, 3))

    def at_this_tick(self) -> "Recorder":
        """For a thread whose marks belong to this tick, even if it is still at work in the next."""
        return copy.copy(self)

    def mark(self, key: SeriesKey) -> None:
        self._polled[key] = self._polled.get(key, 0) | self._bit

    def end(self, followed: Iterable[SeriesKey]) -> str:
        """The record so far, which the service replaces as it grows."""
        polled = dict.fromkeys(followed, 0) | self._polled
        self._open = pack_record(PollRecord(tuple(self._times), polled))
        return self._open
