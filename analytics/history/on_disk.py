"""Series whose samples are read from a temporary file at each use, so that a fleet can be a list.

Whoever goes through such a fleet must let go of each series' arrays before taking the next.
"""

import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints
from analytics.history.grid import RegularSeries
from analytics.history.series import Points, SeriesHistory
from ceilometer_tiered.core import TieredError

_S = TypeVar("_S", SeriesHistory, RegularSeries)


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


class _OnDisk:
    _times: ArrayOnDisk
    _values: ArrayOnDisk

    def __init__(self, series: object, times: ArrayOnDisk, values: ArrayOnDisk) -> None:
        rest = {k: v for k, v in vars(series).items() if k not in ("times", "values", "exact")}
        vars(self).update(rest, _times=times, _values=values)

    @property
    def times(self) -> Ints:
        return self._times.read()

    @property
    def values(self) -> Floats:
        return self._values.read()


class _HistoryOnDisk(_OnDisk, SeriesHistory):
    def between(self, start: int | None, end: int | None) -> Self:
        times = self.times
        part = slice(*(None if at is None else np.searchsorted(times, at) for at in (start, end)))
        return type(self)(self, self._times.part(part), self._values.part(part))


class _RegularOnDisk(_OnDisk, RegularSeries):
    @property
    def end(self) -> int:
        return self.first + self._values.length

    def points(self, cells: slice) -> Points:
        return Points(self._times.part(cells).read(), self._values.part(cells).read())


def on_disk(fleet: Iterable[_S], folder: Path) -> list[_S]:
    file, kept = ArrayFile(folder), []
    for series in fleet:
        kind = _HistoryOnDisk if isinstance(series, SeriesHistory) else _RegularOnDisk
        kept.append(kind(series, file.add(series.times), file.add(series.values)))
    return kept  # type: ignore[return-value]


def kept_like(model: SeriesHistory | RegularSeries, fleet: Iterable[_S]) -> list[_S]:
    """The series in memory or on disk, whichever the model is."""
    return on_disk(fleet, model._values.file.folder) if isinstance(model, _OnDisk) else list(fleet)
