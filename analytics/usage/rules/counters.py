"""A counter's rises: telling resets from outliers, and one host's counter from another's."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, pairwise
from typing import NamedTuple

from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.marks import Mark
from analytics.usage.resource_types import Meaning
from analytics.usage.rules.handover import NEARBY, fastest
from analytics.usage.rules.lifetimes import DWARFS, REACH, CounterLife, Restart
from analytics.usage.rules.readings import Reading, label_sets_of
from analytics.usage.rules.steps import (
    Step,
    is_on_time,
    labels_of_step,
    longest_hold,
    pieces_between,
    unknown,
)

# A reading is judged by no more than this many after it, and this many before.
AHEAD, BEHIND = 36, 4


class _Rise(NamedTuple):
    """What a counter gained between two readings, which are given by their places."""

    before: int
    after: int
    amount: int
    marks: int = 0
    is_reset: bool = False


def rises(readings: Sequence[Reading], lifetime: CounterLife) -> Iterator[Step]:
    """A counter's steps, from its resource's creation to its deletion."""
    if not readings:
        return
    first = readings[0]
    if (start := lifetime.counts_from(readings)) is None:
        yield from lifetime.missed_start(first)
    else:
        zero = first._replace(time=min(start, first.time - 1), value=0)
        yield from lifetime.missed_lives(first, zero.time)
        is_settled = lifetime.settles(None, zero, first)
        yield from _spread(zero, first, max(amount_of(first.value), 0), 0, is_settled)
    counters = _counters(readings)
    steps = chain.from_iterable(_across_restarts(each, counters, lifetime) for each in counters)
    yield from steps if len(counters) < 2 else fastest(steps)
    yield from lifetime.after_last(readings[-1])


def _across_restarts(
    counter: list[Reading], counters: list[list[Reading]], lifetime: CounterLife
) -> Iterator[Step]:
    """One counter's steps. It is at zero after each restart, and is judged apart from there."""
    run, begin = list[Reading](), 0
    for place, restarts in sorted(lifetime.restarts(counter).items()):
        before, after = counter[place - 1 : place + 1]
        others = (each for each in counters if each is not counter)
        # While two hosts count, no event tells whose counter it was.
        if any(each[0].time <= after.time and before.time <= each[-1].time for each in others):
            continue
        if place - begin > 1 and _carries_on(counter[place - 2], before, after, lifetime):
            yield unknown(after.time - 1, after.time, after.labels, Mark.HANDOVER)
            continue
        yield from _run_steps(run + counter[begin:place], lifetime)
        began, started = restarts[-1]
        start = started.time if started.time < after.time else min(began, after.time - 1)
        yield from _until_restart(before, restarts, after, lifetime)
        run, begin = [Reading(max(start, before.time), 0, labels_of_step(after, before))], place
    yield from _run_steps(run + counter[begin:], lifetime)


def _carries_on(earlier: Reading, before: Reading, after: Reading, lifetime: CounterLife) -> bool:
    """Whether a counter went on along its line, as by chance one that was reset never would."""
    due = (before.value - earlier.value) * (after.time - before.time) / (before.time - earlier.time)
    rise = after.value - before.value
    is_in_line = 0 < due / 2 <= rise <= 2 * due and after.value > DWARFS * due
    return is_in_line and not lifetime.pause(before, after.time)


def _until_restart(
    before: Reading, restarts: Sequence[Restart], after: Reading, lifetime: CounterLife
) -> Iterator[Step]:
    """The time from a counter's last reading to its new start, in which no use is seen."""
    first, last = restarts[0].event, restarts[-1].event
    pause = lifetime.pause(before, first.time)
    for step in lifetime.until_stop(before, pause.event if pause else first):
        # No poll is missing if it came during the work.
        is_polled = step.covered and step.end >= after.time
        yield step._replace(end=after.time - 1, marks=0) if is_polled else step
    if last.time - first.time >= before.labels.interval * SECOND:
        yield unknown(first.time, min(last.time, after.time - 1), before.labels, Mark.GAP)


