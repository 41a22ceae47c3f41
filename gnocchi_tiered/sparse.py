"""Reads the sparse metrics that release 0.2.0 stored, until they are next written to.

Such a metric has a journal of the readings that were sent. Each names its agent's heartbeat, whose
own journal has the ticks at which the points between those readings are filled in. A journal's
objects are splits of a granularity that the policy lacks. Its times are in milliseconds.
"""

import itertools
import logging
import re
import uuid
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from gnocchi import archive_policy, carbonara, indexer, storage
from numpy.typing import NDArray

from gnocchi_tiered import series
from gnocchi_tiered.series import EMPTY, Series, nanoseconds, times
from gnocchi_tiered.stored import Stored

LOG = logging.getLogger("gnocchi.tiered")

Records = NDArray[Any]

# A reading that no heartbeat watched has the heartbeat 0. A tick's value is when its agent started,
# and its keep-alive is its length.
_RECORD = np.dtype(
    [
        ("time", "<i8"),
        ("value", "<f8"),
        ("heartbeat", "<u8"),
        ("keep_alive", "<u4"),
        ("flags", "u1"),
    ]
)
_NO_RECORDS = np.zeros(0, _RECORD)
# Nothing leads up to a first reading or follows a last one. No answer shows a hidden one.
_COUNTER, _FIRST, _LAST, _HIDDEN = 1, 2, 4, 8
_MILLISECOND = 10**6
_TIME_UNIT = 3000
# A counter's slope may come from two keep-alives back.
_MARGIN = 2 * (1 << 17) * 1000
_FOREVER = 1 << 42
# The share of a tick by which one may have run late.
_SLACK = 0.02

_HEARTBEAT = re.compile(r"tiered\.heartbeat\.([0-9a-f]{1,13})")
_NAMESPACE = uuid.UUID("6f0b1d0e-5a53-4c0b-9d0a-7e1b7f4f3c21")
_POLICY = archive_policy.ArchivePolicy("heartbeat", 0, [(1, np.timedelta64(1, "D"))], ["mean"])


