"""The steps of a gauge that is measured, which is known only near its readings."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.marks import Mark
from analytics.usage.rules.events import Event, EventKind, State
from analytics.usage.rules.lifetimes import FOR_EVER, REACH, Lifetime, Pause
from analytics.usage.rules.readings import Reading
from analytics.usage.rules.states import States
from analytics.usage.rules.steps import (
    Step,
    is_on_time,
    labels_of_step,
    longest_hold,
    one_missed_poll,
    pieces_between,
    unknown,
)
from ceilometer_tiered.core import Kind

_GONE = (State.DELETED, State.SHELVED, State.BINNED)


class Gauges:
    """The steps of one gauge, and the samples that count. Deltas have steps too, for coverage."""

    def __init__(self, lifetime: Lifetime, readings: Sequence[Reading]) -> None:
        self._lifetime = lifetime
        self._readings = self._alive = readings
        if lifetime.events:
            self._alive = [
                each
                for each, state in self.with_states()
                if state not in _GONE or each.labels.kind != Kind.GAUGE
            ]

    def with_states(self) -> Iterator[tuple[Reading, str]]:
        states = States(self._lifetime, self._readings)
        for reading, place in zip(self._readings, states.places, strict=True):
            yield reading, states.phases[place].state

    def samples(self) -> Sequence[Reading]:
        return self._alive

    def failures(self) -> list[Reading]:
        return []

    def steps(self) -> Iterator[Step]:
        alive, lifetime = self._alive, self._lifetime
        if not alive:
            return
        if lifetime.events:
            yield from self._before(alive[0])
        for before, after in pairwise(alive):
            wait = after.time - before.time
            if lifetime.events and (pause := lifetime.pause(before, after.time)):
                yield from self._around(before, pause, after)
            elif 0 < 2 * wait <= 3 * SECOND * before.labels.interval:
                area, labels = amount_of(before.value) * wait, labels_of_step(before, after)
                yield Step(before.time, after.time, labels, True, area, before.time, after.time)
            elif wait <= REACH:
                yield from self._hold(before, after)
        if lifetime.events:
            yield from lifetime.bounded(self.unbounded_after())

    def unbounded_after(self) -> Iterator[Step]:
        if self._alive:
            last = self._alive[-1]
            pause = self._lifetime.pause(last, FOR_EVER)
            if pause and last.labels.kind == Kind.GAUGE:
                if not self._lifetime.is_unlisted(last.time):
                    yield from self._hold_until(last, pause.event)
            else:
                yield from self._lifetime.unbounded_after(last)

    def _before(self, first: Reading) -> Iterator[Step]:
        if (start := self._lifetime.start_before(first)) is None:
            return self._lifetime.missed_start(first)
        return self._hold(first._replace(time=start), first)

    def _around(self, before: Reading, pause: Pause, after: Reading) -> Iterator[Step]:
        is_still_polled = is_on_time(before, after.time - before.time, after)
        if pause.resumed is None and is_still_polled and not before.labels.while_running:
            yield from self._hold(before, after)
            return
        yield from self._hold_until(before, pause.event)
        if pause.resumed is None:
            if after.labels.running and after.time - pause.event.time > one_missed_poll(after):
                yield unknown(after.time - 1, after.time, after.labels, Mark.GAP)
        else:
            yield from self._hold(after._replace(time=pause.resumed), after)

    def _hold_until(self, before: Reading, event: Event) -> Iterator[Step]:
        wait = event.time - before.time
        if event.kind != EventKind.EXISTS or is_on_time(before, wait, before):
            yield from self._hold(before, before._replace(time=event.time, skipped=()))
        else:
            yield unknown(before.time, event.time, before.labels, Mark.GAP)

    def _hold(self, before: Reading, after: Reading) -> Iterator[Step]:
        since, until, labels = before.time, after.time, labels_of_step(before, after)
        wait, is_announced = until - since, self._lifetime.is_announced(before)
        is_late = wait > longest_hold(before)
        if is_late and labels.kind == Kind.DELTA and is_announced:
            # Nothing is due between two notifications.
            return
        # A stopped instance is not polled.
        may_be_off = labels.while_running and not is_announced and wait > one_missed_poll(before)
        for start, end, covered in pieces_between(before, after):
            if covered or not (is_late or may_be_off):
                area = amount_of(before.value) * wait
                yield Step(start, end, labels, covered, area, since, until)
            else:
                yield unknown(start, end, labels, Mark.GAP)