def _run_steps(run: Sequence[Reading], lifetime: CounterLife) -> Iterator[Step]:
    for rise in _Counter(run).rises():
        before, after = run[rise.before], run[rise.after]
        since, until, labels = before.time, after.time, before.labels
        is_usual = (
            labels == after.labels and 0 < 2 * (until - since) <= 3 * SECOND * labels.interval
        )
        if is_usual and not (rise.is_reset or lifetime.pause(before, until)):
            yield Step(since, until, labels, True, rise.amount, since, until, rise.marks)
        else:
            yield from _steps(run, rise, lifetime)


def is_rough(before: Reading, after: Reading) -> bool:
    """Whether the rise between two readings depends on any others."""
    return after.value < before.value or after.labels.host != before.labels.host


def _counters(readings: Sequence[Reading]) -> list[list[Reading]]:
    """The readings of each counter. There are two only while two hosts count side by side."""
    if len({labels.host for labels in label_sets_of(readings)}) < 2:
        return [list({each.time: each for each in readings}.values())]
    runs: list[list[Reading]] = []
    latest: dict[str, list[Reading]] = {}
    for place, reading in enumerate(readings):
        run = latest.get(reading.labels.host)
        if run is None or not (
            run[-1] is readings[place - 1]
            or is_on_time(run[-1], reading.time - run[-1].time, reading)
        ):
            runs.append(run := [])
            latest[reading.labels.host] = run
        run.append(reading)
    counters = runs[:1]
    for run in runs[1:]:
        if (counter := _continued_by(run[0], counters)) is None:
            counters.append(run)
        else:
            place = bisect_left(counter, run[0].time, key=lambda reading: reading.time)
            counter[place:] = sorted(counter[place:] + run, key=lambda reading: reading[:2])
    return [list({each.time: each for each in counter}.values()) for counter in counters]


def _continued_by(first: Reading, counters: list[list[Reading]]) -> list[Reading] | None:
    running = [counter for counter in counters if counter[-1].time >= first.time]
    for counter in running:
        place = bisect_left(counter, first.time, key=lambda reading: reading.time)
        low, high = counter[max(place - 1, 0)].value, counter[place].value
        if low <= first.value <= high + (high - low) / DWARFS:
            return counter
    ended = [counter for counter in counters if counter[-1].time < first.time]
    ended.sort(key=lambda counter: counter[-1].time, reverse=True)
    if running or _met(ended):
        now = first.time if running else ended[0][-1].time
        for counter in ended:
            if now - counter[-1].time <= NEARBY and counter[-1].labels.host == first.labels.host:
                return counter
    return None if running else ended[0]


def _met(ended: list[list[Reading]]) -> bool:
    """Whether the last two counters were still side by side when they ended."""
    if len(ended) < 2:
        return False
    last, other = ended[0][-1], ended[1][-1]
    return is_on_time(other, last.time - other.time, last)


