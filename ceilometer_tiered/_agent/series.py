"""One series as an agent follows it: its sampler, and what the publisher needs to restore it."""

import math
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ceilometer.sample import Sample

from ceilometer_tiered._agent.context import TickContext
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered._agent.wiring import WrappedPollster
from ceilometer_tiered.core import Facts, Kind, SeriesKey, flatten_metadata
from ceilometer_tiered.core.decisions import Cause
from ceilometer_tiered.core.restore import (
    HEARTBEAT_KEY,
    NOTE_KEY,
    Gap,
    HeartbeatLog,
    Note,
    Point,
    RestoreBuffer,
)
from ceilometer_tiered.core.sampling import Sampler
from ceilometer_tiered.core.times import HOUR, as_timestamp

# A project or metadata can change, and with it the profile.
_FACTS_GO_STALE = HOUR // 2


def facts_of(sample: Any, with_metadata: bool) -> Facts:
    metadata = flatten_metadata(sample.resource_metadata) if with_metadata else {}
    # The plan has this same id, and so has each of the resource's other series.
    key = SeriesKey(sys.intern(str(sample.resource_id)), sample.name)
    return Facts(key, sample.project_id, metadata)


@lru_cache(maxsize=4096)
def _shared(*labels: str | None) -> tuple[str | None, ...]:
    """One tuple for all the series that have these labels, to save memory."""
    return labels


def _only_outages(note: Note) -> bool:
    """Whether stock too would have missed every point since the sample before."""
    if len(note.before) != 1 or not note.on_grid:
        return False
    skipped = range(int(note.tick) - note.every, int(note.before[0].tick), -note.every)
    return all(any(first <= tick <= last for first, last in note.gaps) for tick in skipped)


