"""What reading from Gnocchi and from Prometheus share, which is mostly the cache.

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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from analytics.common.http import HttpError
from analytics.history.series import Points
from ceilometer_tiered.core.times import WEEK

SAMPLES_AT_ONCE, CALLS_AT_ONCE = 16_000_000, 4
_FORMAT = 1
_LONGEST_UNUSED = 2 * WEEK


@contextmanager
def understanding(server: str) -> Iterator[None]:
    """Blames the server for a reply of the wrong shape."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError):
        cause = f"{server} sent a reply that is not of its API"
        raise HttpError(cause, "Check the address, and any proxy between") from None


class Cache:
    """Points, each entry with a note in JSON. Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None, server: str) -> None:
        self._folder, self._server = folder, server
        self._warn_once = cache(logging.getLogger(__name__).warning)

    def load(self, *key: object) -> tuple[Any, Points] | None:
        data = b""
        with suppress(OSError):
            if path := self._path(key):
                data = path.read_bytes()
                os.utime(path)
        if not path or data[:4] != _checksum(path, data[4:]):
            return None
        note, _, arrays = data[4:].partition(b"\n")
        times, values = np.frombuffer(arrays, "<i8").reshape(2, -1)
        return json.loads(note), Points(times.astype(np.int64), values.view("<f8").astype(float))

    def save(self, note: object, points: Points, *key: object) -> None:
        if not (path := self._path(key)):
            return
        arrays = points.times.astype("<i8").tobytes() + points.values.astype("<f8").tobytes()
        data = json.dumps(note).encode() + b"\n" + arrays
        # Unlike `replacing`, this does not wait for the disk: the checksum catches a torn write.
        scratch = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch.write_bytes(_checksum(path, data) + data)
            scratch.replace(path)
        except OSError as error:
            with suppress(OSError):
                scratch.unlink()
            notice = "the cache in %s cannot be written (%s), so the next read will be slow too"
            self._warn_once(notice, self._folder, error.strerror)

    def prune(self) -> None:
        # Only files named like ours are ever removed, as the folder may hold others.
        with suppress(OSError):
            for path in self._folder.glob(f"{'[0-9a-f]' * 32}.points*") if self._folder else ():
                with suppress(OSError):
                    if path.stat().st_mtime < time.time() - _LONGEST_UNUSED:
                        path.unlink()

    def _path(self, key: tuple[object, ...]) -> Path | None:
        digest = hashlib.sha256(json.dumps([_FORMAT, self._server, *key]).encode())
        return self._folder and self._folder / f"{digest.hexdigest()[:32]}.points"


def _checksum(path: Path, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(path.name.encode())).to_bytes(4)
