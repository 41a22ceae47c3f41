"""Series whose samples are read from a temporary file at each use, so that a fleet can be a list.

Whoever goes through such a fleet must let go of each series' arrays before taking the next.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from analytics.compute.arrays import Floats, Ints
from analytics.compute.scratch import ArrayFile, ArrayOnDisk
from analytics.history.series.grid import RegularSeries
from analytics.history.series.samples import Points, SeriesHistory

_S = TypeVar("_S", SeriesHistory, RegularSeries)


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
