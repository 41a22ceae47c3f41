"""What a resource's events say of one of its series: when it began, paused, restarted and ended."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from analytics.usage.amounts import SECOND
from analytics.usage.marks import Mark
from analytics.usage.resource_types import Meaning
from analytics.usage.rules.events import UNPOLLED, Event, EventKind, State, standing
from analytics.usage.rules.readings import Reading
from analytics.usage.rules.steps import Step, is_on_time, longest_hold, unknown
from ceilometer_tiered.core import Kind, SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, MINUTE, WEEK

# Readings further apart than this are not taken to be of one life.
REACH = 366 * DAY * SECOND
# Silence counts against coverage for this long. After it, the resource is taken to be gone.
LONGEST_SILENCE = 31 * DAY * SECOND
FOR_EVER = 1 << 62
# A first reading is billed from a creation up to this long before. Beyond that, it is likelier
# that the series was not charged yet than that its agent was down.
LONGEST_OUTAGE = WEEK * SECOND
# The work of starting a guest takes no longer.
LONGEST_START = 10 * MINUTE * SECOND
# A poll may show what was true this long before its time.
SKEW = MINUTE * SECOND
# One amount dwarfs another if it is this many times as large.
DWARFS = 10

_CREATIONS = (EventKind.CREATING, EventKind.CREATED)
_BIRTHS = (*_CREATIONS, EventKind.DATED)
# These report a state, and do not say when it began.
REPORTS = (EventKind.EXISTS, EventKind.BEGUN, EventKind.STARTING, EventKind.DELETING)
_RANKS: dict[str, int] = {EventKind.DATED: 0, EventKind.CREATING: 1} | dict.fromkeys(REPORTS, 2)


class Pause(NamedTuple):
    """Time between two readings in which a resource had no process to poll."""

    event: Event
    # When it last started again, if an event says so.
    resumed: int | None


class Restart(NamedTuple):
    """When the work of starting a guest began, and the event that ended it."""

    began: int
    event: Event


class CounterLife(Protocol):
    """What the rules for counters ask of a lifetime, today's or a past release's."""

    def counts_from(self, readings: Sequence[Reading]) -> int | None: ...
    def missed_start(self, first: Reading) -> Iterator[Step]: ...
    def missed_lives(self, first: Reading, start: int) -> Iterator[Step]: ...
    def restarts(self, readings: Sequence[Reading]) -> Mapping[int, list[Restart]]: ...
    def settles(self, earlier: Reading | None, before: Reading, after: Reading) -> bool: ...
    def pause(self, before: Reading, until: int) -> Pause | None: ...
    def until_stop(self, last: Reading, event: Event) -> Iterator[Step]: ...
    def after_last(self, last: Reading) -> Iterator[Step]: ...


class Lifetime:
    """A series' resource by its events. Nothing is held past the horizon, in microseconds."""

    def __init__(self, series: SeriesKey, events: Collection[Event], horizon: int) -> None:
        events = _with_soft_deletes(standing(events)) if events else ()
        self._unlisted = {e.time for e in events if e.kind == EventKind.UNLISTED}
        self.events = sorted(
            (each for each in events if each.kind != EventKind.UNLISTED),
            key=_in_order,
        )
        self._times = [event.time for event in self.events]
        self._births = [event for event in self.events if event.kind in _BIRTHS]
        self.is_tracked = any(event.kind in _CREATIONS for event in self._births)
        told = (e.time for e in self.events if e.kind not in (EventKind.DATED, EventKind.EXISTS))
        self._followed_from = next(told, FOR_EVER)
        self._is_own = owner_of(series.resource_id) == series.resource_id
        self.limit = max([horizon, *self._times[-1:]])

    def between(self, start: int, end: int) -> Sequence[Event]:
        return self.events[bisect_left(self._times, start) : bisect_right(self._times, end)]

    def told_between(self, start: int, end: int) -> list[Event]:
        """The notifications in this time, or within a second of it."""
        near = self.between(start - SECOND, end + SECOND)
        return [event for event in near if event.kind != EventKind.DATED]

    def is_announced(self, reading: Reading) -> bool:
        """Whether a notification made it, so that another would have told of any change."""
        labels, time = reading.labels, reading.time
        return labels.notified or (not labels.polled and bool(self.told_between(time, time)))

    def is_followed(self, before: Reading, after: Reading) -> bool:
        """Whether its events were reaching the ledger, so that none means that nothing happened."""
        return self._followed_from <= after.time + SECOND or bool(
            self.told_between(before.time, after.time)
        )

    def is_unlisted(self, heard: int) -> bool:
        """Whether the poll after this time worked, and did not list it."""
        return heard + 1 in self._unlisted

    def pause(self, before: Reading, until: int) -> Pause | None:
        """The first time from this reading on at which its series was not due."""
        first, resumed = None, None
        for event in self.between(before.time, until) if self.events else ():
            if event.kind == EventKind.STARTING:
                continue
            if event.kind == EventKind.DELETED or event.state in UNPOLLED:
                first, resumed = first or event, None
            elif first and resumed is None and _is_sign_of_life(event):
                resumed = event.time
        return first and Pause(first, resumed)

    def start_before(self, first: Reading) -> int | None:
        """When the resource was created or last started, if that is shortly before this reading."""
        since = first.time - longest_hold(first)
        if pause := self.pause(first._replace(time=since), first.time):
            return pause.resumed
        return self.birth_before(first, is_near=True)

    def birth_before(self, first: Reading, is_near: bool = False) -> int | None:
        """When it was created: shortly before this reading, or in an outage that ended with it."""
        since = first.time - longest_hold(first)
        if not is_near and any(
            each.kind == EventKind.CREATED and 0 <= first.time - each.time <= LONGEST_OUTAGE
            for each in self._births
        ):
            since = first.time - LONGEST_OUTAGE
        return next((e.time for e in self._births if since <= e.time <= first.time), None)

    def earliest(self, first: Reading) -> int:
        """No step of a series starts before this."""
        near = first.time - longest_hold(first)
        lately = self.between(first.time - LONGEST_OUTAGE, near)
        return lately[0].time if lately else near

    def missed_start(self, first: Reading) -> Iterator[Step]:
        """A mark, if the resource was seen to be created long before its first reading."""
        if self.is_tracked and self._is_own and self._births[0].time < first.time:
            yield unknown(first.time, first.time + 1, first.labels, Mark.GAP)

    def counts_from(self, readings: Sequence[Reading]) -> int | None:
        """When a counter was last at zero before its first reading, if that is known."""
        if not self.events:
            return None
        first = readings[0]
        lately = self.between(first.time - LONGEST_OUTAGE, first.time)
        starts = [e.time for e in lately if e.kind == EventKind.STARTED and _restarts(first)]
        if (start := starts[-1] if starts else self.start_before(first)) is None:
            start = self.birth_before(first)
        if start is None or first.time - start <= longest_hold(first) or self._is_own:
            return start
        if len(readings) > 1 and first.value <= DWARFS * (readings[1].value - first.value):
            # A device that has counted so little was plugged in since the poll before.
            return first.time - first.labels.interval * SECOND
        return start

    def missed_lives(self, first: Reading, start: int) -> Iterator[Step]:
        """A mark, if it ran for a while before the start from which its first reading counts."""
        born = self.birth_before(first)
        if born is not None and start - born > first.labels.interval * SECOND and self._is_own:
            yield unknown(start - 1, start, first.labels, Mark.GAP)

    def restarts(self, readings: Sequence[Reading]) -> Mapping[int, list[Restart]]:
        """The restarts between a counter's readings, by the place of the first reading after."""
        found: dict[int, list[Restart]] = defaultdict(list)
        if not (self.events and _restarts(readings[-1])):
            return found
        times, began = [reading.time for reading in readings], None
        for event in self.between(times[0] - LONGEST_START, times[-1] + LONGEST_START):
            if event.kind == EventKind.STARTING:
                began = began if began and event.time - began <= LONGEST_START else event.time
            elif event.kind == EventKind.STARTED and event.state not in UNPOLLED:
                began = began if began and event.time - began <= LONGEST_START else event.time
                if place := self._first_after(readings, times, began, event.time):
                    found[place].append(Restart(began, event))
                began = None
        return found

    def _first_after(
        self, readings: Sequence[Reading], times: Sequence[int], began: int, ended: int
    ) -> int | None:
        """A poll during the work may be of the old counter or the new. A fall tells which."""
        first, last = bisect_left(times, began), bisect_left(times, ended)
        doubtful = range(first, min(bisect_right(times, ended + SECOND) + 1, len(times)))
        for place in doubtful:
            before = readings[place - 1]
            if place and (readings[place].value < before.value or self.pause(before, times[place])):
                return place
        if first < last and (first == 0 or last == len(times)):
            # It may have been the new counter already, so nothing is counted twice.
            return None
        return last if last < len(times) else None

    def settles(self, earlier: Reading | None, before: Reading, after: Reading) -> bool:
        """Whether a counter that rose across a gap cannot have been reset in it."""
        if self.is_followed(before, after) or after.labels.meaning == Meaning.LOG:
            return True
        if earlier is None or not (gain := before.value - earlier.value) >= 0:
            return False
        could_use = gain * (after.time - before.time) / (before.time - earlier.time)
        return after.value > DWARFS * max(could_use, after.value - before.value)

    def until_stop(self, last: Reading, event: Event) -> Iterator[Step]:
        """A counter's time from a reading to its resource's stop, in which no use is seen."""
        wait, labels = event.time - last.time, last.labels
        if wait <= 0 or self.is_unlisted(last.time):
            return
        if is_on_time(last, wait, last):
            # A poll that was due before the work of stopping it began is missing.
            began = self.between(event.time - MINUTE * SECOND, event.time)[0].time
            is_missed = labels.kind != Kind.DELTA and began - last.time >= labels.interval * SECOND
            marks = Mark.GAP if is_missed else 0
            yield Step(last.time, event.time, labels, True, None, last.time, event.time, marks)
        elif labels.kind != Kind.DELTA:
            yield unknown(last.time, event.time, labels, Mark.GAP)

    def after_last(self, last: Reading) -> Iterator[Step]:
        """A counter's steps from its last reading on."""
        return self.bounded(self.unbounded_after(last))

    def unbounded_after(self, last: Reading) -> Iterator[Step]:
        if not (self.events and last.labels.methods):
            return
        if pause := self.pause(last, FOR_EVER):
            yield from self.until_stop(last, pause.event)
        elif last.labels.kind != Kind.DELTA and self.is_tracked:
            later = self.told_between(last.time, FOR_EVER)
            if not later or later[-1].kind != EventKind.DELETING:
                yield from self.silence(last, longest_hold(last))

    def silence(self, last: Reading, patience: int) -> Iterator[Step]:
        """The mark of a resource that was last heard of at this reading, and should have been."""
        if self._is_own and patience < LONGEST_SILENCE and not self.is_unlisted(last.time):
            start, end = last.time + patience, last.time + LONGEST_SILENCE
            yield unknown(start, end, last.labels, Mark.SILENT)

    def bounded(self, steps: Iterator[Step]) -> Iterator[Step]:
        return (step._replace(end=min(step.end, self.limit)) for step in steps)


def _in_order(event: Event) -> tuple[object, ...]:
    """At one time, work starts before it ends. Otherwise the event that bills less counts."""
    rank = _RANKS.get(event.kind, len(_RANKS))
    return event.time, event.kind == EventKind.DELETED, rank, event.state in UNPOLLED, *event[1:3]


def _restarts(reading: Reading) -> bool:
    """Whether its counter starts anew with its guest. Of a site's own meter that is not known."""
    return reading.labels.on_hypervisor and reading.labels.meaning == Meaning.MEASURED


def _is_sign_of_life(event: Event) -> bool:
    return bool(event.state) or event.kind in (*_BIRTHS, EventKind.STARTED)


def _with_soft_deletes(events: list[Event]) -> list[Event]:
    """A date of deletion is only that of a soft delete, if the resource then went to the bin."""
    binned = [e.time for e in events if e.state == State.BINNED and e.kind != EventKind.DELETED]
    return [
        event._replace(kind=EventKind.CHANGED)
        if event[1:3] == (EventKind.DELETED, State.BINNED)
        and any(0 <= time - event.time <= LONGEST_START for time in binned)
        else event
        for event in events
    ]
