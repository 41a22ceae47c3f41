"""History as the service reads it: masked by poll records, and a batch at a time.

A store fills in the ticks between readings, and an agent that skips a gauge repeats its last value.
At a time that no poll record covers, a series was polled as stock does.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analytics.common.arrays import Ints, Mask
from analytics.history.series import History, SeriesHistory
from analytics.history.shards import Shards
from analytics.history.sources import HistorySource, stream_history
from analytics.service.service import Service
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, WEEK
from ceilometer_tiered.delivery.poll_records import UNREAD, PollRecord

_SAMPLES_AT_ONCE = 16_000_000
_LONGEST_BOUNDED = 4 * WEEK
_STALE_AFTER = 2 * DAY

_UNFOLLOWED = " "


class HistoryReader:
    """One job's reads. It remembers what was listed, and how fresh each series was."""

    def __init__(self, service: Service) -> None:
        context, options = service.context, service.context.conf.history
        cache = Path(options.cache_folder) if options.cache_folder else None
        with context.database.reading() as connection:
            running = [each.running for each in service.agents.all(connection) if each.running]
        intervals = {meter: each for one in running for meter, each in one.intervals.items()}
        ticks = [each.tick for each in running if each.counts.fast_readings]
        # Only the tick's granularity has the faster readings, and it may reach back no further.
        is_fine = ticks and service.agents.records.reach_back_to(context.now() - WEEK)
        self._intervals = intervals if is_fine else {}
        # Prometheus has no granularity of its own.
        is_stepped = all(each.lower().startswith("http") for each in options.locations)
        step = min(ticks if is_fine else intervals.values() if is_stepped else (), default=None)
        self._source = HistorySource(
            options.locations, session=context.session, cache=cache, granularity=step
        )
        self._agents = service.agents
        self._now = context.now()
        self._listed: dict[SeriesKey, Facts] = {}
        self.listed, self.listed_facts = self._listed.keys(), self._listed.values()
        # The newest sample of each series that was asked for.
        self._newest: dict[SeriesKey, int] = {}

    def stream(
        self, length: int | None = None, wanted: Callable[[Facts], bool] = lambda _: True
    ) -> AbstractContextManager[Shards]:
        """The wanted series: from a server for this long up to now, and from a file whole.

        `wanted` is asked once about each series.
        """
        start, end = self._bounds(length)
        answers: dict[SeriesKey, bool] = {}
        unrecorded: set[str] = set()
        recorded: set[str] = set()
        polls = Polls()

        def takes(facts: Facts) -> bool:
            if (key := facts.key) not in answers:
                self._listed[key] = facts
                answers[key] = wanted(facts)
                if answers[key]:
                    self._newest.setdefault(key, 0)
                    unrecorded.update((key.resource_id, owner_of(key.resource_id)))
            return answers[key]

        def masked(history: History) -> History:
            self._newest |= {series.key: int(series.times[-1]) for series in history}
            # A server lists every series first, so the records are gone through only once.
            if resources := unrecorded - recorded:
                since = 0 if start is None else start - DAY
                for records in self._agents.records.by_agent(since):
                    polls.add(records, resources)
                recorded.update(resources)
            kept = (polls.mask(each, self._intervals.get(each.key.meter)) for each in history)
            return [each for each in kept if len(each.times)]

        return stream_history(self._source, start, end, amend=masked, wanted=takes)

    def lacking(self) -> set[SeriesKey]:
        """The series that were listed and asked for, but came with no recent sample."""
        newest = self._now if self._source.is_remote else max(self._newest.values(), default=0)
        return {key for key, last in self._newest.items() if last < newest - _STALE_AFTER}

    def unread(self) -> set[SeriesKey]:
        """The lacking series, less those of instances that are gone, or that still have others.

        A stopped instance has only some of its meters.
        """
        polled = self._agents.owner_names() if (lacking := self.lacking()) else {}
        if not polled:
            return lacking
        silent = polled.keys() - {
            owner_of(key.resource_id) for key in self._newest.keys() - lacking
        }
        return {key for key in lacking if owner_of(key.resource_id) in silent}

    def _bounds(self, length: int | None) -> tuple[int | None, int | None]:
        if not self._source.is_remote:
            return None, None
        # Given an early start, Gnocchi's reader would take coarse points that reach back to it.
        return self._now - length if length and length < _LONGEST_BOUNDED else None, self._now + 1