class Sparse(Stored):
    """`damaged` gets the owner, name and bytes of each object that could not be read."""

    def __init__(self, driver: Any, metric: Any) -> None:
        super().__init__(driver, metric)
        self.damaged: list[tuple[object, str, bytes]] = []
        self._aggregation, self._period = _journal_of(metric)
        self.journal = self.keys([self._aggregation])
        self._numbers = sorted(round(float(key) * 1000 / self._period) for key, _ in self.journal)
        self._whole: tuple[Records, Series] | None = None

    def window(self) -> Series:
        """All that stock would have been sent, which is more than it would have kept."""
        measures, stored = self._everything[1], super().window()
        # The journal has the stored ones too, but to the millisecond.
        newer = int(times(measures)[-1]) + _MILLISECOND if len(measures) else None
        return series.join(measures, series.between(stored, newer))

    def points(self, aggregation: Any, start: int | None, stop: int | None) -> Series:
        size = nanoseconds(aggregation.granularity)
        records, measures = self._everything
        if start is not None or stop is not None:
            records, measures = self._measures(
                0 if start is None else (start - size) // _MILLISECOND,
                _FOREVER if stop is None else (stop + size) // _MILLISECOND,
            )
        points = super().points(aggregation, start, stop)
        watched = records["time"][records["heartbeat"] > 0]
        if len(watched) and len(measures):
            # What is older is in the journal only for the first rate.
            since = int(watched[0]) * _MILLISECOND // size * size
            is_covered = np.isin(times(points), times(measures) // size * size)
            made = series.aggregate(measures, aggregation.method, aggregation.granularity)
            kept = points[~is_covered | (times(points) < since)]
            points = series.overlay(kept, series.between(made, since))
        if aggregation.timespan is not None and len(records):
            # Stock would have deleted these splits by now.
            newest = max(int(records["time"][-1]), self._numbers[-1] * self._period) * _MILLISECOND
            oldest = newest // size * size - nanoseconds(aggregation.timespan)
            split = size * carbonara.SplitKey.POINTS_PER_SPLIT
            points = series.between(points, oldest // split * split)
        return series.between(points, start, stop)

    @property
    def _everything(self) -> tuple[Records, Series]:
        # Before Python 3.12, `cached_property` would let only one thread at a time read a journal.
        self._whole = self._whole or self._measures(0, _FOREVER)
        return self._whole

    def _measures(self, start: int, stop: int) -> tuple[Records, Series]:
        """The records that bear on a range, and the measures that stock would have had in it."""
        first, last = (start - _MARGIN) // self._period, (stop + _MARGIN) // self._period
        records = self._read(self._metric, (n for n in self._numbers if first <= n <= last))
        inside = records[slice(*records["time"].searchsorted((start, stop)))]
        shown = inside[inside["flags"] & _HIDDEN == 0]
        parts, unwatched = [(shown["time"], shown["value"])], shown["time"][shown["heartbeat"] == 0]
        # During a migration two agents watched one series.
        for heartbeat in set(records["heartbeat"].tolist()) - {0}:
            own = records[records["heartbeat"] == heartbeat]
            end = int(own["time"][-1]) + int(own["keep_alive"][-1]) * 1000 + 1
            ticks = self._ticks(heartbeat, max(start, int(own["time"][0])), min(stop, end))
            # A point that the publisher restored has a time that is only near its tick's.
            slack = ticks["keep_alive"] * 1000 * _SLACK
            low = unwatched.searchsorted(ticks["time"] - slack)
            is_open = low == unwatched.searchsorted(ticks["time"] + slack, "right")
            parts.append(_fill(own, ticks[is_open]))
        at, values = map(np.concatenate, zip(*parts, strict=True))
        at, index = np.unique(at, return_index=True)
        return records, series.make(at * _MILLISECOND, values[index]) if len(at) else EMPTY

    def _ticks(self, heartbeat: int, start: int, stop: int) -> Records:
        holder = _holder(self._metric.creator, heartbeat)
        period = _journal_of(holder)[1]
        ticks = self._read(holder, range(start // period, (stop - 1) // period + 1))
        return ticks[slice(*ticks["time"].searchsorted((start, stop)))]

    def _read(self, metric: Any, numbers: Iterable[int]) -> Records:
        aggregation, period = _journal_of(metric)
        starts = (np.datetime64(number * period * _MILLISECOND, "ns") for number in numbers)
        keys = [carbonara.SplitKey(start, aggregation.granularity) for start in starts]
        try:
            objects = self._driver._get_splits({metric: {aggregation: keys}})[metric][aggregation]
        except storage.MetricDoesNotExist:
            return _NO_RECORDS
        parts = [_NO_RECORDS]
        for key, data in zip(keys, objects, strict=True):
            try:
                parts += [_unpack(data)] if data else []
            except (zlib.error, ValueError):
                LOG.error("The journal %s of %s is damaged.", key, metric.id)
                self.damaged.append((metric.id, f"journal-{float(key):.0f}", data))
        return np.concatenate(parts)


def ticks_holder(metric: Any) -> Any:
    """If this metric is a heartbeat, the one that only the storage knows, which has its ticks."""
    found = _HEARTBEAT.fullmatch(metric.name or "")
    return _holder(metric.creator, int(found[1], 16)) if found else None


def _holder(creator: str | None, heartbeat: int) -> Any:
    return indexer.Metric(uuid.uuid5(_NAMESPACE, f"{heartbeat:x}:{creator}"), _POLICY)


def _journal_of(metric: Any) -> tuple[Any, int]:
    """The aggregation that its objects are stored as, and the time that each covers."""
    policy = metric.archive_policy
    taken = [item.granularity for item in policy.definition]
    seconds = next(s for s in itertools.count(336, 336) if np.timedelta64(s, "s") not in taken)
    method = min(policy.aggregation_methods)
    aggregation = carbonara.Aggregation(method, np.timedelta64(seconds, "s"), None)
    return aggregation, seconds * 1000 * carbonara.SplitKey.POINTS_PER_SPLIT


def _unpack(data: bytes) -> Records:
    """After a format byte come steps in place of times and values, with like bytes together."""
    columns = np.frombuffer(zlib.decompress(data[1:]), "u1").reshape(_RECORD.itemsize, -1)
    records = np.ascontiguousarray(columns.T).view(_RECORD).ravel().copy()
    whole, odd = np.divmod(records["time"], 1 << 16)
    records["time"] = np.cumsum(whole * _TIME_UNIT + odd - _TIME_UNIT // 2)
    records["value"] = np.cumsum(records["value"].view("<i8")).view("<f8")
    return records


def _fill(records: Records, ticks: Records) -> tuple[NDArray[Any], NDArray[Any]]:
    """A gauge holds and a counter follows a straight line, at each tick that watched it."""
    time, value, flags = records["time"], records["value"], records["flags"]
    is_counter, is_open = flags & _COUNTER > 0, flags & _LAST == 0
    leads_on = np.append(is_open[:-1] & (flags[1:] & _FIRST == 0), False)
    # A reading's line runs to the next reading, or else goes on from the one before.
    own = np.arange(len(records))
    other = np.where(leads_on, own + 1, own - np.append(False, leads_on[:-1]))
    is_reset = value[np.maximum(own, other)] < value[np.minimum(own, other)]
    is_open &= ~(is_counter & (is_reset | (other == own)))

    last = time.searchsorted(ticks["time"], "right") - 1
    age = ticks["time"] - time[last]
    watched = (
        is_open[last]
        & ((age > 0) | (flags[last] & _HIDDEN > 0))
        & (ticks["value"] <= time[last])
        & (leads_on[last] | (age <= records["keep_alive"][last] * 1000))
    )
    last, tick = last[watched], ticks["keep_alive"][watched].clip(min=1) * 1000.0
    start, end = value[last], value[other[last]]
    # In whole ticks, however late each one ran.
    age, length = np.round(age[watched] / tick), np.round((time[other[last]] - time[last]) / tick)
    added = (end - start) * (age / np.where(length, length, 1)) * is_counter[last]
    whole = (start == np.floor(start)) & (end == np.floor(end))
    return ticks["time"][watched], start + np.where(whole, np.round(added), added)