class TrackedSeries:
    __slots__ = (
        "_generation",
        "_keep_alive",
        "_labels",
        "_outages",
        "_registered_at",
        "_wrapped",
        "absences",
        "buffer",
        "cause",
        "key",
        "sampler",
    )

    def __init__(
        self, context: TickContext, sample: Any, wrapped: WrappedPollster, outages: Sequence[Gap]
    ) -> None:
        self._outages = outages
        self._wrapped = wrapped
        self.cause: Cause | None = Cause.FULL
        self.absences = 0
        self._labels = _shared(sample.unit, sample.user_id, sample.project_id)
        self.buffer = RestoreBuffer()
        # In seconds, while the series is watched.
        self._keep_alive = 0
        self._register(context, sample)

    def take(self, context: TickContext, sample: Any, at: float) -> bool:
        """Judge a fresh sample. If it is to be sent, make it ready."""
        registry = context.registry
        stale = registry.has_selectors and abs(context.now - self._registered_at) >= _FACTS_GO_STALE
        if stale or self._generation != registry.generation:
            self._register(context, sample)
        self.absences = 0
        number = context.tick.number
        volume = (
            self._watch(context, sample) if self._keep_alive else self._poll(context, sample, at)
        )
        if context.recorder:
            self._record(context, context.recorder, sample, volume is not None)
        if volume is None:
            return False
        self._prepare(context, sample, Point(number, context.now, volume))
        if self._labels != (labels := (sample.unit, sample.user_id, sample.project_id)):
            self._labels = _shared(*labels)
        return True

    def miss(self, context: TickContext) -> None:
        if self._keep_alive:
            # What a look leaves out is unknown, so the series ends at the look before.
            self.close(context)
        self.absences += 1
        self.sampler.missing(context.tick)
        self.buffer.gaps += ((context.tick.number, context.tick.number),)

    def is_behind(self, number: int) -> bool:
        behind = self.buffer.is_behind(number, self.sampler.config.default)
        return behind or bool(self.sampler.held_delta)

    def close_with(self, context: TickContext, sample: Any, position: float) -> None:
        """Send a last reading, taken between ticks, that completes the grid."""
        volume = sample.volume + self.sampler.held_delta
        self._send_backdated(context, sample, Point(position, context.now, volume))

    def close(self, context: TickContext, last_seen: tuple[int, float] | None = None) -> None:
        """Send what was held back. A gauge holds until its resource was last seen."""
        point = self.buffer.held[-1] if self.buffer.held else None
        latest = point or self.buffer.sent
        if latest and last_seen and self.sampler.kind is Kind.GAUGE and not self.absences:
            point = Point(*last_seen, latest.value) if last_seen[0] > latest.tick else point
        if point and self.is_behind(int(point.tick)):
            unit, user, project = self._labels
            # No metadata: old values would undo a resize or a migration on Gnocchi's resource.
            kind, (resource_id, meter) = self.sampler.kind, self.key
            sample = Sample(meter, kind, unit, point.value, user, project, resource_id)
            self._send_backdated(context, sample, point)
        self.buffer.cut()
        if log := self._heartbeat_log(context):
            log.end(self.key, context.now)

    def _record(self, context: TickContext, recorder: Recorder, sample: Any, is_sent: bool) -> None:
        recorder.mark(self.key)
        # A reader has no point for a tick between two default intervals.
        if context.tick.number % self.sampler.config.default:
            return
        interval = self._wrapped.interval
        if is_sent:
            recorder.readings.last_sent = sample, context.now, interval
        if followed := recorder.readings.followed.get(self.key):
            in_heartbeat = bool(self._keep_alive and context.heartbeats)
            followed.add(sample, context.now, self.sampler, is_sent, interval, in_heartbeat)

    def _poll(self, context: TickContext, sample: Any, at: float) -> float | None:
        sampler = self.sampler
        volume = sampler.observe(context.tick, sample.volume, at, self.cause)
        context.counters.tiered.polls += self.cause is not None
        if volume is None:
            held = Point(context.tick.number, context.now, sampler.held_delta or sample.volume)
            # A follower moves while it is held, so its last reading would not restore it.
            self.buffer.hold(held, keep_earlier=sampler.config.relation is not None)
        return volume

    def _watch(self, context: TickContext, sample: Any) -> float | None:
        sampler, tick = self.sampler, context.tick
        looked = sampler.is_look(tick)
        # Readers see a counter's rise from tick to tick, however late each one ran.
        volume = sampler.observe(tick, sample.volume, tick.number * tick.seconds, self.cause)
        context.counters.tiered.polls += volume is not None if looked else self.cause is not None
        if (
            looked
            and not tick.number % sampler.config.default
            and (log := self._heartbeat_log(context))
        ):
            log.saw(self.key, context.now, sample.volume, sampler.limit)
        if volume is None and looked:
            held = Point(tick.number, context.now, sampler.held_delta or sample.volume)
            self.buffer.hold(held, keep_earlier=False)
        elif volume is not None and not sampler.with_previous:
            self.buffer.held = ()
        return volume

    def _register(self, context: TickContext, sample: Any) -> None:
        facts = facts_of(sample, context.registry.reads_metadata)
        self.key: SeriesKey = facts.key
        self.sampler: Sampler = context.registry.register(
            facts, Kind(sample.type), self._wrapped.interval, self._wrapped.has_look
        )
        config = self.sampler.config
        if self._keep_alive and not config.watched:
            self.close(context)
            self.sampler.restart()
        if bool(self._keep_alive) != config.watched:
            # Looks are timed in ticks and polls by the clock, so no rate spans the two.
            self.sampler.read_at = math.inf
        self._keep_alive = config.keep_alive * context.tick.seconds if config.watched else 0
        self._generation: int = context.registry.generation
        self._registered_at: float = context.now

    def _prepare(self, context: TickContext, sample: Any, point: Point, last: bool = False) -> None:
        every = self.sampler.config.default
        note = self.buffer.send(point, self.sampler.kind, every, self._outages)
        if self._keep_alive:
            note = (note or Note(point.tick, every))._replace(watched=self._keep_alive, last=last)
        elif note and context.is_stock and _only_outages(note):
            note = None
        sample.volume = point.value
        if note is not None:
            encoded, log = note.encode(), self._heartbeat_log(context)
            if log and (carried := log.add(sample, note, point, context.now)):
                encoded[HEARTBEAT_KEY] = list(carried)
            sample.resource_metadata = sample.resource_metadata | {NOTE_KEY: encoded}
        context.counters.tiered.messages += 1
        context.counters.sparse_points += note is None or note.on_grid or bool(note.before)

    def _heartbeat_log(self, context: TickContext) -> HeartbeatLog | None:
        heartbeats = context.heartbeats if self._keep_alive else None
        return heartbeats.log(self._wrapped.interval, context.now) if heartbeats else None

    def _send_backdated(self, context: TickContext, sample: Any, point: Point) -> None:
        sample.timestamp = as_timestamp(point.time)
        self._prepare(context, sample, point, last=True)
        self.sampler.held_delta = 0
        context.backdated.append(sample)
