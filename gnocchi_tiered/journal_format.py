"""The journal's format, which needs NumPy and not Gnocchi."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["RECORD", "pack", "unpack"]

Array = NDArray[Any]

# Times are in milliseconds. A reading that came with no marker has the heartbeat 0.
RECORD = np.dtype(
    [
        ("time", "<i8"),
        ("value", "<f8"),
        ("heartbeat", "<u8"),
        ("keep_alive", "<u4"),
        ("flags", "u1"),
    ]
)

_FORMAT = b"\x01"


def pack(records: Array) -> bytes:
    """Time steps in place of times, and like bytes side by side, since that compresses well."""
    steps = records.copy()
    steps["time"][1:] -= records["time"][:-1]
    return _FORMAT + zlib.compress(steps.view("u1").reshape(-1, RECORD.itemsize).T.tobytes(), 3)


def unpack(data: bytes) -> Array:
    """The records in an object. Raises zlib.error if it is damaged."""
    if data[:1] != _FORMAT:
        raise NotImplementedError("A newer add-on wrote this journal. Upgrade this one.")
    columns = np.frombuffer(zlib.decompress(data[1:]), "u1").reshape(RECORD.itemsize, -1)
    records = np.ascontiguousarray(columns.T).view(RECORD).ravel().copy()
    records["time"] = np.cumsum(records["time"])
    return records
