"""A file's bytes, unpacked within limits."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from analytics.history._files.table import NotHistoryError
from ceilometer_tiered.files import FileError

_Opener = Callable[[io.BytesIO], io.BufferedIOBase]

_LARGEST = 2 << 30
# Real exports shrink 5 to 50 times. Below the floor, any ratio is harmless.
_MOST_RATIO, _RATIO_FLOOR = 250, 32 << 20
_CHUNK = 16 << 20
_PACKED: dict[bytes, _Opener] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    rb"BZh[1-9]1AY": bz2.BZ2File,
    rb"\xfd7zXZ": lzma.LZMAFile,
}
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": ("an old or encrypted workbook", "Save it as xlsx with no password"),
    rb"\x28\xb5\x2f\xfd": ("packed with zstd", "Unpack it first"),
    rb"(?s).{257}ustar[\0 ]": ("a tar archive", "Unpack it, and name the folder"),
    rb"\x96\xd5|\xd5\x96": ("sysstat's own binary form", "Export it with sadf -d"),
}


def read_unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        if path.stat().st_size > _LARGEST:
            raise _too_large(path)
        data = _read(path, file, lambda: _LARGEST)
    for magic, opener in _PACKED.items():
        if re.match(magic, data):
            try:
                data = _unpacked(path, io.BytesIO(data), opener)
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise FileError(path, None, f"is damaged: {error}", "Copy it again") from None
            break
    for magic, (what, remedy) in _OTHER_FORMATS.items():
        if re.match(magic, data):
            raise NotHistoryError(path, None, f"is {what}", remedy)
    return data


def most_unpacked(packed: int) -> int:
    return min(_LARGEST, max(_RATIO_FLOOR, _MOST_RATIO * packed))


def _unpacked(path: Path, packed: io.BytesIO, opener: _Opener) -> bytes:
    """A packed file's bytes.

    The limit grows with what has been read, so that a large bomb is refused as soon.
    """
    return _read(path, opener(packed), lambda: most_unpacked(packed.tell()))


def _read(path: Path, file: io.BufferedIOBase, limit: Callable[[], int]) -> bytes:
    data = io.BytesIO()
    while chunk := file.read(_CHUNK):
        data.write(chunk)
        if data.tell() > _LARGEST:
            raise _too_large(path)
        if data.tell() > limit():
            cause = f"unpacks to over {_MOST_RATIO} times its size"
            raise FileError(path, None, cause, "If it really is history, unpack it first")
    return data.getvalue()


def _too_large(path: Path) -> FileError:
    return FileError(path, None, "holds over 2 GiB", "Split it, or save it as Parquet")
