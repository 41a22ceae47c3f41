"""One series as an agent follows it: its sampler, and its trail for the publisher."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ceilometer.sample import Sample

from ceilometer_tiered._agent.clock import as_timestamp
from ceilometer_tiered._agent.round import Round
from ceilometer_tiered._core.sampler import Cause, Sampler
from ceilometer_tiered._core.series import Facts, Kind, SeriesKey, flatten_metadata
from ceilometer_tiered._core.times import HOUR
from ceilometer_tiered._core.trail import NOTE_KEY, Gap, Point, Trail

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


class TrackedSeries:
    __slots__ = (
        "_edition", "_enrolled_at", "_interval", "_labels", "_outages", "absences", "cause", "key",
        "sampler", "trail",
    )  # fmt: skip

    def __init__(self, this: Round, sample: Any, interval: int, outages: Sequence[Gap]) -> None:
        self._outages = outages
        self._interval = interval
        self.cause: Cause | None = Cause.FULL
        self.absences = 0
        self._labels = _shared(sample.unit, sample.user_id, sample.project_id)
        self.trail = Trail()
        self._enrol(this, sample)

    def take(self, this: Round, sample: Any, at: float) -> bool:
        """Judge a fresh sample. If it is to be sent, make it ready."""
        roster = this.roster
        stale = roster.has_selectors and abs(this.now - self._enrolled_at) >= _FACTS_GO_STALE
        if stale or self._edition != roster.edition:
            self._enrol(this, sample)
        self.absences = 0
        sampler, number = self.sampler, this.tick.number
        volume = sampler.observe(this.tick, sample.volume, at, self.cause)
        this.tally.tiered.polls += self.cause is not None
        if this.recorder:
            this.recorder.mark(self.key)
        if volume is None:
            held = Point(number, this.now, sampler.held_delta or sample.volume)
            # A follower moves while it is held, so its last reading would not restore it.
            self.trail.hold(held, keep_earlier=sampler.orders.relation is not None)
            return False
        self._prepare(this, sample, Point(number, this.now, volume))
        if self._labels != (labels := (sample.unit, sample.user_id, sample.project_id)):
            self._labels = _shared(*labels)
        return True

    def miss(self, this: Round) -> None:
        self.absences += 1
        self.sampler.missing(this.tick)
        self.trail.gaps += ((this.tick.number, this.tick.number),)

    def is_behind(self, number: int) -> bool:
        behind = self.trail.is_behind(number, self.sampler.orders.default)
        return behind or bool(self.sampler.held_delta)

    def close_with(self, this: Round, sample: Any, position: float) -> None:
        """Send a last reading, taken between ticks, that completes the grid."""
        volume = sample.volume + self.sampler.held_delta
        self._send_backdated(this, sample, Point(position, this.now, volume))

    def close(self, this: Round, last_seen: tuple[int, float] | None = None) -> None:
        """Send what was held back. A gauge holds until its resource was last seen."""
        point = self.trail.held[-1] if self.trail.held else None
        latest = point or self.trail.sent
        if latest and last_seen and self.sampler.kind is Kind.GAUGE and not self.absences:
            point = Point(*last_seen, latest.value) if last_seen[0] > latest.tick else point
        if point and self.is_behind(int(point.tick)):
            unit, user, project = self._labels
            # No metadata: old values would undo a resize or a migration on Gnocchi's resource.
            kind, (resource_id, meter) = self.sampler.kind, self.key
            sample = Sample(meter, kind, unit, point.value, user, project, resource_id)
            self._send_backdated(this, sample, point)
        self.trail.cut()

    def _enrol(self, this: Round, sample: Any) -> None:
        facts = facts_of(sample, this.roster.reads_metadata)
        self.key: SeriesKey = facts.key
        self.sampler: Sampler = this.roster.enrol(facts, Kind(sample.type), self._interval)
        self._edition: int = this.roster.edition
        self._enrolled_at: float = this.now

    def _prepare(self, this: Round, sample: Any, point: Point) -> None:
        every = self.sampler.orders.default
        note = self.trail.send(point, self.sampler.kind, every, self._outages)
        sample.volume = point.value
        if note is not None:
            sample.resource_metadata = sample.resource_metadata | {NOTE_KEY: note.encode()}
        this.tally.tiered.messages += 1
        this.tally.sparse_points += note is None or note.on_grid or bool(note.before)

    def _send_backdated(self, this: Round, sample: Any, point: Point) -> None:
        sample.timestamp = as_timestamp(point.time)
        self._prepare(this, sample, point)
        self.sampler.held_delta = 0
        this.backdated.append(sample)
