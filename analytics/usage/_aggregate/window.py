"""The hours that new readings can change, and the readings that those hours depend on."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from analytics.usage._aggregate.handover import NEARBY, is_plain
from analytics.usage._aggregate.periods import REACH
from analytics.usage._aggregate.readings import Reading
from analytics.usage._calendar import BillingCalendar, Period
from analytics.usage._exact import SECOND

# One rule's result feeds the next: an estimate gives way, a host is inherited, hosts overlap.
_HANDOVER = 3 * NEARBY


@dataclass(frozen=True)
class FoldWindow:
    begin: int
    end: int
    readings: Sequence[Reading]
    # The readings must have been loaded from this time on, for the rest to be right.
    needs_from: int


def window_of(
    readings: Sequence[Reading], new: Sequence[Reading], calendar: BillingCalendar
) -> FoldWindow:
    """The window around the new readings. Both lists are in order, and `readings` has them too."""
    times = [reading.time for reading in readings]
    margin = 0 if is_plain(readings) else _HANDOVER

    def before(time: int) -> int | None:
        place = bisect_left(times, time - margin)
        return times[place - 1] - margin if place else None

    def after(time: int) -> int:
        place = bisect_right(times, time + margin)
        is_near = place < len(times) and times[place] - time - margin <= REACH
        return (times[place] if is_near else time + margin) + margin

    first = before(new[0].time)
    if first is None or new[0].time - first - 2 * margin > REACH:
        first = new[0].time - 2 * margin
    begin = calendar.start(Period.HOUR, first // SECOND)
    end = calendar.end(Period.HOUR, after(new[-1].time) // SECOND)
    # Two readings back, since the one before may inherit from its own.
    low = before(before(begin * SECOND) or 0) or 0
    chosen = readings[bisect_left(times, low) : bisect_right(times, after(end * SECOND))]
    return FoldWindow(begin, end, chosen, low // SECOND)
