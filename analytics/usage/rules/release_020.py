"""The lifetimes of release 0.2.0. They stay as they are, to audit and adjust what it closed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.marks import Mark
from analytics.usage.rules.events import Event, EventKind, State, standing
from analytics.usage.rules.lifetimes import Pause, Restart
from analytics.usage.rules.readings import Reading
from analytics.usage.rules.steps import (
    Step,
    is_on_time,
    labels_of_step,
    longest_hold,
    one_missed_poll,
    pieces_between,
    unknown,
)
from ceilometer_tiered.core import Kind, SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, MINUTE

# Readings further apart than this are not taken to be of one life.
_REACH = 366 * DAY * SECOND
# Silence counts against coverage for this long. After it, the resource is taken to be gone.
_LONGEST_SILENCE = 31 * DAY * SECOND
_FOR_EVER = 1 << 62
# An instance gives these up while it is shelved, when it is not polled either.
_INSTANCE_SIZES = ("vcpus", "memory", "instance", "disk.root.size", "disk.ephemeral.size")
_OTHER_SIZES = re.compile(
    r"(?:volume|snapshot|backup|image|(?:manila\.)?share|volume\.(?:snapshot|backup))(?:\.size)?"
    r"|ip\.floating|loadbalancer|network\.services\.(?:firewall|vpn|lb\.loadbalancer)"
)
_DATED, _DELETED, _UNLISTED = EventKind.DATED, EventKind.DELETED, EventKind.UNLISTED
_CREATIONS = (EventKind.CREATING, EventKind.CREATED)
_BIRTHS = (*_CREATIONS, _DATED)


def _in_its_words(event: Event) -> Event:
    """An event that came late, after the upgrade, as that release would have stored it."""
    if event.kind in (
        EventKind.BEGUN,
        EventKind.STARTING,
        EventKind.STARTED,
        EventKind.TRANSFERRED,
    ):
        event = event._replace(kind=EventKind.CHANGED)
    is_known = event.state in (State.RUNNING, State.STOPPED, State.SHELVED)
    return event if is_known else event._replace(state="")


class SecondLifetime:
    """A series' resource by its events. Nothing is held past the horizon, in microseconds."""

    def __init__(self, series: SeriesKey, events: Collection[Event], horizon: int) -> None:
        events = [_in_its_words(each) for each in standing(events) if each.kind != _UNLISTED]
        # Of two events at one time, the one that bills less counts.
        self._events = sorted(events, key=lambda e: (e.time, e.kind == _DELETED, e.state))
        self._times = [event.time for event in self._events]
        self._births = [event for event in self._events if event.kind in _BIRTHS]
        self._is_tracked = any(event.kind in _CREATIONS for event in self._births)
        self._is_own = owner_of(series.resource_id) == series.resource_id
        self._can_be_shelved = series.meter in _INSTANCE_SIZES
        self._is_size = self._can_be_shelved or bool(_OTHER_SIZES.fullmatch(series.meter))
        self._horizon = horizon

    def alive(self, readings: Sequence[Reading]) -> Sequence[Reading]:
        """The readings, less a gauge's from while its resource was deleted or shelved."""
        if not self._events:
            return readings
        kept, taken, is_deleted, is_shelved = [], 0, False, False
        for reading in readings:
            reported = 0
            for event in self._events[taken : (taken := bisect_right(self._times, reading.time))]:
                if event.kind in (*_CREATIONS, _DELETED):
                    is_deleted = event.kind == _DELETED
                if event.state:
                    is_shelved, reported = event.state == State.SHELVED, event.time
            # A poll that finds it running makes up for a lost event.
            is_shelved = is_shelved and not (reading.labels.running and reported < reading.time)
            if not (is_deleted or is_shelved) or reading.labels.kind != Kind.GAUGE:
                kept.append(reading)
        return kept

    def pause(self, before: Reading, until: int) -> Pause | None:
        """The first time from this reading on at which its series was not due."""
        first, resumed = None, None
        for event in self._between(before.time, until) if self._events else ():
            if self._ends(event, before):
                first, resumed = first or event, None
            elif first and resumed is None and (event.state or event.kind in _BIRTHS):
                resumed = event.time
        return first and Pause(first, resumed)

    def start_before(self, first: Reading) -> int | None:
        """When the resource was created or last started, if that is shortly before this reading."""
        since = first.time - longest_hold(first)
        if pause := self.pause(first._replace(time=since), first.time):
            if pause.resumed is not None:
                return pause.resumed
            if pause.event.kind != _DELETED:
                return None
        return next((e.time for e in self._births if since <= e.time <= first.time), None)

    def counts_from(self, readings: Sequence[Reading]) -> int | None:
        return self.start_before(readings[0])

    def missed_lives(self, first: Reading, start: int) -> Iterator[Step]:
        return iter(())

    def restarts(self, readings: Sequence[Reading]) -> Mapping[int, list[Restart]]:
        return {}

    def settles(self, earlier: Reading | None, before: Reading, after: Reading) -> bool:
        return False

    def missed_start(self, first: Reading) -> Iterator[Step]:
        """A mark, if the resource was seen to be created long before its first reading."""
        if self._is_tracked and self._is_own and self._births[0].time < first.time:
            yield unknown(first.time, first.time + 1, first.labels, Mark.GAP)

    def holds(self, readings: Sequence[Reading], alive: Sequence[Reading]) -> Iterator[Step]:
        """A gauge's steps, from its creation to its deletion."""
        if not readings:
            return
        if self._events:
            yield from self._hold_from_start(readings[0], alive)
        for before, after in pairwise(alive):
            wait = after.time - before.time
            if self._events and (pause := self.pause(before, after.time)):
                yield from self._hold_until(before, pause.event)
                yield from self._hold_after_pause(pause, after)
            elif 0 < 2 * wait <= 3 * SECOND * before.labels.interval:
                area, labels = amount_of(before.value) * wait, labels_of_step(before, after)
                yield Step(before.time, after.time, labels, True, area, before.time, after.time)
            elif wait <= _REACH or (self._is_tracked and self._holds_size(before)):
                yield from self._hold(before, after)
        if alive:
            yield from self.after_last(alive[-1])

    def after_last(self, last: Reading) -> Iterator[Step]:
        """The steps from a series' last reading on."""
        for step in self._unbounded_after(last):
            yield step._replace(end=min(step.end, max(self._horizon, self._times[-1])))

    def _between(self, start: int, end: int) -> Sequence[Event]:
        return self._events[bisect_left(self._times, start) : bisect_right(self._times, end)]

    def _holds_size(self, reading: Reading) -> bool:
        """Whether its value is allotted, and so holds until something changes it."""
        labels = reading.labels
        is_size = self._is_size or (labels.notified and self._is_tracked)
        return is_size and labels.kind == Kind.GAUGE

    def _ends(self, event: Event, reading: Reading) -> bool:
        if event.state == State.STOPPED and event.kind != _DELETED:
            return reading.labels.while_running or not self._holds_size(reading)
        return event.kind == _DELETED or event.state == State.SHELVED

    def _is_announced(self, reading: Reading) -> bool:
        """Whether a notification made it, so that another would have told of any change."""
        near = self._between(reading.time - SECOND, reading.time + SECOND)
        return reading.labels.notified or any(e.kind != _DATED for e in near)

    def _hold_from_start(self, first: Reading, alive: Sequence[Reading]) -> Iterator[Step]:
        if (not alive or first.time < alive[0].time) and (start := self.start_before(first)):
            # It was gone by its first sample, which still tells its size.
            earlier = first._replace(time=start)
            if pause := self.pause(earlier, first.time):
                yield from self._hold_until(earlier, pause.event)
        if alive and (start := self.start_before(alive[0])) is not None:
            yield from self._hold(alive[0]._replace(time=start), alive[0])
        elif alive and alive[0] is first:
            yield from self.missed_start(first)

    def _hold_until(self, before: Reading, event: Event) -> Iterator[Step]:
        end = before._replace(time=event.time, skipped=())
        wait = event.time - before.time
        if event.kind != EventKind.EXISTS or is_on_time(before, wait, before):
            yield from self._hold(before, end)
        elif wait <= longest_hold(before):
            yield from (step._replace(marks=Mark.GAP) for step in self._hold(before, end))
        else:
            yield unknown(before.time, event.time, before.labels, Mark.GAP)

    def _hold_after_pause(self, pause: Pause, after: Reading) -> Iterator[Step]:
        if pause.resumed is None:
            if after.labels.running and after.time - pause.event.time > one_missed_poll(after):
                yield unknown(after.time - 1, after.time, after.labels, Mark.GAP)
        elif after.time - pause.resumed <= longest_hold(after):
            yield from self._hold(after._replace(time=pause.resumed), after)
        else:
            yield unknown(pause.resumed, after.time, after.labels, Mark.GAP)

    def _hold(self, before: Reading, after: Reading) -> Iterator[Step]:
        since, until, labels = before.time, after.time, labels_of_step(before, after)
        is_late = until - since > longest_hold(before)
        if is_late and labels.kind == Kind.DELTA and self._is_announced(before):
            # Nothing is due between two notifications.
            return
        for start, end, covered in pieces_between(before, after):
            level = amount_of(before.value)
            if covered:
                yield Step(start, end, labels, True, level * (until - since), since, until)
            elif (across := self._across_gap(before, after)) is None:
                yield unknown(start, end, labels, Mark.GAP)
            else:
                level, covered, marks = across
                area, held = level * (until - since), level if covered or is_late else None
                yield Step(start, end, labels, covered, area, since, until, marks, held)

    def _across_gap(self, before: Reading, after: Reading) -> tuple[int, bool, int] | None:
        """The level that holds where no poll tells it, whether that is covered, and its marks."""
        wait, level = after.time - before.time, amount_of(before.value)
        is_announced, is_short = self._is_announced(before), wait <= longest_hold(before)
        if before.labels.while_running and not is_announced and wait > one_missed_poll(before):
            # A stopped instance is not polled.
            return None
        if not self._holds_size(before):
            return (level, False, 0) if is_short else None
        is_followed = is_announced or self._is_tracked or self._between(before.time, after.time)
        if self._can_be_shelved and not (is_short or is_followed):
            return None
        changes = self._between(after.time - SECOND, after.time + SECOND)
        if after.value != before.value and all(e.kind != EventKind.CHANGED for e in changes):
            return min(level, amount_of(after.value)), False, Mark.GAP
        return level, is_announced, 0 if is_announced or is_short else Mark.GAP

    def _unbounded_after(self, last: Reading) -> Iterator[Step]:
        if not (self._events and last.labels.methods):
            return
        if pause := self.pause(last, _FOR_EVER):
            yield from self.until_stop(last, pause.event)
            return
        later = [e for e in self._between(last.time - SECOND, _FOR_EVER) if e.kind != _DATED]
        if later and later[-1].kind == EventKind.DELETING:
            yield from self._hold_until(last, later[-1]) if self._holds_size(last) else ()
            return
        heard, patience = last.time, longest_hold(last)
        # A creation that only began may have failed.
        if self._holds_size(last) and any(e.kind != EventKind.CREATING for e in later):
            heard = max(heard, later[-1].time)
            yield from self._hold(last, last._replace(time=heard, skipped=()))
            reports = [e.time for e in self._events[-2:] if e.kind == EventKind.EXISTS]
            if len(reports) < 2:
                level = amount_of(last.value)
                area = level * (_FOR_EVER - heard)
                yield Step(heard, _FOR_EVER, last.labels, True, area, heard, _FOR_EVER, 0, level)
                return
            # Reports come regularly, and the next will say whether it is still there.
            patience = max(patience, 5 * (reports[1] - reports[0]) // 2)
        is_due = last.labels.kind != Kind.DELTA and self._is_tracked and self._is_own
        if is_due and patience < _LONGEST_SILENCE:
            yield unknown(heard + patience, heard + _LONGEST_SILENCE, last.labels, Mark.SILENT)

    def until_stop(self, last: Reading, event: Event) -> Iterator[Step]:
        """The time from a reading to its resource's stop."""
        wait, labels = event.time - last.time, last.labels
        if labels.kind == Kind.GAUGE:
            yield from self._hold_until(last, event)
        elif wait > 0 and is_on_time(last, wait, last):
            # A poll that was due before the work of stopping it began is missing.
            began = self._between(event.time - MINUTE * SECOND, event.time)[0].time
            is_missed = labels.kind != Kind.DELTA and began - last.time >= labels.interval * SECOND
            marks = Mark.GAP if is_missed else 0
            yield Step(last.time, event.time, labels, True, None, last.time, event.time, marks)
        elif wait > 0 and labels.kind != Kind.DELTA:
            yield unknown(last.time, event.time, labels, Mark.GAP)
