"""A log's bytes: frames, each with the readings that one batch took at one time.

    magic, checksum, header, new metrics (id and type), slots (u16), values (f64)

A slot is a metric's place among those that the log's frames have introduced. Each frame has its
own checksum, so damage costs only the frames that it touches, unless they introduced a metric.
"""

import struct
import time
import uuid
import zlib
from collections.abc import Collection, Iterable
from secrets import randbits
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_METRICS = 1 << 16

_MAGIC = b"GTL\x01"
_START = struct.Struct("<4sI")
# The fields of an entry up to its value; then the first new slot, and the two counts.
_HEADER = struct.Struct("<QqqQqIIIII")
_OPENING = struct.Struct("<4sI48sIII")
_REST_OF_ENTRY = bytes(10)
_METRIC_SIZE = 17

# One reading. The generation is new whenever a log is, and arrivals only rise within one.
ENTRY = np.dtype(
    [
        ("generation", "<u8"),
        ("arrival", "<i8"),
        ("time", "<i8"),
        ("run", "<u8"),
        ("number", "<i8"),
        ("tick", "<u4"),
        ("interval", "<u4"),
        ("value", "f8"),
        ("type", "u1"),
        ("fast", "?"),
    ]
)
NO_ENTRIES = np.zeros(0, ENTRY)
GAUGE, DELTA, CUMULATIVE = range(3)


class Frame(NamedTuple):
    """`metrics` has each metric's id as bytes, followed by its type as one more."""

    time: int
    run: int
    number: int
    tick: int
    interval: int
    metrics: list[bytes]
    values: list[float]


