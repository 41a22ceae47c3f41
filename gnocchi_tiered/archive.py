"""One metric: what it had before the add-on, its chunks, and what the logs have for it.

Its head is the one object that every compaction writes. That write is the commit: it holds the
back window, each granularity's recent chunk, and how far each log has been taken in.
"""

import functools
import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gnocchi import carbonara, storage
from numpy.typing import NDArray

from gnocchi_tiered import fast, log, packing, series
from gnocchi_tiered.chunk import Chunk
from gnocchi_tiered.frames import GAUGE, Frames
from gnocchi_tiered.level import Level, Record, find_record
from gnocchi_tiered.replay import Replay, split_length
from gnocchi_tiered.series import EMPTY, Series, nanoseconds, times
from gnocchi_tiered.sparse import Sparse
from gnocchi_tiered.stored import Stored

LOG = logging.getLogger("gnocchi.tiered")

HEAD = "head"

_SECOND = 10**9
_EARLIER_LOGS = 3


@dataclass
class Head:
    window: Series
    # The time of the newest measure in stock's format, or -1.
    stored_until: int
    # Of the newest reading from a log. The two durations are in seconds, and 0 until there is one.
    type: int = GAUGE
    tick: int = 0
    interval: int = 0
    # For each log's generation, the last arrival that is in the archive.
    taken: dict[int, int] = field(default_factory=dict)
    levels: dict[int, Record] = field(default_factory=dict)

    def pack(self) -> bytes:
        levels = {size: list(vars(record).values()) for size, record in self.levels.items()}
        fields = vars(self) | {"window": packing.pack_series(self.window), "levels": levels}
        return packing.pack(list(fields.values()))

    @classmethod
    def unpack(cls, data: bytes) -> "Head":
        window, stored_until, kind, tick, interval, taken, records = packing.unpack(data)
        levels = {size: Record(*record) for size, record in records.items()}
        return cls(packing.unpack_series(window), stored_until, kind, tick, interval, taken, levels)


