"""History without the points that no poll produced: a tick that was not read is unknown.

A store fills in the ticks between readings, and an agent that skips a gauge repeats its last value.
At a time that no poll record covers, a series was polled as stock does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from analytics.compute.arrays import Ints, Mask
from analytics.history.series import SeriesHistory
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.delivery.poll_records import UNREAD, PollRecord

_UNFOLLOWED = " "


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
