"""The samples and events behind a series' rows, and why each was used or left out."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store.usage_tables import SET_ASIDE
from analytics.usage.amounts import ONE, SECOND, amount_of, as_decimal
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.blocks import load_timeline
from analytics.usage.ledger.database import LedgerState, rules_of
from analytics.usage.ledger.doubts import describe_set_aside
from analytics.usage.marks import Mark, names_of_marks
from analytics.usage.resource_types import Meaning
from analytics.usage.rules.events import FREE, Event, EventKind, State, standing
from analytics.usage.rules.periods import Edition, MonthUsage, Timeline
from analytics.usage.rules.readings import Reading, identity
from analytics.usage.rules.steps import Step
from ceilometer_tiered.core import SeriesKey

_IN_STATE = {
    State.BUILDING: "it was never built",
    State.ERROR: "it was in error",
    State.BINNED: "it was soft-deleted",
    State.DELETED: "it was deleted",
}
_TOLD = {
    EventKind.CREATING: "Its creation began",
    EventKind.CREATED: "It was created",
    EventKind.DATED: "Its metadata gives this time of creation",
    EventKind.BEGUN: "Work on it began",
    EventKind.CHANGED: "It was changed",
    EventKind.STARTING: "It was about to start",
    EventKind.STARTED: "It started anew, and its counters from zero",
    EventKind.TRANSFERRED: "It went to another project",
    EventKind.EXISTS: "It was reported to exist",
    EventKind.DELETING: "Its deletion began",
    EventKind.DELETED: "It was deleted",
    EventKind.UNLISTED: "The next poll worked and did not list it, so it ends here",
}


class Entry(NamedTuple):
    """A sample, an event, a sample that was set aside, or a span of time that is marked."""

    time: int
    kind: str
    used: bool
    why: str
    # A sample's value, or an event's type.
    value: str = ""
    marks: Sequence[str] = ()
    until: int | None = None
    project_id: str = ""
    host: str = ""
    # It came after its month had closed.
    late: bool = False


def evidence(
    connection: sa.Connection,
    state: LedgerState,
    calendar: BillingCalendar,
    series: SeriesKey,
    begin: int,
    end: int,
) -> list[Entry]:
    """All that bears on this time, in order, with the sample on either side of it."""
    timeline = load_timeline(connection, state, series, begin, end)
    entries = list(_set_aside(connection, series, begin, end))
    if not timeline.readings:
        return entries
    times = [reading.time for reading in timeline.readings]
    before = times[max(bisect_right(times, begin * SECOND) - 1, 0)]
    after = times[min(bisect_right(times, end * SECOND - 1), len(times) - 1)]
    cuts = [bound * SECOND for bound in calendar.bounds(Period.MONTH, begin, end)]
    cuts[0], cuts[-1] = begin * SECOND, end * SECOND
    for first, last in pairwise(cuts):
        month = calendar.start(Period.MONTH, first // SECOND)
        rules = rules_of(state, month)
        case = _Case(timeline, MonthUsage(timeline, calendar, month, rules=rules), month, rules)
        entries += case.marked(first, last)
        first = min(first, before) if first == cuts[0] else first
        last = max(last, after + 1) if last == cuts[-1] else last
        entries += [*case.samples(first, last), *case.events(first, last)]
    return sorted(entries, key=lambda each: (each.time, each.kind == "mark", each.kind))


class _Case:
    """How one month's rules judged a series."""

    def __init__(self, timeline: Timeline, usage: MonthUsage, month: int, rules: Edition) -> None:
        self._timeline, self._month = timeline, month
        of_rises = set(map(usage.is_of_rises, usage.methods()))
        self._is_counter = True in of_rises
        self._steps = usage.rises if self._is_counter else usage.holds
        self._judged = _by_time_and_host(usage.readings)
        self._on_one_host = _by_time_and_host(usage.on_one_host)
        self._counted = _by_time_and_host(usage.samples)
        with_states = usage.levels.with_states() if rules is Edition.CURRENT else ()
        self._states = {reading.time: state for reading, state in with_states}
        self._rises: dict[int, Step] = {s.until: s for s in self._steps if s.total is not None}
        self._bases = {step.since for step in self._steps}
        self._doubted = [step for step in self._steps if step.marks & Mark.OUTLIER]

    def samples(self, begin: int, end: int) -> Iterator[Entry]:
        readings = sorted(self._timeline.readings, key=identity)
        for place, reading in enumerate(readings):
            if begin <= reading.time < end:
                used, why, marks = self._verdict(reading, readings[place - 1] if place else None)
                labels = reading.labels
                value = "" if labels.is_transfer else _written(amount_of(reading.value))
                yield Entry(
                    *(reading.time, "sample", used, why, value, marks),
                    project_id=labels.project_id,
                    host=labels.host,
                    late=labels.closed_until * SECOND > reading.time,
                )

    def events(self, begin: int, end: int) -> Iterator[Entry]:
        kept = set(standing(self._timeline.events))
        for event in self._timeline.events:
            if begin <= event.time < end and event.kind in _TOLD:
                why = _event_in_words(event) + ("" if event in kept else ", but that was undone")
                is_late = event.closed_until * SECOND > event.time
                yield Entry(event.time, "event", event in kept, why, event.name or "", late=is_late)

    def marked(self, begin: int, end: int) -> list[Entry]:
        spans: list[Entry] = []
        steps = (s for s in self._steps if s.marks and s.labels.methods)
        for step in sorted(steps, key=lambda each: each.start):
            if step.start < end and begin < step.end and step.start < step.end:
                entry = Entry(
                    *(step.start, "mark", step.total is not None, self._mark_in_words(step)),
                    marks=names_of_marks(step.marks),
                    until=step.end,
                    project_id=step.labels.project_id,
                )
                if spans and spans[-1].until == step.start and spans[-1][1:6] == entry[1:6]:
                    entry = spans.pop()._replace(until=step.end)
                spans.append(entry)
        return spans

    def _verdict(self, stored: Reading, before: Reading | None) -> tuple[bool, str, list[str]]:
        key = stored.time, stored.labels.host, stored.labels.is_transfer
        if stored.labels.voided is not None:
            return False, "It was voided", []
        if (reading := self._judged.get(key) or self._judged.get((stored.time,))) is None:
            return False, "It is an estimate, and there is a sample near it", []
        if not reading.labels.methods:
            return False, "No profile charges it", []
        if self._is_counter:
            return self._of_counter(reading, before)
        if reading.labels.is_transfer:
            return True, "From here on its size is billed to this project", []
        key = reading.time, reading.labels.host, False
        if key not in self._on_one_host:
            return False, "Another host reported it at the same time", []
        if key in self._counted:
            is_code = reading.labels.meaning == Meaning.PRESENCE
            return True, "It shows that the resource exists" if is_code else "It counts", []
        state = self._states.get(reading.time, State.DELETED)
        if state in FREE:
            return False, f"It is free, as {_IN_STATE.get(State(state), f'it was {state}')}", []
        return False, f"No profile charges it while it is {state or 'in an unknown state'}", []

    def _of_counter(self, reading: Reading, before: Reading | None) -> tuple[bool, str, list[str]]:
        time, rise = reading.time, self._rises.get(reading.time)
        has_fallen = before is not None and reading.value < before.value
        for step in self._doubted:
            if step.since < time < step.until:
                return False, "The readings around it do not bear it out", ["outlier"]
            if time == step.until and has_fallen and not step.total:
                return False, "It fell, and nothing shows that the counter was reset", ["outlier"]
        if rise is None or rise.total is None:
            if time in self._bases or before is None or before.value == reading.value:
                return True, "Rises count from here", []
            return False, "Another host's counter rose faster", []
        if (
            rise.total
            and rise.total == amount_of(reading.value)
            and not (before and not before.value)
        ):
            return True, f"It rose by {_written(rise.total)} from zero, after a start or reset", []
        if has_fallen and reading.labels.meaning == Meaning.LOG:
            return True, "The log was trimmed, so rises count from here", []
        return True, f"It rose by {_written(rise.total)}", []

    def _mark_in_words(self, step: Step) -> str:
        if step.marks & Mark.SILENT:
            return "Nothing was heard of it, and no event says that it ended. It is not billed"
        if step.marks & Mark.OUTLIER:
            return "Readings in this time were left out, and the rise past them is billed"
        if step.marks & Mark.HANDOVER:
            return "It may have been reset unseen, or rose on two hosts. The lower rise is billed"
        if step.total is None:
            return "Samples are missing, and this time is not billed"
        if step.marks & Mark.GAP_IN_DAY:
            return "Samples are missing. The rise is known and billed, spread evenly over this time"
        if self._is_counter:
            return "Samples are missing. The rise is billed, but a reset may have hidden more"
        return "Samples are missing. This time is billed, at the lower of the levels around it"


