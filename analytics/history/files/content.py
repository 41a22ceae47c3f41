"""A file's bytes, unpacked within limits, and its text in blocks of whole lines."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from analytics.history.request import Dialect, Notify
from ceilometer_tiered.files import FileError, decode, unfenced, unreadable

# JSON and workbooks take some ten times their size once they are parsed.
LARGEST_DOCUMENT = 512 << 20
_LARGEST, _LONGEST_LINE, _MOST_LINES_IN_A_CELL = 2 << 30, 64 << 20, 100
# Real exports shrink 5 to 50 times. Below the floor, any ratio is harmless.
_MOST_RATIO, _RATIO_FLOOR = 250, 32 << 20
# Small enough to stay in the processor's cache between the passes over it.
_BLOCK = 4 << 20
_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": ("an old or encrypted workbook", "Save it as xlsx with no password"),
    rb"\x28\xb5\x2f\xfd": ("packed with zstd", "Unpack it first"),
    rb"(?s).{257}ustar[\0 ]": ("a tar archive", "Unpack it, and name the folder"),
    rb"\x96\xd5|\xd5\x96": ("sysstat's own binary form", "Export it with sadf -d"),
}


class NotHistoryError(FileError):
    """A file of some other kind, which a folder may hold beside its history."""


class Block(NamedTuple):
    # UTF-8, with Unix line ends.
    data: bytes
    # The number of lines before it.
    above: int = 0
    is_last: bool = True


class Content:
    """A file's unpacked bytes, which can be read more than once, and how to read them."""

    def __init__(self, path: Path, file: BinaryIO, dialect: Dialect, notify: Notify) -> None:
        self.path, self.dialect, self.notify, self._file = path, dialect, notify, file
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        top = file.read(16)
        self.packing = next((each for mark, each in _PACKED.items() if re.match(mark, top)), None)
        self.head = next(self._pieces(lambda stream: stream.read(1024)), b"")
        for magic, (what, remedy) in _OTHER_FORMATS.items():
            if re.match(magic, self.head):
                raise NotHistoryError(path, None, f"is {what}", remedy)

    def error(self, cause: str, remedy: str, line: int | None = None) -> FileError:
        return FileError(self.path, line, cause, remedy)

    def whole(self, largest: int = _LARGEST) -> bytes:
        """All the bytes. They are counted first, so that a refusal takes no memory."""
        pieces = self._pieces(lambda stream: stream.read(_BLOCK))
        sizes = accumulate(map(len, pieces)) if self.packing else iter([self.size])
        if any(size > largest for size in sizes):
            cause = f"holds over {largest >> 20:,} MiB, in a form that has to be read whole"
            raise self.error(cause, "Split it, or save it as UTF-8 CSV, JSON Lines or Parquet")
        return b"".join(self._pieces(lambda stream: stream.read()))

    def text(self, largest: int = _LARGEST) -> str:
        return unfenced(self._as_utf8(self.whole(largest)).decode())

    def blocks(self) -> Iterator[Block]:
        pieces: Iterator[bytes] = map(self._as_utf8, self._pieces(self._lines))
        # UTF-16 and UTF-32 have zeros in every line, and a fence has to come off both ends.
        if b"\0" in self.head or b"```" in self.head[:8]:
            stream = io.BytesIO(self.text().encode())
            pieces = iter(lambda: self._lines(stream), b"")
        above, data = 0, next(pieces, b"")
        for following in pieces:
            yield Block(data, above, is_last=False)
            above, data = above + _count(data, "\n"), following
        yield Block(data, above)

    def _lines(self, stream: BinaryIO) -> bytes:
        """A block's worth of bytes, up to a line feed that is not inside quotes."""
        parts = [stream.read(_BLOCK), stream.readline(_LONGEST_LINE)]
        if len(parts[1]) == _LONGEST_LINE:
            cause = f"has a line of over {_LONGEST_LINE >> 20} MiB"
            raise self.error(cause, "Give one row for each sample")
        quotes = sum(_count(part, '"') for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < _MOST_LINES_IN_A_CELL:
            parts.append(stream.readline(_LONGEST_LINE))
            quotes += parts[-1].count(b'"')
        return b"".join(parts)

    def _as_utf8(self, data: bytes) -> bytes:
        if data.isascii() and b"\0" not in data:
            return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
        try:
            # Joined exports keep each one's byte-order mark.
            return decode(self.path, data).replace("\ufeff", "").encode()
        except FileError as error:
            failure = FileError if self.path.suffix else NotHistoryError
            cause = error.cause.removeprefix(f"{self.path}: ")
            raise failure(self.path, None, cause, error.remedy) from None

    def _pieces(self, read: Callable[[BinaryIO], bytes]) -> Iterator[bytes]:
        self._file.seek(0)
        stream, size = self.packing.open(self._file) if self.packing else self._file, 0
        try:
            while piece := read(stream):
                # The limit grows with what has been read, so that a large bomb is refused as soon.
                if (size := size + len(piece)) > most_unpacked(self._file.tell()):
                    cause = f"unpacks to over {_MOST_RATIO} times its size"
                    raise self.error(cause, "If it is history, unpack it first")
                yield piece
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"is damaged: {error}", "Copy it again") from None


@contextmanager
def opened(path: Path, dialect: Dialect, notify: Notify) -> Iterator[Content]:
    try:
        # A pipe can be read only once, so it is copied.
        with path.open("rb") as file, file if path.is_file() else TemporaryFile() as copy:
            while copy is not file and (chunk := file.read(_BLOCK)):
                if copy.tell() + len(chunk) > _LARGEST:
                    raise FileError(path, None, "gives over 2 GiB", "Save it in a file first")
                copy.write(chunk)
            yield Content(path, copy, dialect, notify)
    except OSError as error:
        raise unreadable(path, error) from None


def most_unpacked(packed: int) -> int:
    return max(_RATIO_FLOOR, _MOST_RATIO * packed)


def _count(data: bytes, character: str) -> int:
    # Over twice as fast as bytes.count.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))
