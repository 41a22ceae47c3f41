"""The logs, which hold each host's readings until they are compacted into its metrics.

A metric's folder has a pointer, an empty object, for each log that names the metric.
"""

import hashlib
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from cachetools import LRUCache
from gnocchi import indexer
from numpy.typing import NDArray

from gnocchi_tiered.frames import NO_ENTRIES, Frame, Frames
from gnocchi_tiered.objects import LARGEST_OBJECT, Objects
from gnocchi_tiered.state import Leaving, SharedState

POINTER = "log-"
# A log is compacted once a metric has so many readings in it: six hours, at stock's interval.
READINGS_A_LOG = 72

_FOLDER = "logs"
_FAST, _DUE = "-fast", ".due"
_FAST_READINGS_A_LOG = 5 * READINGS_A_LOG
# A larger host gets several logs, so that reading one metric stays cheap.
_METRICS_A_LOG = 512
_CACHED_BYTES = 2 * LARGEST_OBJECT

Lock = Callable[[str], AbstractContextManager[object]]


class LogIsFull(Exception):
    pass


class Logs:
    def __init__(self, objects: Objects, state: SharedState, lock: Lock) -> None:
        self._objects, self._state, self._lock = objects, state, lock
        self._cache: LRUCache[str, Frames] = LRUCache(_CACHED_BYTES, lambda log: 2 * len(log.data))
        self._cache_lock = threading.Lock()

    def names(self) -> dict[str, bool]:
        """Each log's, and whether it has enough readings to be compacted."""
        names = set(self._objects.names(_FOLDER))
        return {
            name.removesuffix(_DUE): f"{name.removesuffix(_DUE)}{_DUE}" in names for name in names
        }

    def is_due(self, name: str) -> bool:
        with self._lock(name):
            if self.read(name).most_readings() >= _limit(name):
                return True
            self._objects.delete(_FOLDER, name + _DUE)
            return False

    def read(self, name: str) -> Frames:
        """As it is now. A sum over a host's metrics fetches and parses its log only once."""
        with self._cache_lock:
            cached = self._cache.get(name)
        log = None
        if cached is not None:
            # No other log has this frame, with its arrival, at this place.
            last = cached.data[cached.last_frame :]
            rest = self._objects.get(_FOLDER, name, cached.last_frame) or b""
            if rest == last:
                return cached
            log = Frames(rest[len(last) :], cached) if rest.startswith(last) else None
        log = log or Frames(self._objects.get(_FOLDER, name) or b"")
        if len(log) and not log.is_damaged:
            with self._cache_lock:
                self._cache[name] = log
        return log

    def append(
        self,
        host: str,
        batch: list[Frame],
        fast: bool,
        create: Callable[[list[uuid.UUID]], Iterable[Any]],
    ) -> None:
        """`create` makes the folders of the metrics with some ids, and gives those metrics."""
        for name, part in _by_log(host, batch, fast).items():
            with self._lock(name):
                log = self._sound(name)
                try:
                    data, introduced = log.next_frames(part)
                except OverflowError as error:
                    raise LogIsFull(error) from None
                if len(log.data) + len(data) > LARGEST_OBJECT:
                    raise LogIsFull("This host's log is full, as metricd does not compact it")
                if not log.data:
                    self._start(name)
                for metric in create(introduced) if introduced else ():
                    self._objects.put(metric, POINTER + name, b"")
                if log.data:
                    self._objects.append(_FOLDER, name, log.data, data)
                else:
                    self._objects.replace(_FOLDER, name, data)
                excess = log.most_readings() + 1 - _limit(name)
                # Again now and then, in case a compaction was cut short.
                if excess >= 0 and excess % 12 == 0:
                    self._objects.put(_FOLDER, name + _DUE, b"")

    def trim(
        self, name: str, upto: int, failed: Collection[uuid.UUID], gone: Collection[uuid.UUID]
    ) -> None:
        """Drop what has been compacted, and the metrics that are gone or have fallen silent."""
        with self._lock(name):
            log = self._sound(name)
            dropped = log.metric_ids() - (log.metric_ids(with_readings=True) - set(gone))
            self._write(name, log.rewritten(dropped, upto, failed))
            for metric_id in dropped:
                self._objects.delete(indexer.Metric(metric_id, None), POINTER + name)
            self._objects.delete(_FOLDER, name + _DUE)

    def remove(self, name: str, metric_id: uuid.UUID) -> None:
        with self._lock(name):
            log = self._sound(name)
            if metric_id in log.metric_ids():
                self._write(name, log.rewritten({metric_id}))

    def _start(self, name: str) -> None:
        """Leaving sets its mark and then lists the logs, so one of the two sees the other."""
        self._objects.put(_FOLDER, name, b"")
        if self._state.is_leaving():
            self._objects.delete(_FOLDER, name)
            raise Leaving

    def _sound(self, name: str) -> Frames:
        """For the holder of the log's lock, to whom a broken frame is damage."""
        log = self.read(name)
        if not log.is_damaged:
            return log
        self._state.set_aside("log", name, log.data)
        data = log.rewritten()
        self._write(name, data)
        return Frames(data)

    def _write(self, name: str, data: bytes) -> None:
        if data:
            self._objects.replace(_FOLDER, name, data)
        else:
            self._objects.delete(_FOLDER, name)


def pointers(names: Iterable[str]) -> list[str]:
    """The logs that a metric's objects point to."""
    return [name.removeprefix(POINTER) for name in names if name.startswith(POINTER)]


def host_of(name: str) -> str:
    return name.partition("-")[0]


def is_fast(name: str) -> bool:
    return name.endswith(_FAST)


def entries_of(metric_id: uuid.UUID, logs: Mapping[str, Frames]) -> NDArray[Any]:
    parts = []
    for name, log in logs.items():
        if len(entries := log.entries(metric_id)):
            entries["fast"] = is_fast(name)
            parts.append(entries)
    return parts[0] if len(parts) == 1 else np.concatenate([NO_ENTRIES, *parts])


def in_order(entries: NDArray[Any]) -> NDArray[Any]:
    """As they arrived, except that an agent's batches which overtook each other are put right."""
    arrivals, numbers = entries["arrival"], entries["number"]
    if ((arrivals[1:] > arrivals[:-1]) & (numbers[1:] > numbers[:-1])).all():
        return entries
    entries = entries[entries["arrival"].argsort(kind="stable")]
    ordered = np.empty_like(entries)
    places = entries["run"].argsort(kind="stable")
    ordered[places] = entries[np.lexsort((entries["number"], entries["run"]))]
    return ordered


def _limit(name: str) -> int:
    return _FAST_READINGS_A_LOG if is_fast(name) else READINGS_A_LOG


def _by_log(host: str, batch: list[Frame], fast: bool) -> dict[str, list[Frame]]:
    stem = hashlib.blake2s(host.encode(errors="replace"), digest_size=8).hexdigest()
    count = sum(len(readings.metrics) for readings in batch)
    # A power of two, so that few metrics move as a host grows.
    pages = 1 if fast else 1 << (max(count - 1, 0) // _METRICS_A_LOG).bit_length()
    logs = defaultdict(list)
    for readings in batch:
        parts = [readings._replace(metrics=[], values=[]) for _ in range(pages)]
        for metric, value in zip(readings.metrics, readings.values, strict=True):
            part = parts[metric[0] % pages]
            part.metrics.append(metric)
            part.values.append(value)
        for page, part in enumerate(parts):
            if part.metrics:
                logs[stem + (_FAST if fast else f"-{page}")].append(part)
    return logs
