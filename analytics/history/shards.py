"""A history in parts, of which only a few are in memory at once, or on disk.

Whoever goes through such a fleet must let go of each series' arrays before taking the next.
"""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints
from analytics.common.parallel import Runner, in_threads, progress
from analytics.history.grid import RegularSeries, usual_steps
from analytics.history.series import History, Points, SeriesHistory, between
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of

_S = TypeVar("_S", SeriesHistory, RegularSeries)

_R = TypeVar("_R")
_V = TypeVar("_V")

Shard = Callable[[], History]

_SAMPLES_A_SHARD = 1_000_000
_MOST_SAMPLES_IN_MEMORY = 12_000_000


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


class ShardExtent(NamedTuple):
    """What is known of a series without its samples, and the number of the shard that has them."""

    facts: Facts
    first: int
    last: int
    step: int | None
    samples: int
    shard: int


@dataclass(frozen=True, eq=False)
class Shards:
    """A history in parts. All the series of one owner are in one shard."""

    parts: Sequence[Shard]
    run: Runner = in_threads
    scratch: Path | None = None

    def map(self, work: Callable[[History], _R], doing: str) -> Iterator[_R]:
        return self.run(partial(_apply, work), self.parts, doing)

    def map_with(
        self,
        work: Callable[[History, dict[SeriesKey, _V]], _R],
        values: Mapping[SeriesKey, _V],
        doing: str,
    ) -> Iterator[_R]:
        """Work on just the series that have a value. Each shard is sent only its own values."""
        shares: dict[int, dict[SeriesKey, _V]] = {}
        for each in self.extents:
            if each.facts.key in values:
                shares.setdefault(each.shard, {})[each.facts.key] = values[each.facts.key]
        jobs = [(self.parts[number], share) for number, share in shares.items()]
        return self.run(partial(_apply_with, work), jobs, doing)

    def load(self, keys: Iterable[SeriesKey] | None = None) -> History:
        """These series or all, by resource and meter. Many are read from `scratch` at each use."""
        wanted = {each.facts.key for each in self.extents} if keys is None else set(keys)
        samples = sum(each.samples for each in self.extents if each.facts.key in wanted)
        if self.scratch and samples > _MOST_SAMPLES_IN_MEMORY:
            parts = progress(self.parts, "loading series", "parts")
            history = on_disk(
                (s for part in parts for s in part() if s.key in wanted), self.scratch
            )
        else:
            loaded = self.map_with(_whole, dict.fromkeys(wanted), "loading series")
            history = [series for part in loaded for series in part]
        return sorted(history, key=lambda each: each.key)

    def between(self, start: int | None, end: int | None) -> "Shards":
        if start is None and end is None:
            return self
        return self.through(partial(between, start=start, end=end))

    def through(self, change: Callable[[History], History]) -> "Shards":
        """The shards with a change made to each.

        The change is made each time that a shard is loaded.
        """
        return replace(self, parts=[partial(_apply, change, part) for part in self.parts])

    @cached_property
    def extents(self) -> list[ShardExtent]:
        """Every series, by resource and meter."""
        found = self.run(_measure, list(enumerate(self.parts)), "listing series")
        return sorted((each for part in found for each in part), key=lambda each: each.facts.key)

    @cached_property
    def span(self) -> tuple[int, int]:
        return min(each.first for each in self.extents), max(each.last for each in self.extents)

    @cached_property
    def steps(self) -> dict[str, int]:
        """Each meter's interval."""
        return usual_steps([(e.facts.key.meter, e.step, e.samples) for e in self.extents])


def as_shards(history: History | Shards) -> Shards:
    if isinstance(history, Shards):
        return history
    owners: dict[str, History] = {}
    for series in history:
        owners.setdefault(owner_of(series.key.resource_id), []).append(series)
    parts: list[History] = []
    room = 0
    for siblings in owners.values():
        if room <= 0:
            parts.append([])
            room = _SAMPLES_A_SHARD
        parts[-1] += siblings
        room -= sum(len(series.times) for series in siblings)
    return Shards([part.copy for part in parts])


def _apply(work: Callable[[History], _R], shard: Shard) -> _R:
    return work(shard())


def _apply_with(
    work: Callable[[History, dict[SeriesKey, _V]], _R], job: tuple[Shard, dict[SeriesKey, _V]]
) -> _R:
    shard, values = job
    return work([series for series in shard() if series.key in values], values)


def _whole(history: History, _: Mapping[SeriesKey, None]) -> History:
    return history


def _measure(job: tuple[int, Shard]) -> list[ShardExtent]:
    number, shard = job
    return [
        ShardExtent(s.facts, int(s.times[0]), int(s.times[-1]), s.step, len(s.times), number)
        for s in shard()
    ]
