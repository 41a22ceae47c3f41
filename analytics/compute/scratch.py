"""Temporary files, for what does not fit in memory."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ceilometer_tiered.core import TieredError

__all__ = ["ArrayFile", "ArrayOnDisk", "using"]


@contextmanager
def using(path: Path) -> Iterator[None]:
    """Name the remedy for whatever goes wrong with this temporary file or folder."""
    try:
        yield
    except OSError as error:
        raise TieredError(
            f"temporary files cannot be kept in {path.parent}: {error.strerror or error}",
            "Name a folder with room for 50 bytes a sample, by --scratch or TMPDIR. "
            "Any Dask worker must see it at the same path, as the same user",
        ) from None


class ArrayFile:
    """A file with no name, which goes when the last of its arrays does.

    It is read and not mapped, since mapped pages count against a process's memory.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with using(folder / "arrays"):
            self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, array: NDArray[Any]) -> "ArrayOnDisk":
        offset = self._file.tell()
        with using(self.folder / "arrays"):
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        return ArrayOnDisk(self, offset, len(array), array.dtype)

    def read(self, offset: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        array = np.empty(length, dtype)
        os.preadv(self._file.fileno(), [array.data], offset)
        return array


@dataclass(frozen=True, slots=True)
class ArrayOnDisk:
    file: ArrayFile
    offset: int
    length: int
    dtype: np.dtype[Any]

    def read(self) -> NDArray[Any]:
        return self.file.read(self.offset, self.length, self.dtype)

    def part(self, cells: slice) -> "ArrayOnDisk":
        start, stop, _ = cells.indices(self.length)
        offset = self.offset + start * self.dtype.itemsize
        return ArrayOnDisk(self.file, offset, max(0, stop - start), self.dtype)
