"""A size's steps: it holds for as long as its resource is in a state that is billed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.marks import Mark
from analytics.usage.resource_types import Meaning
from analytics.usage.rules.events import FREE, UNPOLLED, EventKind, State
from analytics.usage.rules.lifetimes import FOR_EVER, REACH, Lifetime
from analytics.usage.rules.readings import Reading, ReadingLabels, label_sets_of
from analytics.usage.rules.states import Phase, States, in_state
from analytics.usage.rules.steps import (
    Step,
    is_on_time,
    labels_of_step,
    longest_hold,
    one_missed_poll,
    unknown,
)
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import DAY, HOUR

# A series with this many notifications since its last poll is taken not to be polled.
LOOK_BACK = 12
_MEANINGS = (Meaning.SIZE, Meaning.PRESENCE, Meaning.STORED)
# Reports that come less often, as Nova's do by default, are too rare to wait for.
_RAREST_REPORTS = (DAY + HOUR) * SECOND


class _Hold(NamedTuple):
    """The level between two readings, if it is known, and how well."""

    level: int | None
    covered: bool = False
    marks: int = 0
    # It counts as a sample would, for `max`.
    is_held: bool = True


_UNKNOWN = _Hold(None, marks=Mark.GAP)


def is_size(labels: ReadingLabels, lifetime: Lifetime) -> bool:
    """A gauge that the table lacks is one too, if it is notified of a resource that was created."""
    is_told = not labels.meaning and labels.notified and lifetime.is_tracked
    return labels.kind == Kind.GAUGE and (labels.meaning in _MEANINGS or is_told)


class Sizes:
    """The steps of one size, and the samples that count."""

    def __init__(self, lifetime: Lifetime, readings: Sequence[Reading]) -> None:
        self._lifetime = lifetime
        self._readings = _with_true_values(readings)
        states = States(lifetime, self._readings)
        self._phases, self._places = states.phases, states.places
        self._states = [states.phases[place].state for place in states.places]

    def with_states(self) -> Iterator[tuple[Reading, str]]:
        return zip(self._readings, self._states, strict=True)

    def samples(self) -> list[Reading]:
        """The readings, each charged as its resource's state then was."""
        return [
            each if labels is each.labels else each._replace(labels=labels)
            for each, state in self.with_states()
            if (labels := in_state(each.labels, state)).methods and not labels.is_transfer
        ]

    def failures(self) -> list[Reading]:
        """The readings of a resource that is known to have failed, or never to have been built."""
        if FREE.isdisjoint(self._states):
            return []
        return [
            each
            for each, state in self.with_states()
            if state == State.ERROR or (state in FREE and each.labels.state == State.BUILDING)
        ]

    def steps(self) -> Iterator[Step]:
        readings, places = self._readings, self._places
        if not readings:
            return
        if self._lifetime.events:
            yield from self._before_first()
        for before, after, first, last in zip(
            readings, readings[1:], places, places[1:], strict=False
        ):
            wait = after.time - before.time
            if first == last and 0 < 2 * wait <= 3 * SECOND * before.labels.interval:
                labels = in_state(labels_of_step(before, after), self._phases[first].state)
                area = amount_of(before.value) * wait
                yield Step(before.time, after.time, labels, True, area, before.time, after.time)
            elif 0 < wait <= REACH or self._lifetime.is_tracked:
                yield from self._spanning(before, after, self._across(before, after), first)
        if self._lifetime.events:
            yield from self._lifetime.bounded(self.unbounded_after())

    def unbounded_after(self) -> Iterator[Step]:
        """The steps from the last reading on."""
        if not (self._readings and self._lifetime.events):
            return
        last, place, final = self._readings[-1], self._places[-1], self._phases[-1]
        later = self._lifetime.told_between(last.time, FOR_EVER)
        heard = last._replace(time=max([last.time, *(event.time for event in later)]))
        is_announced = self._lifetime.is_announced(last)
        if heard.time > last.time:
            hold = self._across(last, heard)
            yield from self._spanning(last, heard, hold, place)
        labels = in_state(last.labels, final.state)
        if later and later[-1].kind == EventKind.DELETING:
            return
        if final.state == State.BUILDING and not final.is_sampled:
            yield from self._lifetime.silence(heard, longest_hold(last))
        elif not labels.methods:
            return
        elif (patience := self._patience(final, bool(later), is_announced)) is None:
            level = amount_of(last.value)
            area = level * (FOR_EVER - heard.time)
            yield Step(heard.time, FOR_EVER, labels, True, area, heard.time, FOR_EVER, 0, level)
        elif self._lifetime.is_followed(last, heard):
            yield from self._lifetime.silence(heard._replace(labels=labels), patience)

    def _patience(self, final: Phase, has_events: bool, is_announced: bool) -> int | None:
        """How soon it should be heard of again. None if no news means that it is still there."""
        last = self._readings[-1]
        is_off = last.labels.on_hypervisor and final.state in UNPOLLED
        is_polled = not all(map(self._lifetime.is_announced, self._readings[-LOOK_BACK:]))
        is_followed = has_events or (
            (is_announced or is_off) and self._lifetime.is_followed(last, last)
        )
        if (is_polled and not is_off) or not is_followed:
            return longest_hold(last)
        reports = [e.time for e in self._lifetime.events[-2:] if e.kind == EventKind.EXISTS]
        if len(reports) == 2 and (step := reports[1] - reports[0]) <= _RAREST_REPORTS:
            return max(longest_hold(last), 5 * step // 2)
        return None

    def _before_first(self) -> Iterator[Step]:
        first, lifetime = self._readings[0], self._lifetime
        if (born := lifetime.birth_before(first)) is not None:
            start, place = first._replace(time=born), self._place_at(born)
            hold = self._across(start, first)
            changes = lifetime.told_between(first.time, first.time)
            if not is_on_time(start, first.time - born, first) and any(
                event.kind in (EventKind.CHANGED, EventKind.STARTED) for event in changes
            ):
                # Its first sample may be of a resize.
                hold = _UNKNOWN
            yield from self._spanning(start, first, hold, place)
        elif (resumed := lifetime.start_before(first)) is not None:
            start = first._replace(time=resumed)
            yield from self._spanning(
                start, first, self._across(start, first), self._place_at(resumed)
            )
        else:
            state = self._phases[self._places[0]].state
            yield from lifetime.missed_start(first._replace(labels=in_state(first.labels, state)))

    def _place_at(self, time: int) -> int:
        return sum(phase.time <= time for phase in self._phases[: self._places[0] + 1]) - 1

    def _across(self, before: Reading, after: Reading) -> _Hold:
        labels, wait, level = before.labels, after.time - before.time, amount_of(before.value)
        if is_on_time(before, wait, after):
            return _Hold(level, True, is_held=False)
        lifetime, is_short = self._lifetime, wait <= longest_hold(before)
        is_announced = lifetime.is_announced(before)
        if labels.on_hypervisor and not lifetime.is_followed(before, after):
            if labels.by_state and not is_announced and wait > one_missed_poll(before):
                # It may have been stopped, and a stopped instance is not polled.
                return _UNKNOWN
            if not (is_short or _ran_through(before, after)):
                return _UNKNOWN
        if after.labels.project_id != labels.project_id and not (
            is_short or after.labels.is_transfer
        ):
            # It changed hands, and no event says when.
            return _UNKNOWN
        if after.value != before.value and not (is_short and labels.meaning == Meaning.STORED):
            changes = lifetime.told_between(after.time, after.time)
            is_told = any(e.kind not in (EventKind.EXISTS, EventKind.DELETING) for e in changes)
            if not (is_told and lifetime.is_announced(after)):
                return _Hold(min(level, amount_of(after.value)), marks=Mark.GAP)
        return _Hold(level, is_announced, is_held=is_announced or not is_short)

    def _spanning(self, before: Reading, after: Reading, hold: _Hold, place: int) -> Iterator[Step]:
        """The steps between two readings, cut wherever the resource's state changed."""
        own, start = labels_of_step(before, after), before.time
        while start < after.time:
            phase, place = self._phases[place], place + 1
            following = self._phases[place] if place < len(self._phases) else None
            if following is None or following.time > after.time:
                following = Phase(after.time, phase.state)
            end, labels = following.time, in_state(own, phase.state)
            if end <= start:
                continue
            if phase.state == State.BUILDING and not (phase.is_sampled or following.is_sampled):
                if following.state != State.ERROR and end - start > longest_hold(before):
                    yield unknown(start, end, own, Mark.SILENT)
            elif not (following.is_exact or is_on_time(before, end - start, after)):
                # When the state changed is not known, so only what both states are charged counts.
                now, then = set(labels.methods), set(in_state(own, following.state).methods)
                # An instance that a poll found stopped is not polled again until it runs.
                is_woken = phase.state in UNPOLLED and not self._lifetime.is_followed(before, after)
                if now != then and not (is_woken and own.on_hypervisor and not now):
                    yield unknown(start, end, own._replace(methods=tuple(now ^ then)), Mark.GAP)
                    labels = own._replace(methods=tuple(sorted(now & then)))
            if labels.methods:
                area = None if hold.level is None else hold.level * (end - start)
                held = hold.level if hold.is_held else None
                yield Step(start, end, labels, hold.covered, area, start, end, hold.marks, held)
            start = end


def _ran_through(before: Reading, after: Reading) -> bool:
    """Whether a gap in the polls of an instance that has no events was an outage of its agent.

    Had it been shelved, the notifications of that would have made samples in between.
    """
    return (
        before.labels.state == after.labels.state == State.RUNNING
        and before.labels.host == after.labels.host
        and after.time - before.time <= DAY * SECOND
    )


def _with_true_values(readings: Sequence[Reading]) -> Sequence[Reading]:
    """A status code counts as one, and a transfer keeps the size that the resource had."""
    if not any(e.is_transfer or e.meaning == Meaning.PRESENCE for e in label_sets_of(readings)):
        return readings
    found: list[Reading] = []
    for reading in readings:
        if not reading.labels.is_transfer:
            is_code = reading.labels.meaning == Meaning.PRESENCE
            found.append(reading._replace(value=1) if is_code else reading)
        elif found:
            found.append(reading._replace(value=found[-1].value))
    return found
