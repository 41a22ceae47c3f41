"""Weekly schedules, read on the wall clock of a time zone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby

from ceilometer_tiered.core.errors import TieredError
from ceilometer_tiered.core.times import MINUTE

__all__ = [
    "DAY_MINUTES",
    "DAY_NAMES",
    "WEEK_MINUTES",
    "Schedule",
    "Window",
    "divides_a_day",
    "format_clock",
    "format_days",
    "minute_of_week",
    "parse_clock",
    "windows_over",
]

DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * DAY_MINUTES

_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])")


def minute_of_week(seconds: float, zone: tzinfo) -> int:
    """Minutes since Monday 00:00. A repeated hour counts twice, and a skipped one never."""
    local = datetime.fromtimestamp(seconds, zone)
    return local.weekday() * DAY_MINUTES + local.hour * 60 + local.minute


def format_clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def parse_clock(text: str) -> int:
    found = _CLOCK.fullmatch(text)
    if not found or (minute := int(found[1]) * 60 + int(found[2])) > DAY_MINUTES:
        raise TieredError(f"{text!r} is not a time of day", "Write it as HH:MM, 00:00 to 24:00")
    return minute


@dataclass(frozen=True)
class Window:
    """Minutes of the day, on some days (Monday is 0), that are polled at an interval in seconds.

    A window that ends before it starts runs past midnight into the next day.
    """

    days: tuple[int, ...]
    start: int
    end: int
    interval: int

    @property
    def length(self) -> int:
        return self.end - self.start + (DAY_MINUTES if self.end < self.start else 0)

    def spans(self) -> Iterator[tuple[int, int]]:
        """Minutes of the week, from and until. Sunday night runs into Monday."""
        for day in self.days:
            first = day * DAY_MINUTES + self.start
            end = first + self.length
            yield first, min(end, WEEK_MINUTES)
            if end > WEEK_MINUTES:
                yield 0, end - WEEK_MINUTES


@dataclass(frozen=True)
class Schedule:
    """Windows of fast polling, and the floor: the most seconds between two polls."""

    floor: int
    windows: tuple[Window, ...] = ()

    def intervals(self) -> list[int]:
        """The interval at each minute of the week, or 0 outside the windows."""
        table = [0] * WEEK_MINUTES
        # Slowest first, so that the fastest of overlapping windows wins.
        for window in sorted(self.windows, key=lambda each: -each.interval):
            for first, end in window.spans():
                table[first:end] = [window.interval] * (end - first)
        return table


def windows_over(fast_slots: Sequence[bool], interval: int) -> tuple[Window, ...]:
    """Windows that cover just the marked slots of a week, with equal days folded together."""
    per_day = len(fast_slots) // 7
    slot_minutes = DAY_MINUTES // per_day
    days_by_span: dict[tuple[int, int], list[int]] = {}
    for day in range(7):
        start = 0
        for fast, run in groupby(fast_slots[day * per_day : (day + 1) * per_day]):
            end = start + len(list(run)) * slot_minutes
            if fast:
                days_by_span.setdefault((start, end), []).append(day)
            start = end
    return tuple(
        Window(tuple(days), start, end, interval)
        for (start, end), days in sorted(days_by_span.items())
    )


def divides_a_day(slot: int) -> bool:
    return slot % MINUTE == 0 and DAY_MINUTES % (slot // MINUTE) == 0


def format_days(days: Sequence[int]) -> str:
    named = {tuple(range(7)): "daily", tuple(range(5)): "weekdays", (5, 6): "weekends"}
    if tuple(days) in named:
        return named[tuple(days)]
    spans = []
    for _, pairs in groupby(enumerate(days), key=lambda pair: pair[1] - pair[0]):
        run = [DAY_NAMES[day].title() for _, day in pairs]
        spans.append(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(run))
    return ",".join(spans)
