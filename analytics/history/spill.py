"""Arrays that go to a temporary file once there are many, and points filed in one by a number."""

import mmap
import os
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile, gettempdir
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints, Mask
from ceilometer_tiered.core import TieredError

_T = TypeVar("_T")

_MOST_IN_MEMORY = 144 << 20
_ROWS_AT_ONCE = 2_000_000


class ArrayFile:
    """The file goes when it is closed, or when the last of its arrays does."""

    def __init__(
        self, folder: Path | None, *, spills_all: bool = False, named: bool = False
    ) -> None:
        """A file that is `named` can be read by the Dask workers that its arrays are sent to."""
        self.folder = (folder or Path(gettempdir())).absolute()
        self._room = 0 if spills_all or named else _MOST_IN_MEMORY
        temporary = NamedTemporaryFile if named else TemporaryFile
        self._open: Callable[[], Any] = partial(temporary, prefix="tierctl-", dir=self.folder)

    def add(self, array: NDArray[Any]) -> "Stored":
        self._room -= array.nbytes
        if self._room >= 0 or not len(array):
            return array.copy()
        with self._remedied():
            offset = os.fstat(self.fileno()).st_size
            data = np.ascontiguousarray(array).data.cast("B")
            # Past the buffer, which on a full disk would fail again as the file is closed.
            while data:
                data = data[os.write(self.fileno(), data) :]
        return ArrayOnDisk(self, array.dtype, len(array), offset)

    def fileno(self) -> int:
        with self._remedied():
            return self._file.fileno()

    def close(self) -> None:
        if file := vars(self).get("_file"):
            file.close()

    def __getstate__(self) -> dict[str, object]:
        # Another host sees only what has reached the file server.
        os.fsync(self.fileno())
        return {"folder": self.folder, "_open": partial(open, self._file.name, "rb")}

    @cached_property
    def _file(self) -> IO[bytes]:
        file: IO[bytes] = self._open()
        weakref.finalize(self, file.close)
        return file

    @contextmanager
    def _remedied(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TieredError(
                f"temporary files cannot be kept in {self.folder}: {error.strerror or error}",
                "Name a folder with room for 50 bytes a sample, by --scratch or TMPDIR. "
                "Any Dask worker must see it at the same path, as the same user",
            ) from None


@dataclass(frozen=True, slots=True)
class ArrayOnDisk:
    """With as much of an array's interface as lets the two be used alike."""

    file: ArrayFile
    dtype: np.dtype[Any]
    length: int
    offset: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, cells: slice) -> "ArrayOnDisk":
        start, stop, _ = cells.indices(self.length)
        offset = self.offset + start * self.dtype.itemsize
        return ArrayOnDisk(self.file, self.dtype, max(0, stop - start), offset)

    def copy(self) -> NDArray[Any]:
        array = np.empty(self.length, self.dtype)
        os.preadv(self.file.fileno(), [array.data], self.offset)
        return array

    def view(self) -> NDArray[Any]:
        """For many small reads. Its pages count against the process's memory while it lives."""
        pages = mmap.mmap(self.file.fileno(), 0, prot=mmap.PROT_READ)
        return np.frombuffer(pages, self.dtype, self.length, self.offset)


Stored = NDArray[Any] | ArrayOnDisk


class Rows(NamedTuple):
    times: Ints
    values: Floats
    # What each float lacks of a whole number that it cannot hold.
    rests: NDArray[np.int16]

    @classmethod
    def merged(cls, parts: Sequence["Rows"]) -> "Rows":
        """In order of time, as the other methods want them."""
        rows = parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))
        is_sorted = (rows.times[1:] >= rows.times[:-1]).all()
        return rows if is_sorted else rows.at(np.argsort(rows.times, kind="stable"))

    def at(self, rows: Any) -> "Rows":
        return Rows(self.times[rows], self.values[rows], self.rests[rows])

    def firsts(self) -> Mask:
        """Whether each is the first at its time."""
        return np.append(True, self.times[1:] != self.times[:-1])

    def clashes(self) -> Ints:
        """The times that have several values."""
        differs = (np.diff(self.values) != 0) | (np.diff(self.rests) != 0)
        return np.unique(self.times[1:][differs & ~self.firsts()[1:]])

    def exactly(self) -> list[int | float]:
        pairs = zip(self.values.tolist(), self.rests.tolist(), strict=True)
        return [int(near) + rest if near % 1 == 0 else near for near, rest in pairs]


class Spill(ArrayFile):
    """Points in any order, sorted by their number a few million at a time."""

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        # By number: how many points it has, and its newest time.
        self.sizes, self.newest = Counter[int](), Counter[int]()
        self._pending: list[tuple[Any, ...]] = []
        self._waiting = 0
        # Each has the numbers in it, the row at which each starts, and the columns.
        self._chunks: list[list[Stored]] = []

    def file(self, numbers: Ints, rows: Rows) -> None:
        # NumPy sorts up to 16 bits by their radix, which is many times faster than Arrow.
        self._pending.append((numbers.astype(np.min_scalar_type(numbers.max(initial=0))), *rows))
        self._waiting += len(numbers)
        if self._waiting >= _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        numbers, *columns = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending, self._waiting = [], 0
        rows, sizes = Rows(*columns), np.bincount(numbers)
        if (numbers[1:] < numbers[:-1]).any():
            rows = rows.at(np.argsort(numbers, kind="stable"))
        present = np.flatnonzero(sizes)
        edges = np.append(0, sizes[present].cumsum())
        newest = np.maximum.reduceat(rows.times, edges[:-1])
        for number, size, time in np.array([present, sizes[present], newest]).T.tolist():
            self.sizes[number] += size
            self.newest[number] = max(self.newest[number], time)
        self._chunks.append([self.add(each) for each in (present, edges, *rows)])

    def load_each(self, groups: Sequence[Sequence[int]]) -> Iterator[dict[int, Rows]]:
        """The points of each group's numbers. Only a few million are loaded at a time."""
        for batch in in_batches((g, sum(map(self.sizes.__getitem__, g))) for g in groups):
            wanted, runs = np.concatenate(batch), defaultdict(list)
            for numbers, *others in self._chunks:
                if not len(at := np.flatnonzero(np.isin(present := numbers.view(), wanted))):
                    continue
                edges, *columns = (each.view() for each in others)
                spans = np.array([present[at], edges[at], edges[at + 1]]).T.tolist()
                for number, first, end in spans:
                    runs[number].append(Rows(*(each[first:end].copy() for each in columns)))
            yield from ({number: Rows.merged(runs[number]) for number in group} for group in batch)


def in_batches(sized: Iterable[tuple[_T, int]], most: int | None = None) -> Iterator[list[_T]]:
    """The items in order, in lists of a few million points each."""
    batch: list[_T] = []
    room = most or _ROWS_AT_ONCE
    for item, size in sized:
        batch.append(item)
        if (room := room - size) <= 0:
            yield batch
            batch, room = [], most or _ROWS_AT_ONCE
    if batch:
        yield batch
