"""Points in any order, filed by a number. Past a few million, they go to temporary files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints
from analytics.history.on_disk import using

_T = TypeVar("_T")

_MOST_IN_MEMORY = 8_000_000
_ROWS_AT_ONCE = 2_000_000


class Rows(NamedTuple):
    times: Ints
    values: Floats
    # What each float lacks of a whole number that it cannot hold.
    rests: NDArray[np.int16]

    def at(self, rows: Any) -> "Rows":
        return Rows(self.times[rows], self.values[rows], self.rests[rows])

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Chunks:
    """Arrow tables, or files of them, with a row of lists for each number. A worker can load it."""

    # Each with its least and its greatest number.
    tables: Sequence[tuple[int, int, pa.RecordBatch | Path]]

    def load(self, numbers: Sequence[int]) -> dict[int, Rows]:
        found, wanted = defaultdict(list), np.array(numbers)
        for least, greatest, table in self.tables:
            if not ((least <= wanted) & (wanted <= greatest)).any():
                continue
            if isinstance(table, Path):
                with using(table.parent), pa.memory_map(str(table)) as file:
                    table = pa.ipc.open_file(file).get_batch(0)
            times, values, rests = (table[name].values.to_numpy() for name in Rows._fields)
            present, edges = table["number"].to_numpy(), table["times"].offsets.to_numpy()
            at = np.flatnonzero(np.isin(present, wanted))
            for number, first, end in np.array([present[at], edges[at], edges[at + 1]]).T.tolist():
                # Copies, so that the file's pages do not stay in this process's memory.
                run = times[first:end].copy(), values[first:end].copy(), rests[first:end].copy()
                found[number].append(Rows(*run))
        return {number: Rows.joined(runs) for number, runs in found.items()}


class Spill(ExitStack):
    def __init__(self, scratch: Path | None = None, *, is_shared: bool = False) -> None:
        """What `is_shared` with other processes is all kept in files."""
        super().__init__()
        self.scratch = (scratch or Path(gettempdir())).absolute()
        # By number: how many points it has, and its newest time.
        self.sizes: Ints = np.zeros(0, np.int64)
        self.newest: Ints = np.zeros(0, np.int64)
        self._room = 0 if is_shared else _MOST_IN_MEMORY
        self._folder: Path | None = None
        self._pending: list[tuple[Ints, Rows]] = []
        self._waiting = 0
        self._tables: list[tuple[int, int, pa.RecordBatch | Path]] = []

    def add(self, numbers: Ints, rows: Rows) -> None:
        # NumPy sorts up to 16 bits by their radix, which is many times faster.
        self._pending.append((numbers.astype(np.min_scalar_type(numbers.max(initial=0))), rows))
        self._waiting += len(numbers)
        if self._waiting >= _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> Chunks:
        """All that has been added so far."""
        if self._waiting:
            numbers = np.concatenate([each for each, _ in self._pending])
            table = self._kept(self._sorted(numbers))
            self._tables.append((int(numbers.min()), int(numbers.max()), table))
        self._pending, self._waiting = [], 0
        return Chunks(list(self._tables))

    def load_each(self, groups: Sequence[Sequence[int]]) -> Iterator[dict[int, Rows]]:
        """The points of each group's numbers. Only a few million are loaded at a time."""
        chunks = self.flush()
        for batch in in_batches([(group, self.sizes[list(group)].sum()) for group in groups]):
            loaded = chunks.load([number for group in batch for number in group])
            yield from ({number: loaded[number] for number in group} for group in batch)

    def _sorted(self, numbers: Ints) -> pa.RecordBatch:
        rows = Rows.joined([each for _, each in self._pending])
        if (numbers[1:] < numbers[:-1]).any():
            rows = rows.at(order := np.argsort(numbers, kind="stable"))
            numbers = numbers[order]
        edges = np.append(
            np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1])), len(numbers)
        )
        present = numbers[edges[:-1]].astype(np.int64)
        more = (0, max(0, present[-1] + 1 - len(self.sizes)))
        self.sizes, self.newest = np.pad(self.sizes, more), np.pad(self.newest, more)
        self.sizes[present] += np.diff(edges)
        newest = np.maximum.reduceat(rows.times, edges[:-1])
        self.newest[present] = np.maximum(self.newest[present], newest)
        lists = [pa.LargeListArray.from_arrays(edges, each) for each in rows]
        return pa.record_batch([present, *lists], names=["number", *Rows._fields])

    def _kept(self, table: pa.RecordBatch) -> pa.RecordBatch | Path:
        self._room -= self._waiting
        if self._room >= 0:
            return table
        with using(self.scratch / "tierctl"):
            if self._folder is None:
                folder = TemporaryDirectory(
                    "", "tierctl-", self.scratch, ignore_cleanup_errors=True
                )
                self._folder = Path(self.enter_context(folder))
            path = self._folder / str(len(self._tables))
            with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write(table)
        return path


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