def batches(shards: Shards, keys: Collection[SeriesKey]) -> Iterator[History]:
    """These series, in parts that fit memory. An owner is never split."""
    batch: History = []
    for shard in shards.parts:
        batch += (series for series in shard() if series.key in keys)
        if sum(len(series.times) for series in batch) >= _SAMPLES_AT_ONCE:
            yield batch
            batch.clear()
    if batch:
        yield batch


@dataclass(frozen=True)
class _Ticks:
    """One agent's ticks, with bits for those at which it followed an owner's call, and made it."""

    times: Ints
    followed: bytes
    read: bytes

    def unpacked(self) -> tuple[Ints, Mask]:
        followed, read = (
            np.unpackbits(np.frombuffer(bits, np.uint8), count=len(self.times)).astype(bool)
            for bits in (self.followed, self.read)
        )
        return self.times[followed], read[followed]


class Polls:
    """What the poll records say of some resources. It takes two bits a tick for each call."""

    def __init__(self) -> None:
        self._ticks: dict[tuple[str, str], list[_Ticks]] = defaultdict(list)
        self._calls: dict[str, set[str]] = defaultdict(set)

    def add(self, records: Iterable[PollRecord], resources: Collection[str]) -> None:
        """One agent's. `resources` must have their owners among them."""
        times: list[float] = []
        rows: dict[tuple[str, str], bytearray] = defaultdict(bytearray)
        for record in records:
            for owner, by_call in record.reads.items():
                for call, letters in by_call.items() if owner in resources else ():
                    row = rows[owner, call]
                    row += letters.rjust(len(times) + len(letters) - len(row), _UNFOLLOWED).encode()
            for meter, call in record.calls.items():
                self._calls[meter].add(call)
            times += record.times
        shared = np.array(times).astype(np.int64)
        for key, row in rows.items():
            marks = np.frombuffer(row.ljust(len(times), _UNFOLLOWED.encode()), np.uint8)
            followed = marks != ord(_UNFOLLOWED)
            bits = (np.packbits(each).tobytes() for each in (followed, marks > ord(UNREAD)))
            self._ticks[key].append(_Ticks(shared, *bits))

    def has(self, key: SeriesKey) -> bool:
        return bool(self._of(key))

    def mask(self, series: SeriesHistory, interval: int | None) -> SeriesHistory:
        """`interval` is the default one, if the series was read at a finer step than that."""
        times, step = series.times, series.step or 1
        kept = np.ones(len(times), bool)
        if interval and interval > step:
            kept = np.diff(times // interval, prepend=-1) > 0
        if found := [each.unpacked() for each in self._of(series.key)]:
            ticks, read = map(np.concatenate, zip(*found, strict=True))
            is_read = _any_within(np.sort(ticks[read]), times, step)
            if series.held:
                is_read = _after_scraping(series, is_read)
            kept = np.where(
                _any_within(np.sort(ticks), times, max(step, interval or 0)), is_read, kept
            )
        if kept.all():
            return series
        return replace(
            series, times=times[kept], values=series.values[kept], interval=interval or step
        )

    def _of(self, key: SeriesKey) -> list[_Ticks]:
        """Release 0.2.0 recorded each resource's meters, and not each owner's calls."""
        calls = ((owner_of(key.resource_id), call) for call in self._calls.get(key.meter, ()))
        return [each for name in {key, *calls} for each in self._ticks.get(name, ())]


def _any_within(ticks: Ints, starts: Ints, length: int) -> Mask:
    found: Mask = np.searchsorted(ticks, starts + length) > np.searchsorted(ticks, starts)
    return found


def _after_scraping(series: SeriesHistory, read: Mask) -> Mask:
    """A poll late in a step is scraped in the next, and its own step still has the old value.

    It shows as a change just after a run of polls, and that run is moved on by one step.
    """
    edges = np.flatnonzero(np.diff(read, prepend=False, append=False))
    starts, ends, values = edges[::2], edges[1::2], series.values
    late = values[np.minimum(ends, len(values) - 1)] != values[ends - 1]
    moved = read.copy()
    moved[starts[late]] = False
    moved[ends[late]] = True
    return moved
