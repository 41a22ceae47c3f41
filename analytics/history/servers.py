"""What reading from Gnocchi and from Prometheus share: parallel requests, and the cache.

Each entry is one file, whole in itself and replaced in one step, so processes need no lock. Its
checksum covers its name, so one that is damaged or misplaced is simply fetched again.
"""

import hashlib
import json
import logging
import os
import secrets
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from analytics.common.arrays import Floats, Ints
from analytics.common.http import HttpError
from analytics.common.parallel import progress
from ceilometer_tiered.core.times import WEEK

_T = TypeVar("_T")
_R = TypeVar("_R")

SAMPLES_AT_ONCE = 16_000_000
_THREADS, _AHEAD = 4, 16

LOG = logging.getLogger(__name__)

_FORMAT = 1
_LONGEST_UNUSED = 2 * WEEK
# Only files named like this are ever removed, as the folder may hold others.
_OURS = f"{'[0-9a-f]' * 32}.points*"


@contextmanager
def understanding(server: str) -> Iterator[None]:
    """Blames the server for a reply of the wrong shape."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError):
        cause = f"{server} sent a reply that is not of its API"
        raise HttpError(cause, "Check the address, and any proxy between") from None


def in_parallel(work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
    """Results in order. The first failure cancels the jobs that have not begun."""
    threads = ThreadPoolExecutor(_THREADS)
    try:
        # Only a few are asked for ahead, so that replies do not pile up in memory.
        coming = deque(threads.submit(work, job) for job in jobs[:_AHEAD])
        for index in progress(range(len(jobs)), doing, "requests"):
            coming.extend(
                threads.submit(work, job) for job in jobs[index + _AHEAD : index + _AHEAD + 1]
            )
            yield coming.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


class CacheEntry(NamedTuple):
    note: Any
    times: Ints
    values: Floats


class Cache:
    """A cache of points. Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None, server: str) -> None:
        self._folder = folder
        self._server = server
        self._warned = False

    def load(self, *key: object) -> CacheEntry | None:
        if self._folder is None:
            return None
        path = self._folder / self._name(key)
        try:
            data = path.read_bytes()
        except OSError:
            return None
        if data[:4] != _checksum(path.name, data[4:]):
            return None
        with suppress(OSError):
            os.utime(path)
        note, _, arrays = data[4:].partition(b"\n")
        count = len(arrays) // 16
        times = np.frombuffer(arrays, "<i8", count).astype(np.int64)
        values = np.frombuffer(arrays, "<f8", count, 8 * count).astype(np.float64)
        return CacheEntry(json.loads(note), times, values)

    def save(self, entry: CacheEntry, *key: object) -> None:
        if self._folder is None:
            return
        path = self._folder / self._name(key)
        arrays = entry.times.astype("<i8").tobytes() + entry.values.astype("<f8").tobytes()
        data = json.dumps(entry.note).encode() + b"\n" + arrays
        # Unlike `replacing`, this does not wait for the disk: the checksum catches a torn write.
        scratch = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch.write_bytes(_checksum(path.name, data) + data)
            scratch.replace(path)
        except OSError as error:
            with suppress(OSError):
                scratch.unlink()
            if not self._warned:
                self._warned = True
                LOG.warning(
                    "the cache in %s cannot be written (%s), so the next read will be slow too",
                    self._folder,
                    error.strerror or error,
                )

    def prune(self) -> None:
        oldest = time.time() - _LONGEST_UNUSED
        with suppress(OSError):
            for path in self._folder.glob(_OURS) if self._folder else ():
                with suppress(OSError):
                    if path.stat().st_mtime < oldest:
                        path.unlink()

    def _name(self, key: tuple[object, ...]) -> str:
        digest = hashlib.sha256(json.dumps([_FORMAT, self._server, *key]).encode())
        return f"{digest.hexdigest()[:32]}.points"


def _checksum(name: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(name.encode())).to_bytes(4)
