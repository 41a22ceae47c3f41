"""The first hour that a change can alter, and the readings that it and later hours depend on."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from analytics.usage.amounts import SECOND
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.resource_types import Meaning
from analytics.usage.rules.calculations import Hourly, find_calculation
from analytics.usage.rules.counters import AHEAD, BEHIND, is_rough
from analytics.usage.rules.events import State
from analytics.usage.rules.handover import NEARBY, is_plain
from analytics.usage.rules.readings import Reading, ReadingLabels, label_sets_of
from analytics.usage.rules.sizes import LOOK_BACK
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import HOUR

# One rule's result feeds the next: an estimate gives way, a host is inherited, hosts overlap.
_HANDOVER = 3 * NEARBY
# After this many plain rises, no earlier reading bears on a counter.
_CALM = AHEAD + 2 * BEHIND
# A counter that is never calm is taken to have forgotten what lies this many readings back.
_FURTHEST = 600


class FoldWindow(NamedTuple):
    """The first hour to work out again, and the readings from those it needs to the last."""

    begin: int
    readings: Sequence[Reading]
    # False if earlier readings would bear on it, should there be any.
    is_whole: bool


def window_of(
    readings: Sequence[Reading], since: int, calendar: BillingCalendar, by_clock: bool = False
) -> FoldWindow:
    """The window for a change at a time. One that the clock alone makes alters no earlier hour."""
    all_readings, label_sets = readings, label_sets_of(readings)
    if any(labels.voided is not None for labels in label_sets):
        readings = [reading for reading in readings if reading.labels.voided is None] or readings
    times = [reading.time for reading in readings]
    calculations = {find_calculation(m.calculation) for each in label_sets for m in each.methods}
    is_counter = any(each.kind == Kind.CUMULATIVE for each in label_sets) or any(
        each.of_counter for each in calculations
    )
    margin = 0 if is_plain(readings) else _HANDOVER

    def earlier(time: int, least: int) -> int:
        """The place of the first reading that bears on this time. It is negative if none does."""
        place = bisect_left(times, time - margin)
        if is_counter:
            calm = _calm_before(readings, place)
            if calm < place or any(map(is_rough, readings[place:], readings[place + 1 :])):
                least += BEHIND
            place = calm
        place -= least
        return bisect_left(times, times[place] - margin) if margin and place >= 0 else place

    first = since
    if not by_clock:
        place = earlier(since, 1)
        # How a creation ends decides whether its time is billed.
        while place >= 0 and readings[place].labels.state == State.BUILDING:
            place -= 1
        place = -1 if _polled_before(readings, place) < 0 else place
        first = min(times[place], since) if place >= 0 else all_readings[0].time
        if len({(each.methods, each.unit) for each in label_sets}) > 1:
            first = min(first, _change_of_terms(readings, since, calendar))
    begin = calendar.start(Period.HOUR, first // SECOND)
    lead = HOUR if any(isinstance(each, Hourly) for each in calculations) else 0
    # Two readings back, since the one before may inherit from its own.
    low = earlier((begin - lead) * SECOND, 2 + BEHIND * is_counter)
    low = _polled_before(readings, low)
    start = bisect_left(all_readings, times[low], key=lambda each: each.time) if low > 0 else 0
    return FoldWindow(begin, all_readings[start:], low >= 0)


def _polled_before(readings: Sequence[Reading], place: int) -> int:
    """The place of the last poll, which tells that there are polls, and the resource's state."""
    lowest = place - LOOK_BACK
    while place >= max(lowest, 0) and _may_be_notified(readings[place].labels):
        place -= 1
    return place


def _may_be_notified(labels: ReadingLabels) -> bool:
    is_size = labels.meaning in (Meaning.SIZE, Meaning.PRESENCE)
    return labels.notified or (is_size and not labels.polled)


def _calm_before(readings: Sequence[Reading], place: int) -> int:
    """The last place up to this one that only plain rises lead to, or 0."""
    calm = place
    for each in range(min(place, len(readings) - 1), 0, -1):
        if calm - each >= _CALM or place - each >= _FURTHEST:
            return calm
        if is_rough(readings[each - 1], readings[each]):
            calm = each - 1
    return 0


def _change_of_terms(readings: Sequence[Reading], since: int, calendar: BillingCalendar) -> int:
    """The start of the month, if its units may have changed, and otherwise the time itself."""
    charged = [each for each in readings if each.labels.methods]
    place = bisect_left(charged, since, key=lambda each: each.time)
    terms = {(each.labels.methods, each.labels.unit) for each in charged[max(place - 1, 0) :]}
    if len(terms) > 1:
        return calendar.start(Period.MONTH, since // SECOND) * SECOND
    return since
