"""Series whose samples are read from a temporary file at each use, so that a fleet can be a list.

Whoever goes through such a fleet must let go of each series' arrays before taking the next.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from analytics.common.arrays import Floats, Ints
from analytics.history.grid import RegularSeries
from analytics.history.series import Points, SeriesHistory
from analytics.history.spill import ArrayFile, Stored

_S = TypeVar("_S", SeriesHistory, RegularSeries)


class _OnDisk:
    _times: Stored
    _values: Stored
    _folder: Path

    def __init__(self, series: object, times: Stored, values: Stored, folder: Path) -> None:
        rest = {k: v for k, v in vars(series).items() if k not in ("times", "values", "exact")}
        vars(self).update(rest, _times=times, _values=values, _folder=folder)

    @property
    def times(self) -> Ints:
        return self._times.copy()

    @property
    def values(self) -> Floats:
        return self._values.copy()


class _HistoryOnDisk(_OnDisk, SeriesHistory):
    def between(self, start: int | None, end: int | None) -> Self:
        times = self.times
        part = slice(*(None if at is None else np.searchsorted(times, at) for at in (start, end)))
        return type(self)(self, self._times[part], self._values[part], self._folder)


class _RegularOnDisk(_OnDisk, RegularSeries):
    @property
    def end(self) -> int:
        return self.first + len(self._values)

    def points(self, cells: slice) -> Points:
        return Points(self._times[cells].copy(), self._values[cells].copy())


def on_disk(fleet: Iterable[_S], folder: Path) -> list[_S]:
    file, kept = ArrayFile(folder, spills_all=True), []
    for series in fleet:
        kind = _HistoryOnDisk if isinstance(series, SeriesHistory) else _RegularOnDisk
        kept.append(kind(series, file.add(series.times), file.add(series.values), folder))
    return kept  # type: ignore[return-value]


def kept_like(model: SeriesHistory | RegularSeries, fleet: Iterable[_S]) -> list[_S]:
    """The series in memory or on disk, whichever the model is."""
    return on_disk(fleet, model._folder) if isinstance(model, _OnDisk) else list(fleet)