def _by_time_and_host(readings: Iterable[Reading]) -> dict[tuple[object, ...], Reading]:
    found: dict[tuple[object, ...], Reading] = {}
    for each in readings:
        found[each.time, each.labels.host, each.labels.is_transfer] = each
        if each.labels.bare and not each.labels.estimated:
            # It has inherited another's host.
            found[(each.time,)] = each
    return found


def _event_in_words(event: Event) -> str:
    told = _TOLD[EventKind(event.kind)]
    if event.kind != EventKind.DELETED:
        return f"{told}. Its state: {event.state}" if event.state else told
    if event.state.startswith("#"):
        return f"Correction {event.state[1:]} says that it was deleted"
    return "Its metadata gives this time of deletion" if event.state else told


def _written(amount: int) -> str:
    return as_decimal(Fraction(amount, ONE))


def _set_aside(
    connection: sa.Connection, series: SeriesKey, begin: int, end: int
) -> Iterator[Entry]:
    its = SET_ASIDE.c.content.contains(json.dumps(series.resource_id), autoescape=True)
    for row in connection.execute(
        sa.select(SET_ASIDE).where(SET_ASIDE.c.time.between(begin, end - 1), its)
    ):
        told = describe_set_aside(row)
        if (told["resource_id"], told["meter"]) == series:
            why = f"It was set aside, as {row.reason}"
            yield Entry(row.time * SECOND, "set_aside", False, why, project_id=told["project_id"])
