"""Axes with round ticks, and numbers written for people."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from ceilometer_tiered.core.times import DAY, HOUR

_PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_MOST_TIME_TICKS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value is. One that is beyond an end is put at that end."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def compact(value: float) -> str:
    """A number in few characters. Such as 0.25, 950 and 1.2G."""
    size, prefix = next((each for each in _PREFIXES if abs(value) >= each[0]), (1, ""))
    return f"{value:.2g}" if abs(value) >= 1e18 else f"{value / size:.4g}{prefix}"


def linear_axis(
    low: float, high: float, write: Callable[[float], str] = compact, steps: int = 4
) -> Axis:
    """A linear axis. Widened to round numbers, and to hold zero."""
    low, high = min(low, 0), max(high, 0)
    if not 1e-300 < high - low < 1e300:
        low, high = (0, 1) if high - low < 1 else (-1e300, 1e300)
    rough = (high - low) / steps
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * (1 - 1e-9))
    numbers = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    ticks = tuple((number * step, write(number * step)) for number in numbers)
    return Axis(ticks[0][0], ticks[-1][0], ticks)


def log_axis(low: float, high: float, write: Callable[[float], str] = compact) -> Axis:
    """A logarithmic axis. Widened to powers of ten. Both ends must be above zero."""
    first = math.floor(math.log10(low))
    powers = range(first, max(math.ceil(math.log10(high)), first + 1) + 1)
    ticks = tuple((10.0**power, write(10.0**power)) for power in powers)
    return Axis(ticks[0][0], ticks[-1][0], ticks, logarithmic=True)


def time_axis(first: float, last: float, zone: tzinfo) -> Axis:
    """Ticks at round hours of the zone's clock, at midnights, or on Mondays."""
    last = max(last, first + 1)
    rough = (last - first) / _MOST_TIME_TICKS
    steps = (HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 3 * DAY)
    step = next((each for each in steps if each >= rough), math.ceil(rough / (7 * DAY)) * 7 * DAY)
    moment = datetime.fromtimestamp(first, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    if step >= 7 * DAY:
        moment += timedelta(days=-moment.weekday() % 7)
    ticks = []
    while (seconds := moment.timestamp()) <= last:
        if seconds >= first:
            ticks.append(
                (seconds, f"{moment:%H:%M}" if moment.hour else f"{moment.day} {moment:%b}")
            )
        moment += timedelta(seconds=step)
    return Axis(first, last, tuple(ticks))
