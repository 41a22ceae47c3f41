"""The states that a resource went through, by its events and by what its samples say."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from analytics.usage.rules.events import FREE, UNPOLLED, Event, EventKind, State
from analytics.usage.rules.lifetimes import FOR_EVER, REPORTS, SKEW, Lifetime
from analytics.usage.rules.readings import Reading, ReadingLabels

_SIGNS_OF_LIFE = (EventKind.CHANGED, EventKind.EXISTS, EventKind.STARTED, EventKind.TRANSFERRED)


class Phase(NamedTuple):
    """A state, from a time on. If that is not exact, the state began then at the latest."""

    time: int
    state: str
    is_exact: bool = True
    # A sample bore it out, and not events alone.
    is_sampled: bool = False


def in_state(labels: ReadingLabels, state: str) -> ReadingLabels:
    """The labels, with only the methods by which the profiles charge a resource in this state."""
    return _narrowed(labels, state) if labels.by_state or state in FREE else labels


@lru_cache(maxsize=1 << 14)
def _narrowed(labels: ReadingLabels, state: str) -> ReadingLabels:
    by_state = dict(labels.by_state)
    return labels._replace(methods=by_state.get(state, () if state in FREE else by_state[""]))


class States:
    """A resource's `phases`, and for each reading the place of the phase that it is in."""

    def __init__(self, lifetime: Lifetime, readings: Sequence[Reading]) -> None:
        self.phases = [Phase(-FOR_EVER, "")]
        self.places: list[int] = []
        self._lifetime = lifetime
        # The last event that gave a state, if no sample has given another since.
        self._told: Event | None = None
        events, taken = lifetime.events, 0
        for reading in readings:
            while taken < len(events) and events[taken].time <= reading.time:
                self._take_event(events[taken])
                taken += 1
            if reading.labels.state != self.phases[-1].state or not self.phases[-1].is_sampled:
                self._take_reading(reading)
            self.places.append(len(self.phases) - 1)
        for event in events[taken:]:
            self._take_event(event)
        self._settle_creations()

    def _take_event(self, event: Event) -> None:
        now, state = self.phases[-1].state, event.state
        if event.kind == EventKind.DELETED:
            if now != State.DELETED or event.state != State.BINNED:
                self._enter(event, State.DELETED)
            return
        if now == State.DELETED and not self._revives(event):
            self._take_after_deletion(state)
            return
        if event.kind == EventKind.CREATING and state != State.ERROR:
            # Its messages may have come from two hosts, whose clocks differ.
            is_known = self._told and event.time - self._told.time <= SKEW
            state = now if is_known and now != State.DELETED else State.BUILDING
        elif event.kind == EventKind.CREATED and state in ("", State.BUILDING):
            state = State.LIVE
        elif not state and now in (State.BUILDING, State.DELETED):
            state = State.LIVE if event.kind in _SIGNS_OF_LIFE else ""
        if state and state != State.DELETING:
            self._enter(event, state)

    def _take_after_deletion(self, state: str) -> None:
        """All that is known of a failed build may be stamped a moment after its deletion."""
        is_unknown = all(phase.state in ("", State.DELETED) for phase in self.phases)
        if is_unknown and state in (State.BUILDING, State.ERROR):
            self.phases[0] = self.phases[0]._replace(state=state, is_sampled=True)

    def _revives(self, event: Event) -> bool:
        is_dated = self._told is not None and self._told.state == State.BINNED
        return event.kind in (EventKind.CREATING, EventKind.CREATED) or (
            is_dated and event.kind == EventKind.STARTED
        )

    def _enter(self, event: Event, state: str) -> None:
        self.phases.append(Phase(event.time, state, event.kind not in REPORTS))
        self._told = event

    def _take_reading(self, reading: Reading) -> None:
        now, labels = self.phases[-1], reading.labels
        state = labels.state
        if state == now.state:
            self.phases[-1] = now._replace(is_sampled=True)
        elif state in ("", State.LIVE, State.DELETING):
            if self._shows_life(reading):
                is_restored = now.state == State.DELETED
                self.phases.append(Phase(reading.time, State.LIVE, is_restored, True))
                self._told = None
        elif now.state == State.DELETED:
            self._take_after_deletion(state)
        elif not now.state or self._outranks(reading):
            self.phases.append(Phase(reading.time, state, labels.notified, True))
            self._told = None

    def _shows_life(self, reading: Reading) -> bool:
        """Whether a reading that names no state shows that its resource is there."""
        now, state = self.phases[-1], reading.labels.state
        if now.state == State.BUILDING:
            return state == State.LIVE or not (state or self._lifetime.is_announced(reading))
        if now.state == State.DELETED:
            # Its notification has no date of deletion any more, so it was restored.
            is_dated = self._told is not None and self._told.state == State.BINNED
            return is_dated and state == State.LIVE and reading.time - now.time > SKEW
        return not now.state

    def _outranks(self, reading: Reading) -> bool:
        """Whether the state that a sample gives makes up for a lost event."""
        now, labels = self.phases[-1].state, reading.labels
        if self._told and reading.time - self._told.time <= SKEW:
            return False
        if not (labels.on_hypervisor and self._told):
            return not (labels.notified and labels.state == State.BUILDING)
        # A hypervisor knows only whether there is a process, and not what Nova makes of that.
        is_off = labels.state in UNPOLLED - FREE
        return labels.polled and now != State.ERROR and not (is_off and now in FREE)

    def _settle_creations(self) -> None:
        """A creation that succeeded is billed from its start."""
        phases = self.phases
        for place in range(len(phases) - 2, -1, -1):
            own, following = phases[place].state, phases[place + 1].state
            is_built = own == State.BUILDING and following not in (State.ERROR, State.DELETED)
            if is_built or (not own and following != State.DELETED):
                is_sampled = phases[place].is_sampled or phases[place + 1].is_sampled
                phases[place] = phases[place]._replace(state=following, is_sampled=is_sampled)
