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
# In milliseconds. It divides the usual intervals, and is more than a tick is usually late by.
_UNIT = 3000


def pack(records: Array) -> bytes:
    """Steps in place of times and values, and like bytes side by side, to compress well."""
    steps = records.copy()
    steps["value"].view("<i8")[1:] -= records["value"].view("<i8")[:-1]
    # The odd milliseconds get two bytes to themselves.
    whole, odd = np.divmod(np.diff(records["time"], prepend=0) + _UNIT // 2, _UNIT)
    steps["time"] = whole << 16 | odd
    return _FORMAT + zlib.compress(steps.view("u1").reshape(-1, RECORD.itemsize).T.tobytes(), 3)


def unpack(data: bytes) -> Array:
    """The records in an object. Raises zlib.error if it is damaged."""
    if data[:1] != _FORMAT:
        raise NotImplementedError("A newer add-on wrote this journal. Upgrade this one.")
    columns = np.frombuffer(zlib.decompress(data[1:]), "u1").reshape(RECORD.itemsize, -1)
    records = np.ascontiguousarray(columns.T).view(RECORD).ravel().copy()
    whole, odd = np.divmod(records["time"], 1 << 16)
    records["time"] = np.cumsum(whole * _UNIT + odd - _UNIT // 2)
    records["value"] = np.cumsum(records["value"].view("<i8")).view("<f8")
    return records