class _Counter:
    """One counter's readings. Where they can be read in two ways, the lower counts."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._readings = readings
        self._values = [amount_of(reading.value) for reading in readings]
        self._is_log = readings[-1].labels.meaning == Meaning.LOG

    def rises(self) -> list[_Rise]:
        values, found = self._values, list[_Rise]()
        last, place, marks = 0, 1, 0
        while place < len(values):
            if values[place] >= values[last]:
                rise = self._gain(last, place)
            elif self._is_rounding(last, place):
                rise = _Rise(last, place, 0)
            elif spike := self._spike(found, place):
                length, place = spike
                last, marks = found[-length].before, found[-length].marks | Mark.OUTLIER
                del found[-length:]
                continue
            elif (dip := self._dip(last, place)) == 1 and (used := self._mixed(found, place)):
                found.append(_Rise(last, place, used, marks | Mark.OUTLIER))
                last, place, marks = place, place + 1, Mark.OUTLIER
                rise = self._reset(last, place)
            elif dip:
                place, marks = place + dip, Mark.OUTLIER
                continue
            elif self._is_log:
                # It was trimmed, by an amount that hides this interval's use.
                rise = _Rise(last, place, 0)
            elif self._is_step_back(last, place):
                rise = _Rise(last, place, 0, Mark.OUTLIER)
            else:
                rise = self._reset(last, place)
            found.append(rise._replace(marks=rise.marks | marks) if marks else rise)
            last, place, marks = place, place + 1, 0
        if marks:
            found.append(_Rise(last, len(values) - 1, 0, marks))
        return found

    def _has_moved(self, before: int, after: int) -> bool:
        return self._readings[before].labels.host != self._readings[after].labels.host

    def _is_rounding(self, last: int, place: int) -> bool:
        """Gnocchi keeps floats, and their rounding is no fall."""
        before, after = self._readings[last], self._readings[place]
        return labels_of_step(before, after).estimated and math.isclose(before.value, after.value)

    def _gain(self, last: int, place: int) -> _Rise:
        rise = _Rise(last, place, self._values[place] - self._values[last])
        if not self._has_moved(last, place):
            return rise
        if self._values[last] and self._could_use(self._values[place], last, place):
            rise = rise._replace(marks=Mark.HANDOVER)
        return self._or_as_on_its_host(rise)

    def _reset(self, last: int, place: int) -> _Rise:
        rise = _Rise(last, place, max(self._values[place], 0), is_reset=True)
        return self._or_as_on_its_host(rise) if self._has_moved(last, place) else rise

    def _or_as_on_its_host(self, rise: _Rise) -> _Rise:
        """A host that an instance returns to may have kept its counter."""
        for own in range(rise.before, max(rise.after - AHEAD, -1), -1):
            if not self._has_moved(own, rise.after):
                amount = self._values[rise.after] - self._values[own]
                if 0 <= amount < rise.amount:
                    return rise._replace(amount=amount, marks=Mark.HANDOVER)
                break
        return rise

    def _could_use(self, amount: int, last: int, place: int, back: int | None = None) -> bool:
        """Whether this much between two readings is like the rises around them."""
        values, readings = self._values, self._readings
        near = range(max(place - BEHIND, 0) + 1, min(place + BEHIND, back or len(values)))
        rates = [
            Fraction(values[each] - values[each - 1], readings[each].time - readings[each - 1].time)
            for each in near
            if not last < each <= place
        ]
        wait = readings[place].time - readings[last].time
        return amount <= DWARFS * wait * max(rates, default=0)

    def _spike(self, found: Sequence[_Rise], place: int) -> tuple[int, int] | None:
        """How many readings before a fall stood above the rest, and where the rest go on."""
        values = self._values
        for length, rise in enumerate(reversed(found[1 - BEHIND :]), 1):
            base, top = values[rise.before], values[found[-1].after]
            if rise.is_reset or rise.after <= place - BEHIND or self._has_moved(rise.after, place):
                return None
            if self._is_log and rise.amount <= base:
                return None
            if DWARFS * (top - values[rise.after]) > rise.amount:
                continue
            if base <= values[place]:
                # Several could as well be a burst and then a reset, unless far from zero.
                return (length, place) if length == 1 or values[place] < 2 * base else None
            # A dip may follow at once.
            for after in range(place + 1, min(place + BEHIND - 1, len(values))):
                resumes = base <= values[after] < top and DWARFS * (values[after] - base) <= base
                if resumes and not self._could_use(rise.amount, rise.before, rise.after, after):
                    return length, after
                if values[after] != values[place]:
                    break
        return None

    def _return(self, last: int, place: int) -> int | None:
        """Where the counter is back at its level before a fall, and stays there."""
        values, level = self._values, self._values[last]
        ahead = range(place + 1, min(place + AHEAD - 1, len(values)))
        return next((each for each in ahead if min(values[each : each + 2]) >= level), None)

    def _dip(self, last: int, place: int) -> int:
        """How many readings from a fall on are to be left out. None are if it may be a reset."""
        values, level, back = self._values, self._values[last], self._return(last, place)
        is_new_host = self._has_moved(last, place) and (
            2 * values[place] <= level or self._counts_from_zero(place)
        )
        if back is not None:
            counted, jump = values[back - 1] - values[place], values[back] - values[back - 1]
            resumes = jump > DWARFS * counted and DWARFS * (values[back] - level) <= level
            if is_new_host and counted > 0 and self._has_moved(back - 1, back):
                # It counted on another host, and came back to its old counter.
                is_dip = False
            elif is_new_host:
                is_dip = resumes and not self._could_use(jump, last, place, back)
            else:
                is_back = not self._is_log and self._is_step_back(last, place)
                is_dip = counted <= 0 or resumes or is_back
            if is_dip:
                return back - place
        if place + 1 == len(values):
            return int(not is_new_host)
        return int(values[place + 1] < values[place] and not self._has_moved(place, place + 1))

    def _counts_from_zero(self, place: int) -> bool:
        """Whether a reading is about what its host then gains in an interval."""
        if place + 1 == len(self._values) or self._has_moved(place, place + 1):
            return False
        return self._values[place] <= 2 * (self._values[place + 1] - self._values[place])

    def _mixed(self, found: Sequence[_Rise], place: int) -> int:
        """The least use before a reset in this reading's bucket, if it is a mean of both counters.

        The mean tells how much of the bucket the old counter had, at the rate around it.
        """
        near = self._readings[place - 2 : place + 3]
        if len(near) < 5 or not found or found[-1][:2] != (place - 2, place - 1):
            return 0
        labels, values = near[2].labels, self._values[place - 2 : place + 3]
        is_mean = not self._is_log and (labels.estimated or (labels.bare and near[2].value % 1))
        is_regular = all(is_on_time(a, b.time - a.time, b) for a, b in pairwise(near))
        if not (is_mean and is_regular and 0 <= values[3] < values[2] < values[1]):
            return 0
        rise = min(found[-1].amount, values[4] - values[3])
        share = Fraction(values[2] - values[3], values[1] - values[3])
        # From the middle of the bucket before to the old counter's last poll.
        return max(int(rise * (share + (1 - min(share, 1 - share)) / 2)), 0)

    def _is_step_back(self, last: int, place: int) -> bool:
        """Whether a fall keeps too much of the level to be use since a reset."""
        value = self._values[place]
        if 2 * value <= self._values[last]:
            # Nothing bears a first reading out, so it may be a spike.
            is_first = last == 0 and not self._has_moved(last, place)
            return is_first and not self._could_use(value // DWARFS, last, place)
        return not self._could_use(value, last, place, self._return(last, place))


def _steps(run: Sequence[Reading], rise: _Rise, lifetime: CounterLife) -> Iterator[Step]:
    before, after = run[rise.before], run[rise.after]
    if after.time - before.time > REACH:
        return
    if before.labels.methods != after.labels.methods:
        before, after = _charged_as_both(before, after), _charged_as_both(after, before)
    marks, start = rise.marks, None
    if pause := lifetime.pause(before, after.time):
        for step in lifetime.until_stop(before, pause.event):
            # No poll is missing if it came at that very moment.
            yield step._replace(marks=0) if step.covered and step.end == after.time else step
        start = after.time - 1 if pause.resumed is None else min(pause.resumed, after.time - 1)
        if pause.resumed is not None and not rise.is_reset and before.value:
            marks |= Mark.HANDOVER
    elif rise.is_reset and not any(covered for *_, covered in pieces_between(before, after)):
        # It was most likely switched off, and has only just started again.
        start, marks = after.time - 1, marks | Mark.GAP
        yield unknown(before.time, start, before.labels, Mark.GAP)
    elif rise.is_reset:
        start = before.time
    is_settled = False
    if start is not None:
        before = Reading(start, 0, labels_of_step(after, before))
    elif after.time - before.time > longest_hold(before) and after.value >= before.value:
        is_settled = lifetime.settles(run[rise.before - 1] if rise.before else None, before, after)
    yield from _spread(before, after, rise.amount, marks, is_settled)


def _charged_as_both(reading: Reading, other: Reading) -> Reading:
    """A rise may have come at any time between two readings, so both must be charged."""
    calculations = {method.calculation for method in other.labels.methods}
    methods = tuple(each for each in reading.labels.methods if each.calculation in calculations)
    return reading._replace(labels=reading.labels._replace(methods=methods))


def _spread(
    before: Reading, after: Reading, amount: int, marks: int, is_settled: bool
) -> Iterator[Step]:
    """A rise's steps. Across a gap, a settled rise leaves only each period's share in doubt."""
    since, until, labels = before.time, after.time, labels_of_step(before, after)
    for start, end, covered in pieces_between(before, after):
        is_gap = not covered and until - since > longest_hold(before)
        total = amount if amount or covered or marks or (is_gap and is_settled) else None
        gap = (Mark.GAP_IN_DAY * bool(amount) if is_settled else Mark.GAP) if is_gap else 0
        yield Step(start, end, labels, covered, total, since, until, marks | gap)