class Frames:
    """The sound frames of a log. `is_damaged` may also mean that one is still being written.

    With `start`, which is not damaged, `data` is what has been appended to that.
    """

    data: bytes
    _headers: NDArray[Any]
    _ends: NDArray[Any]
    _slots: NDArray[Any]
    _values: NDArray[Any]

    def __init__(self, data: bytes, start: "Frames | None" = None) -> None:
        self.is_damaged, self.last_frame, self._metrics = False, 0, bytearray()
        headers, ends, slots, values = [], [0], [], []
        at = 0
        if start:
            at, data, self.last_frame = len(start.data), start.data + data, start.last_frame
            self._metrics += start._metrics
            headers, ends = [start._headers.tobytes()], start._ends.tolist()
            slots, values = [start._slots.tobytes()], [start._values.tobytes()]
        self.data = data
        while 0 <= at < len(data):
            body = at + _OPENING.size
            if body <= len(data):
                magic, checksum, header, first, new, count = _OPENING.unpack_from(data, at)
                middle = body + new * _METRIC_SIZE
                end = middle + 10 * count
                if magic == _MAGIC and checksum == zlib.crc32(data[at + _START.size : end]):
                    if new:
                        self._metrics += bytes(max(0, first * _METRIC_SIZE - len(self._metrics)))
                        self._metrics[first * _METRIC_SIZE :] = data[body:middle]
                    headers.append(header + _REST_OF_ENTRY)
                    ends.append(ends[-1] + count)
                    slots.append(data[middle : middle + 2 * count])
                    values.append(data[middle + 2 * count : end])
                    self.last_frame, at = at, end
                    continue
            self.is_damaged = True
            at = data.find(_MAGIC, at + 1)
        self._headers = np.frombuffer(b"".join(headers), ENTRY)
        self._ends = np.array(ends if start else ends[1:], np.int64)
        self._slots = np.frombuffer(b"".join(slots), "<u2")
        self._values = np.frombuffer(b"".join(values), "<f8")

    def __len__(self) -> int:
        return len(self._headers)

    @property
    def started(self) -> int:
        return int(self._headers["arrival"][0]) if len(self) else 0

    @property
    def newest(self) -> int:
        return int(self._headers["arrival"].max(initial=0))

    def metric_ids(self, with_readings: bool = False) -> set[uuid.UUID]:
        counts = self._counts()
        return {
            uuid.UUID(bytes=metric[:-1])
            for slot, metric in enumerate(self._table())
            if any(metric) and (counts[slot] or not with_readings)
        }

    def most_readings(self) -> int:
        """Of any one metric."""
        return int(self._counts().max(initial=0))

    def entries(self, metric_id: uuid.UUID) -> NDArray[Any]:
        at = self._metrics.find(metric_id.bytes)
        while at > 0 and at % _METRIC_SIZE:
            at = self._metrics.find(metric_id.bytes, at + 1)
        if at < 0:
            return NO_ENTRIES
        (found,) = (self._slots == at // _METRIC_SIZE).nonzero()
        entries: NDArray[Any] = self._headers.take(self._ends.searchsorted(found, "right"))
        entries["value"], entries["type"] = self._values[found], self._metrics[at + 16]
        return entries

    def next_frames(self, batch: Iterable[Frame]) -> tuple[bytes, list[uuid.UUID]]:
        """What to append for a batch, and the metrics that it introduces."""
        generation = int(self._headers["generation"][0]) if len(self) else randbits(64)
        arrival = max(self.newest + 1, time.time_ns())
        slots = {metric[:-1]: slot for slot, metric in enumerate(self._table())}
        known, frames, introduced = len(self._metrics) // _METRIC_SIZE, [], []
        for readings in batch:
            new = {each[:-1]: each for each in readings.metrics if each[:-1] not in slots}
            if known + len(new) > MOST_METRICS:
                raise OverflowError(f"A log holds {MOST_METRICS} metrics at most")
            slots.update(zip(new, range(known, known + len(new)), strict=True))
            numbers = [slots[each[:-1]] for each in readings.metrics]
            header = (generation, arrival, *readings[:5])
            frames.append(_frame(header, known, list(new.values()), numbers, readings.values))
            known += len(new)
            introduced += [uuid.UUID(bytes=each) for each in new]
        return b"".join(frames), introduced

    def rewritten(
        self, without: Collection[uuid.UUID] = (), upto: int = 0, but: Collection[uuid.UUID] = ()
    ) -> bytes:
        """Without some metrics, and without what arrived `upto` a time, `but` for some metrics."""
        table = self._table()
        ids = [uuid.UUID(bytes=metric[:-1]) for metric in table]
        stays, waits = np.zeros((2, MOST_METRICS), bool)
        stays[: len(ids)] = [each.int and each not in without for each in ids]
        waits[: len(ids)] = [each in but for each in ids]
        if not stays.any():
            return b""
        renumbered = np.cumsum(stays) - 1
        opening = (self._headers["generation"][0], max(self.started, upto), 0, 0, 0, 0, 0)
        frames = [_frame(opening, 0, [table[slot] for slot in np.flatnonzero(stays)], [], [])]
        start = 0
        for header, end in zip(self._headers.tolist(), self._ends.tolist(), strict=True):
            slots, values, start = self._slots[start:end], self._values[start:end], end
            kept = stays[slots] & (waits[slots] | (header[1] > upto))
            # An empty frame may still be the one that keeps arrivals rising.
            if kept.any() or header[1] > opening[1]:
                frames.append(_frame(header[:7], 0, [], renumbered[slots[kept]], values[kept]))
        return b"".join(frames)

    def _table(self) -> list[bytes]:
        data = bytes(self._metrics)
        return [data[at : at + _METRIC_SIZE] for at in range(0, len(data), _METRIC_SIZE)]

    def _counts(self) -> NDArray[np.int64]:
        return np.bincount(self._slots, minlength=len(self._metrics) // _METRIC_SIZE)


def _frame(header: Iterable[int], first: int, new: list[bytes], slots: Any, values: Any) -> bytes:
    body = b"".join(
        [
            _HEADER.pack(*header, first, len(new), len(slots)),
            *new,
            np.asarray(slots, "<u2").tobytes(),
            np.asarray(values, "<f8").tobytes(),
        ]
    )
    return _START.pack(_MAGIC, zlib.crc32(body)) + body
