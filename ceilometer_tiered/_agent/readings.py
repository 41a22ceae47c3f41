"""Keeps the latest readings of a few series, for the service to look for in Gnocchi."""

import math
import zlib
from collections import deque
from collections.abc import Collection
from typing import Any

from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.sampling import Sampler
from ceilometer_tiered.delivery import SeenSeries, TrueReading

_SERIES = 4
_READINGS = 12
_SAMPLES = 4


class SeriesReadings:
    """The latest readings, and the latest that a sample has been sent for."""

    def __init__(self) -> None:
        self._latest: deque[TrueReading] = deque(maxlen=_READINGS)
        self._sent: tuple[TrueReading, ...] = ()
        self._sent_at = -math.inf
        self.seen: SeenSeries | None = None

    def add(
        self,
        sample: Any,
        now: float,
        sampler: Sampler,
        is_sent: bool,
        interval: int,
        in_heartbeat: bool,
    ) -> None:
        value = float(sample.volume)
        allowed = self._allowed(value, now, sampler, is_sent)
        self._latest.append(TrueReading(now, value, allowed, None))
        if is_sent:
            self._sent = tuple(each._replace(sent=each.sent or now) for each in self._latest)
            self._latest, self._sent_at = deque(self._sent, _READINGS), now
        readings = {each.time: each for each in (*self._sent, *self._latest)}
        self.seen = SeenSeries(*_names(sample), interval, in_heartbeat, tuple(readings.values()))

    def _allowed(self, value: float, now: float, sampler: Sampler, is_sent: bool) -> float | None:
        if sampler.kind is Kind.DELTA or not (is_sent or sampler.config.watched):
            return None
        allowed = 0 if is_sent else sampler.limit
        if sampler.kind is Kind.CUMULATIVE and not is_sent:
            # The tolerance is that of its rate, and a late tick moves it by part of a rise.
            rise = abs(value - self._latest[-1].value) if self._latest else math.inf
            allowed = allowed * (now - self._sent_at) + rise + 1
        return allowed if math.isfinite(allowed) else None


def _names(sample: Any) -> tuple[str, str, str | None]:
    return sample.resource_id, sample.name, sample.project_id or None


class ReadingSample:
    """Some series of different meters, and one sample from each of the last ticks that sent any.

    Those samples show a loss sooner, since the series may be quiet for hours.
    """

    def __init__(self) -> None:
        self.followed: dict[SeriesKey, SeriesReadings] = {}
        self.last_sent: tuple[Any, float, int] | None = None
        self._samples: deque[SeenSeries] = deque(maxlen=_SAMPLES)
        self._among = 0

    def end(self, keys: Collection[SeriesKey]) -> tuple[SeenSeries, ...]:
        """End a tick after which the agent has these series."""
        last, self.last_sent = self.last_sent, None
        if last:
            sample, now, interval = last
            reading = TrueReading(now, float(sample.volume), None, now)
            self._samples.append(SeenSeries(*_names(sample), interval, False, (reading,)))
        if len(keys) != self._among or not all(key in keys for key in self.followed):
            self._among = len(keys)
            by_meter: dict[str, SeriesKey] = {}
            for key in sorted(keys, key=_draw):
                by_meter.setdefault(key.meter, key)
            chosen = list(by_meter.values())[:_SERIES]
            self.followed = {key: self.followed.get(key) or SeriesReadings() for key in chosen}
        return (*filter(None, (each.seen for each in self.followed.values())), *self._samples)


def _draw(key: SeriesKey) -> int:
    return zlib.crc32(str(key).encode(errors="replace"))
