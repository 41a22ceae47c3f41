"""A file's bytes, unpacked within limits."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from analytics.history._files.table import NotHistoryError
from ceilometer_tiered.files import FileError

_Opener = Callable[[BinaryIO], io.BufferedIOBase]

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


class Content:
    """A file's unpacked bytes, which can be read more than once. `head` is their first chunk."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        top = file.read(16)
        self._opener = next((each for mark, each in _PACKED.items() if re.match(mark, top)), None)
        self.head = next(self.chunks(), b"")
        for magic, (what, remedy) in _OTHER_FORMATS.items():
            if re.match(magic, self.head):
                raise NotHistoryError(path, None, f"is {what}", remedy)

    @property
    def is_long(self) -> bool:
        return len(self.head) == _CHUNK

    def chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        if self._opener:
            return self._unpacked(self._opener(self._file))
        return iter(partial(self._file.read, _CHUNK), b"")

    def whole(self, largest: int = _LARGEST) -> bytes:
        """All the bytes. They are counted first, so that a refusal takes no memory."""
        if not self.is_long:
            return self.head
        sizes = accumulate(map(len, self.chunks())) if self._opener else [self._size]
        if any(size > largest for size in sizes):
            raise _too_large(self.path, largest)
        return b"".join(self.chunks())

    def _unpacked(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        size = 0
        try:
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                # The limit grows with what has been read, so that a large bomb is refused as soon.
                if size > max(_RATIO_FLOOR, _MOST_RATIO * self._file.tell()):
                    cause = f"unpacks to over {_MOST_RATIO} times its size"
                    remedy = "If it really is history, unpack it first"
                    raise FileError(self.path, None, cause, remedy)
                yield chunk
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise FileError(self.path, None, f"is damaged: {error}", "Copy it again") from None


@contextmanager
def opened(path: Path) -> Iterator[Content]:
    with path.open("rb") as file:
        if path.is_file():
            yield Content(path, file)
            return
        # A pipe can be read only once.
        with TemporaryFile() as copy:
            while chunk := file.read(_CHUNK):
                if copy.tell() + len(chunk) > _LARGEST:
                    raise FileError(path, None, "gives over 2 GiB", "Save it in a file first")
                copy.write(chunk)
            yield Content(path, copy)


def most_unpacked(packed: int) -> int:
    return min(_LARGEST, max(_RATIO_FLOOR, _MOST_RATIO * packed))


def _too_large(path: Path, largest: int) -> FileError:
    cause = f"holds over {largest >> 20:,} MiB, in a form that has to be read whole"
    return FileError(path, None, cause, "Split it, or save it as UTF-8 CSV, JSON Lines or Parquet")
