"""An object's bytes: a format number, a checksum, and MessagePack with compressed columns."""

import struct
import zlib
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray
from pcodec import ChunkConfig, standalone

from gnocchi_tiered import series
from gnocchi_tiered.series import EMPTY, Series

_FORMAT = 2
_CHECKSUM = struct.Struct("<I")
_CONFIG = ChunkConfig()


class Damaged(Exception):
    """An object is not as it was written."""


def pack(content: Any) -> bytes:
    body: bytes = msgpack.packb([_FORMAT, content])
    return _CHECKSUM.pack(zlib.crc32(body)) + body


def unpack(data: bytes) -> Any:
    body = data[_CHECKSUM.size :]
    if not body or _CHECKSUM.pack(zlib.crc32(body)) != data[: _CHECKSUM.size]:
        raise Damaged
    version, content = msgpack.unpackb(body, strict_map_key=False)
    if version != _FORMAT:
        raise NotImplementedError("A newer add-on wrote this object. Upgrade this one.")
    return content


def pack_series(points: Series) -> list[bytes]:
    if not len(points):
        return []
    values = np.ascontiguousarray(points["values"])
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    # Whole numbers compress better as such. Comparing the bytes keeps -0.0 and NaN out.
    is_whole = whole.astype(np.float64).tobytes() == values.tobytes()
    return [_compress(series.times(points)), _compress(whole if is_whole else values)]


def unpack_series(columns: list[bytes]) -> Series:
    return series.make(*map(standalone.simple_decompress, columns)) if columns else EMPTY


def _compress(numbers: NDArray[Any]) -> bytes:
    data: bytes = standalone.simple_compress(np.ascontiguousarray(numbers), _CONFIG)
    return data
