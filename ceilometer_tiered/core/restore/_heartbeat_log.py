"""What an agent remembers in order to make its heartbeats."""

import math
import zlib
from collections import Counter
from typing import Any

from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.restore._heartbeat import (
    CarriedSample,
    CarriedSeries,
    ControlReading,
    Heartbeat,
    SentReading,
    as_milliseconds,
)
from ceilometer_tiered.core.restore._note import Note, Point
from gnocchi_tiered import LONGEST_KEEP_ALIVE, Flag

# Two readings give a counter its slope.
_REPEATED = 2
_HOUR = 3_600_000
_COUNTER, _FIRST, _LAST, _HIDDEN = map(int, (Flag.COUNTER, Flag.FIRST, Flag.LAST, Flag.HIDDEN))


class HeartbeatLog:
    """The watched series of one default interval. Times are given in seconds."""

    def __init__(self, number: int, now: float, tick: int, control_share: float) -> None:
        self.number = number
        self._started, self._tick = as_milliseconds(now), tick
        self._control_below = control_share * 2**32
        self._series: dict[SeriesKey, CarriedSeries] = {}
        # Of each series, the time and value of its last look on the grid, and its tolerance.
        self._looks: dict[SeriesKey, tuple[float, float, float]] = {}
        # The control group, and when each tolerance was last sent, as what.
        self._control: dict[SeriesKey, tuple[int, float]] = {}
        self._samples_sent: Counter[SeriesKey] = Counter()
        self._described: dict[str, int] = {}
        self._has_news = False

    def saw(self, key: SeriesKey, now: float, value: float, tolerance: float) -> None:
        """Take in a look on the grid, whether or not its sample is sent."""
        self._looks[key] = (now, value, tolerance)

    def add(self, sample: Any, note: Note, point: Point, now: float) -> CarriedSample | None:
        """Take in a sample that is being sent. None if it is not one that the add-on can fill."""
        key, kind = SeriesKey(sample.resource_id, sample.name), Kind(sample.type)
        if kind is Kind.DELTA or not 0 < note.watched <= LONGEST_KEEP_ALIVE:
            self.end(key, now)
            return None
        series, sent = self._series.get(key) or self._begin(key, sample), as_milliseconds(now)
        series.project, series.keep_alive = sample.project_id, note.watched
        if key in self._control:
            self._samples_sent[key] += 1
        is_first = not _is_open(series)
        flags = _COUNTER * (kind is Kind.CUMULATIVE) | _FIRST * is_first
        # What leads up to a first sample was not watched, so the publisher restores it.
        for each in () if is_first else note.before:
            if not each.tick % note.every:
                self._append(series, each.time, each.value, flags, sent)
        flags |= _HIDDEN * (not note.on_grid) | _LAST * note.last
        # Any other poll between two looks would bend a line that the watch takes for straight.
        if note.on_grid or is_first or note.last:
            self._append(series, point.time, point.value, flags, sent)
        is_stale = not 0 <= sent - self._described.get(key.resource_id, 0) < _HOUR
        # A new series' first few all do, in case one is lost.
        describes = is_first or (
            note.on_grid and not note.last and (is_stale or not series.forgotten)
        )
        if describes:
            self._described[key.resource_id] = sent
        return CarriedSample(self.number, as_milliseconds(point.time), flags, describes)

    def end(self, key: SeriesKey, now: float) -> None:
        """Let nothing be filled after a series' last look."""
        series, look = self._series.get(key), self._looks.pop(key, None)
        if series is None or not _is_open(series):
            return
        sent = as_milliseconds(now)
        if look:
            self._append(series, look[0], look[1], series.readings[-1].flags & _COUNTER, sent)
        last = series.readings[-1]
        series.readings[-1] = last._replace(flags=last.flags | _LAST, sent=sent)
        self._has_news = True

    def beat(self, now: float) -> dict[str, object] | None:
        """The heartbeat, encoded, if a look was taken at this time or a reading is still owed."""
        looked = {key for key, look in self._looks.items() if look[0] == now} & self._series.keys()
        if not looked and not self._has_news:
            return None
        # A tick vouches for every open series.
        for key in self._series.keys() - looked if looked else ():
            self.end(key, now)
        time, tick = as_milliseconds(now), self._tick if looked else 0
        control = {key: self._control_reading(key, time) for key in self._control.keys() & looked}
        encoded = Heartbeat(self.number, time, self._started, tick, self._series, control).encode()
        self._has_news = False
        self._forget(time)
        return encoded

    def _begin(self, key: SeriesKey, sample: Any) -> CarriedSeries:
        # By its name alone, so that a series stays in the group through restarts and migrations.
        if zlib.crc32(str(key).encode()) < self._control_below:
            self._control[key] = (0, 0)
        series = self._series[key] = CarriedSeries(sample.unit, sample.project_id, 0)
        return series

    def _append(
        self, series: CarriedSeries, at: float, value: float, flags: int, sent: int
    ) -> None:
        time = as_milliseconds(at)
        if not series.readings or time > series.readings[-1].time:
            series.readings.append(SentReading(time, value, flags, sent))
            self._has_news = True

    def _control_reading(self, key: SeriesKey, time: int) -> ControlReading:
        (_, value, tolerance), (then, told) = self._looks[key], self._control[key]
        # An estimated tolerance drifts at every look. Only a wider one must be known at once.
        is_due = tolerance < math.inf and (tolerance > told or not 0 <= time - then < _HOUR)
        if is_due:
            self._control[key] = (time, tolerance)
        return ControlReading(
            value, tolerance if is_due else None, self._samples_sent.pop(key, None)
        )

    def _forget(self, time: int) -> None:
        for key, series in list(self._series.items()):
            if len(series.readings) > _REPEATED:
                series.forgotten = series.readings[-_REPEATED - 1].sent
                del series.readings[:-_REPEATED]
            # The add-on fills for no longer than this, so the end needs no more repeating.
            silence = abs(time - series.readings[-1].sent)
            if not _is_open(series) and silence > series.keep_alive * 1000:
                del self._series[key]
                self._described.pop(key.resource_id, None)
                self._control.pop(key, None)
                self._samples_sent.pop(key, None)


def _is_open(series: CarriedSeries) -> bool:
    return bool(series.readings) and not series.readings[-1].flags & _LAST
