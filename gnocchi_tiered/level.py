"""One granularity of a metric's archive: its recent chunk, and the older ones in objects."""

import functools
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gnocchi import carbonara

from gnocchi_tiered import packing, series
from gnocchi_tiered.chunk import NOTHING, Chunk, Packed, unpack_points, unpack_readings
from gnocchi_tiered.objects import Objects
from gnocchi_tiered.series import Series
from gnocchi_tiered.state import SharedState

LOG = logging.getLogger("gnocchi.tiered")

CHUNK = "chunk-"

# Each compaction writes the recent chunk again, and moving it out writes an older one again.
# At this many points the two cost about the same.
RECENT_POINTS = 512


@dataclass
class Record:
    """What the head says of a level. The older chunks end before `moved`."""

    span: int
    starts: list[int] = field(default_factory=list)
    moved: int = 0
    expired: dict[str, int] = field(default_factory=dict)
    recent: Packed = field(default_factory=lambda: NOTHING)


def find_record(granularity: int, interval: int, names: Iterable[str]) -> Record:
    """For a metric with no head. It has chunks if its head was lost."""
    found = [
        [int(number) for number in name.split("-")[2:]]
        for name in names
        if name.startswith(f"{CHUNK}{granularity}-")
    ]
    if found:
        span, starts = found[0][0], sorted(start for _, start in found)
        return Record(span, starts, starts[-1] + span)
    # Whole splits, and enough of them for as many readings as a split has room for.
    return Record(
        granularity * max(1, interval // granularity) * carbonara.SplitKey.POINTS_PER_SPLIT
    )


class Level:
    def __init__(
        self, objects: Objects, state: SharedState, metric: Any, granularity: int, record: Record
    ) -> None:
        self._objects, self._state, self._metric = objects, state, metric
        self._nanoseconds, self._granularity = granularity, np.timedelta64(granularity, "ns")
        self.record, self.lacks_chunk = record, False

    def points(self, method: str, start: int, stop: int | None) -> Series:
        chunks = self._chunks(start, stop)
        parts = (unpack_points(each, method, self._granularity, start, stop) for each in chunks)
        return functools.reduce(series.overlay, parts)

    def readings(self, start: int, stop: int | None) -> Series:
        parts = map(unpack_readings, self._chunks(start, stop))
        return series.between(functools.reduce(series.overlay, parts), start, stop)

    def add(self, new: Chunk, expired: Mapping[str, int], settled: int) -> None:
        """Nothing before `settled` will change. The caller stores the record afterwards.

        If that never happens, doing this again gives the same chunks.
        """
        record = self.record
        earlier = min((record.expired.get(method, 0) for method in expired), default=0)
        record.expired |= expired
        recent = Chunk.unpack(record.recent, self._granularity).overlaid_by(new)
        recent = recent.without_expired(record.expired)
        settled -= settled % self._nanoseconds
        moving, changes = recent.between(None, settled), {}
        if len(moving) >= RECENT_POINTS:
            recent, record.moved = recent.between(settled), max(record.moved, settled)
            while len(moving):
                start = moving.first - moving.first % record.span
                changes[start] = moving.between(None, start + record.span)
                moving = moving.between(start + record.span)
        for start in record.starts if expired else ():
            if earlier < start + record.span and start < max(expired.values()):
                changes.setdefault(start, Chunk())
        for start, change in changes.items():
            self._change(start, change)
        record.recent = recent.pack(self._granularity)

    def _change(self, start: int, change: Chunk) -> None:
        record, name = self.record, self._name(start)
        exists = start in record.starts
        old = Chunk.unpack(
            self._get(start, is_writer=True) if exists else NOTHING, self._granularity
        )
        chunk = old.overlaid_by(change).without_expired(record.expired)
        if len(chunk):
            write = self._objects.replace if exists else self._objects.put
            write(self._metric, name, packing.pack(chunk.pack(self._granularity)))
            record.starts = sorted({*record.starts, start})
        elif exists:
            self._objects.delete(self._metric, name)
            record.starts.remove(start)

    def _chunks(self, start: int, stop: int | None) -> Iterator[Packed]:
        """Oldest first."""
        record = self.record
        for first in record.starts:
            if start < min(first + record.span, record.moved) and (stop is None or first < stop):
                yield self._get(first)
        yield record.recent

    def _get(self, start: int, is_writer: bool = False) -> Packed:
        name = self._name(start)
        if (data := self._objects.get(self._metric, name)) is None:
            self.lacks_chunk = True
            return NOTHING
        try:
            return list(packing.unpack(data))
        except packing.Damaged:
            if is_writer:
                self._state.set_aside(self._metric.id, name, data)
            else:
                LOG.error("The object %s of %s is damaged.", name, self._metric.id)
            return NOTHING

    def _name(self, start: int) -> str:
        return f"{CHUNK}{self._nanoseconds}-{self.record.span}-{start}"