class Archive:
    """`names` are the metric's objects. The logs must have been read before this is made.

    Compaction writes the head before it trims a log, so in that order a reader misses nothing.
    """

    def __init__(self, driver: Any, metric: Any, names: list[str], logs: Mapping[str, Frames]):
        self._driver, self._metric, self._names = driver, metric, names
        self._policy = metric.archive_policy
        self._finest = min(
            (item for item in self._policy.definition if not isinstance(item, fast.TickItem)),
            key=lambda item: item.granularity,
        )
        self._stored = Stored(driver, metric)
        self._damaged_head: bytes | None = None
        self.is_new = False
        self._head = self._read_head()
        self._logged = log.entries_of(metric.id, logs)
        entries = self._logged
        for generation, arrival in self._head.taken.items():
            is_new = (entries["generation"] != generation) | (entries["arrival"] > arrival)
            entries = entries if is_new.all() else entries[is_new]
        self._entries = log.in_order(entries)
        if len(entries):
            head, last = self._head, self._entries[-1]
            head.type, head.tick, head.interval = (
                int(last[n]) for n in ("type", "tick", "interval")
            )

    def answer(self, aggregation: Any, start: Any, stop: Any, resample: Any) -> Any:
        """What stock's `get_aggregated_measures` would give."""
        if any(each is not None and np.isnat(each) for each in (start, stop)):
            # As a time in milliseconds becomes.
            return carbonara.AggregatedTimeSerie(aggregation)
        size, split = nanoseconds(aggregation.granularity), split_length(aggregation)
        # Stock reads whole splits. It counts its timespan back from their end, and resamples them.
        low = None if start is None else nanoseconds(start) // split * split
        high = None if stop is None else nanoseconds(stop) // split * split + split
        if start is not None and not resample:
            first = nanoseconds(start) // size * size
            if aggregation.timespan is None or first > self._newest - nanoseconds(
                aggregation.timespan
            ):
                low, high = first, None if stop is None else nanoseconds(stop) // size * size + size
        if fast.is_lent(self._policy, aggregation.granularity):
            points = self._fast_points(aggregation, low, high)
        else:
            points = self._points(aggregation, low, high)
        found = carbonara.AggregatedTimeSerie(aggregation, points)
        found.truncate()
        return (found.resample(resample) if resample else found).fetch(start, stop)

    def compact(self, queued: Series = EMPTY, posted: Series = EMPTY) -> None:
        """Take in the logs' readings and some ordinary measures. The caller holds the sack's lock.

        Those that were `queued` arrived at an unknown time, and those `posted` after all others.
        """
        head = self._head
        if self._damaged_head is not None:
            self._driver.state.set_aside(self._metric.id, HEAD, self._damaged_head)
        elif not (len(self._entries) or len(queued) or len(posted) or self.is_new):
            return
        replay = Replay(self._policy, head.window, self._policy.aggregations)
        is_sparse = isinstance(self._stored, Sparse)
        if is_sparse:
            replay.points = {each: self._stored.points(each, None, None) for each in replay.points}
            replay.accepted = head.window
        self._replay(replay, series.overlay(self._missed(), _sorted(queued)))
        replay.together(_sorted(posted))
        self._add_to_levels(replay)
        for owner, name, data in getattr(self._stored, "damaged", ()):
            self._driver.state.set_aside(owner, name, data)

        head.window, head.taken = replay.window, self._taken()
        objects = self._driver.objects
        (objects.replace if HEAD in self._names else objects.put)(self._metric, HEAD, head.pack())

        if isinstance(self._stored, Sparse):
            self._stored.delete(self._stored.journal + self._stored.keys(replay.points))
        elif replay.expired and head.stored_until >= 0:
            self._stored.expire(replay.expired)

    def hand_back(self) -> None:
        """Store every answer in stock's format, and only then delete the add-on's objects."""
        replay = Replay(self._policy, self._head.window, ())
        self._replay(replay, self._missed())
        if len(replay.window):
            points = {each: self._points(each, None, None) for each in self._policy.aggregations}
            window = series.between(replay.window, replay.oldest_mutable)
            self._stored.write(points, window, replay.oldest_mutable)
        self._stored.delete(Sparse(self._driver, self._metric).journal)
        # Chunks without a head only repeat stock's points. A head without chunks would hide some.
        for name in sorted(self._names, key=lambda name: name != HEAD):
            self._driver.objects.delete(self._metric, name)

    def _taken(self) -> dict[int, int]:
        """A few earlier logs stay in it, for a reader that has one from before it was trimmed."""
        earlier, generations = self._head.taken, self._logged["generation"]
        taken = dict(list(earlier.items())[-_EARLIER_LOGS:])
        for each in set(generations.tolist()):
            newest = int(self._logged["arrival"][generations == each].max())
            taken.pop(each, None)
            taken[each] = max(newest, earlier.get(each, 0))
        return taken

    def _read_head(self) -> Head:
        if (data := self._driver.objects.get(self._metric, HEAD)) is not None:
            try:
                return Head.unpack(data)
            except packing.Damaged:
                LOG.error("The head of %s is damaged.", self._metric.id)
                self._damaged_head = data
        self.is_new = True
        if (sparse := Sparse(self._driver, self._metric)).journal:
            self._stored = sparse
        window = self._stored.window()
        return Head(window, int(times(window)[-1]) if len(window) else -1)

    @functools.cached_property
    def _measures(self) -> Series:
        """The logs' readings that stock would have had, in the order in which it would have."""
        entries, wanted = self._entries, ~self._entries["fast"]
        return series.make(entries["time"][wanted], entries["value"][wanted])

    @property
    def _newest(self) -> int:
        window = times(self._head.window)
        return int(self._entries["time"].max(initial=window[-1] if len(window) else 0))

    def _level(self, granularity: Any) -> Level:
        size, levels = nanoseconds(granularity), self._head.levels
        if size not in levels:
            levels[size] = find_record(size, self._head.interval * _SECOND, self._names)
        return Level(self._driver.objects, self._driver.state, self._metric, size, levels[size])

    def _points(self, aggregation: Any, start: int | None, stop: int | None) -> Series:
        method, level = aggregation.method, self._level(aggregation.granularity)
        replay = Replay(self._policy, self._head.window, [aggregation])
        replay.one_by_one(self._measures)
        expired = replay.expired.get(aggregation, level.record.expired.get(method, 0))
        start = max(start or 0, expired)
        points = level.points(method, start, stop)
        # A chunk that has gone since the head was read was handed back to stock.
        if start <= self._head.stored_until or level.lacks_chunk:
            points = series.overlay(self._stored.points(aggregation, start, stop), points)
        return series.between(series.overlay(points, replay.points[aggregation]), start, stop)

    def _fast_points(self, aggregation: Any, start: int | None, stop: int | None) -> Series:
        tick, interval = self._head.tick * _SECOND, self._head.interval * _SECOND
        size = nanoseconds(aggregation.granularity)
        if not tick or size % tick or size >= interval:
            raise storage.AggregationDoesNotExist(
                self._metric, aggregation.method, aggregation.granularity
            )
        first = 0 if start is None else start - 2 * interval
        if self._finest.timespan is not None:
            first = max(first, self._newest - nanoseconds(self._finest.timespan))
        last = None if stop is None else stop + 2 * interval
        stored = self._level(self._finest.granularity).readings(first, last)
        logged = series.between(self._coarse(self._rising()), first, last)
        readings = series.overlay(stored, logged)
        # A count tells the ticks that were read from those that are filled in.
        if aggregation.method != "count":
            readings = fast.filled(readings, self._head.type, tick, interval)
        points = series.aggregate(readings, aggregation.method, aggregation.granularity)
        return series.between(points, start, stop)

    def _rising(self, only_fast: bool = False) -> Series:
        # Fast readings have a queue of their own, so they may come after a later default one.
        since = times(self._head.window)[-1:].max(initial=0) - self._head.interval * _SECOND
        entries: NDArray[Any] = fast.rising(self._entries, int(since))
        entries = entries[entries["fast"]] if only_fast else entries
        return series.make(entries["time"], entries["value"])

    def _coarse(self, readings: Series) -> Series:
        """With times only as exact as any answer needs. The rest would double their size."""
        unit = math.gcd(nanoseconds(self._finest.granularity), self._head.tick * _SECOND // 4)
        return series.make(times(readings) // unit * unit, readings["values"])

    def _missed(self) -> Series:
        """The measures that a metricd without the add-on has stored since the last compaction."""
        head = self._head
        if self.is_new:
            return EMPTY
        stored = series.between(self._stored.window(), head.stored_until + 1)
        if not len(stored):
            return EMPTY
        head.stored_until = int(times(stored)[-1])
        if len(head.window):
            stored = series.between(stored, int(times(head.window)[0]))
        return stored[~np.isin(times(stored), times(head.window))]

    def _replay(self, replay: Replay, queued: Series) -> None:
        """The logs' measures, with the queued ones among them where their times put them."""
        places = np.maximum.accumulate(times(self._measures)).searchsorted(times(queued), "right")
        start = 0
        for place in np.unique(places).tolist():
            replay.one_by_one(self._measures[start:place])
            replay.together(queued[places == place])
            start = place
        replay.one_by_one(self._measures[start:])

    def _add_to_levels(self, replay: Replay) -> None:
        settled = 0
        if len(replay.window):
            newest = int(times(replay.window)[-1])
            settled = min(replay.oldest_mutable, newest - self._head.interval * _SECOND)
            replay.window = series.between(replay.window, replay.oldest_mutable)
        for item in self._policy.definition:
            new = Chunk(_by_method(replay.points, item))
            if item is self._finest:
                readings = EMPTY
                if len(replay.accepted):
                    # Whole buckets, since their coarse times replace those that are stored.
                    first, size = int(times(replay.accepted)[0]), nanoseconds(item.granularity)
                    readings = series.overlay(self._head.window, replay.accepted)
                    readings = series.between(readings, first - first % size)
                fast_readings = self._rising(only_fast=True)
                new = Chunk(new.points, self._coarse(readings), self._coarse(fast_readings))
            self._level(item.granularity).add(new, _by_method(replay.expired, item), settled)


def _by_method(by_aggregation: Mapping[Any, Any], item: Any) -> dict[str, Any]:
    return {
        aggregation.method: value
        for aggregation, value in by_aggregation.items()
        if aggregation.granularity == item.granularity
    }


def _sorted(measures: Series) -> Series:
    """As stock takes one update: of two measures with one time, the lower.

    A timestamp past NumPy's range is NaT, which no bucket can hold.
    """
    if not len(measures):
        return EMPTY
    measures = np.sort(measures[times(measures) >= 0], order="timestamps")
    return measures[np.unique(times(measures), return_index=True)[1]]


def is_written_by_us(names: Iterable[str]) -> bool:
    return any(name == HEAD or name.startswith(log.POINTER) for name in names)
