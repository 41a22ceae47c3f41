"""What a sparse sample carries so that the grid can be restored without any state.

The agent buffers what it holds back of each series, and writes that into a note on the next
sample that it sends.
Each note covers the ticks since the sample before, so notes can arrive in any order.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ceilometer_tiered.core import Field, Kind

NOTE_KEY = "tiered"
_FORMAT = 1
# Two weeks at 60 s. Only a jump of the clock makes a longer span.
_MOST_POINTS = 20_160
# Looking up an enum member takes a good part of the time to send a sample.
_DELTA = Kind.DELTA

Gap = tuple[int, int]


class Point(NamedTuple):
    """For a delta, the value is the sum since the last sample that was sent."""

    tick: float
    time: float
    value: float


class Note(NamedTuple):
    """The grid is every tick number that `every` divides. Gaps are outages, never to be filled."""

    tick: float
    every: int
    before: tuple[Point, ...] = ()
    gaps: tuple[Gap, ...] = ()
    # The keep-alive in seconds, if the series is watched, and whether the watch ends here.
    watched: int = 0
    last: bool = False

    @property
    def on_grid(self) -> bool:
        return not self.tick % self.every

    def encode(self) -> dict[str, object]:
        encoded = {
            "format": _FORMAT,
            "tick": self.tick,
            "every": self.every,
            "before": [[tick, time, value] for tick, time, value in self.before],
            "gaps": list(map(list, self.gaps)) if self.gaps else [],
        }
        if self.watched:
            encoded["watched"] = self.watched
        if self.last:
            encoded["last"] = True
        return encoded


def decode_note(value: object) -> Note:
    note = Field(value, (NOTE_KEY,), strict=False)
    note.require_format(_FORMAT)
    tick, every = note["tick"].number(0), note["every"].integer(1)
    before = tuple(Point(*_numbers(point, 3)) for point in note["before"].items())
    gaps = [_numbers(gap, 2) for gap in note["gaps"].items()]
    ticks = [*(point.tick for point in before), tick]
    if any(a >= b for a, b in pairwise(ticks)) or tick - ticks[0] > _MOST_POINTS * every:
        note.fail("its points are out of order, or too far apart", "Check the agent's clock")
    outages = tuple((int(first), int(last)) for first, last in gaps)
    watched, ends = note["watched"].integer(0, default=0), note["last"].value is True
    return Note(tick, every, before, outages, watched, ends)


def _numbers(field: Field, count: int) -> list[float]:
    items = field.items()
    if len(items) != count:
        field.fail(f"an entry is not {count} numbers", "Check what sent it")
    # A whole number stays one, since a float would round a counter above 2^53.
    return [each.value if type(each.value) is int else each.number(-math.inf) for each in items]


def grid_points(note: Note, kind: Kind, time: float, value: float) -> list[Point]:
    """The points that stock would have sent since the sample before, up to this one.

    Gauges are held, so a step stays a step. Counters are interpolated, but not across a reset.
    A delta is shared out so that its sum is kept.
    """
    last = Point(note.tick, time, value)
    points = [last] if note.on_grid and not note.before else []
    for start, end in pairwise((*note.before, last)):
        was_reset = kind is Kind.CUMULATIVE and end.value < start.value
        first = (int(start.tick) // note.every + 1) * note.every
        for tick in range(first, int(end.tick) + 1, note.every):
            if tick == end.tick:
                points.append(end)
            elif not was_reset and not any(low <= tick <= high for low, high in note.gaps):
                points.append(_between(start, end, tick, kind))
    return _share_out(points or [last], value) if kind is Kind.DELTA else points


def _between(start: Point, end: Point, tick: int, kind: Kind) -> Point:
    share = (tick - start.tick) / (end.tick - start.tick)
    rise = 0 if kind is Kind.GAUGE else (end.value - start.value) * share
    whole = isinstance(start.value, int) and isinstance(end.value, int)
    time = start.time + (end.time - start.time) * share
    return Point(tick, time, start.value + (round(rise) if whole else rise))


def _share_out(sums: list[Point], total: float) -> list[Point]:
    marks = [0, *(point.value for point in sums[:-1]), total]
    return [p._replace(value=b - a) for p, (a, b) in zip(sums, pairwise(marks), strict=True)]


def _strictly_between(points: Sequence[Point], start: Point, end: Point) -> list[Point]:
    return [point for point in points if start.tick < point.tick < end.tick]


class RestoreBuffer:
    """A series' last sent point, the readings held back since, and its failed polls."""

    __slots__ = ("gaps", "held", "sent")

    def __init__(self) -> None:
        self.cut()

    def cut(self) -> None:
        self.sent: Point | None = None
        self.held: tuple[Point, ...] = ()
        self.gaps: tuple[Gap, ...] = ()

    def hold(self, point: Point, keep_earlier: bool) -> None:
        self.held = (*self.held, point) if keep_earlier else (point,)

    def is_behind(self, tick: int, every: int) -> bool:
        """Whether the grid has points up to this tick that no sent sample covers."""
        return self.sent is not None and self.sent.tick // every < tick // every

    def send(self, point: Point, kind: Kind, every: int, outages: Sequence[Gap]) -> Note | None:
        """Move on to a point that is being sent. It needs no note if it is just as stock's."""
        sent, held, gaps = self.sent, self.held, self.gaps
        self.sent = point._replace(value=0) if kind is _DELTA else point
        self.held, self.gaps = (), ()
        if sent is not None and point.tick - sent.tick > 1 and sent.time < point.time:
            skipped = math.ceil(point.tick / every) - sent.tick // every - 1
            if 0 < skipped < _MOST_POINTS:
                before = (sent, *_strictly_between(held, sent, point)) if held else (sent,)
                if outages:
                    gaps += tuple(gap for gap in outages if gap[1] > sent.tick)
                return Note(point.tick, every, before, gaps)
        return Note(point.tick, every) if point.tick % every else None
