"""Series whose samples are read from a temporary file at each use, so that a fleet can be a list.

Whoever goes through such a fleet must let go of each series' arrays before taking the next.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Self, TypeVar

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

    @property
    def size(self) -> int:
        return len(self._values)


class _HistoryOnDisk(_OnDisk, SeriesHistory):
    def _cut(self, part: slice) -> Self:
        return type(self)(self, self._times[part], self._values[part], self._folder)


class _RegularOnDisk(_OnDisk, RegularSeries):
    @property
    def end(self) -> int:
        return self.first + self.size

    def points(self, cells: slice) -> Points:
        return Points(self._times[cells].copy(), self._values[cells].copy())


def on_disk(fleet: Iterable[_S], file: ArrayFile) -> list[_S]:
    kept = []
    for series in fleet:
        kind = _HistoryOnDisk if isinstance(series, SeriesHistory) else _RegularOnDisk
        kept.append(kind(series, file.add(series.times), file.add(series.values), file.folder))
    return kept  # type: ignore[return-value]


def kept_like(model: SeriesHistory | RegularSeries, fleet: Iterable[_S]) -> list[_S]:
    """The series in memory or on disk, whichever the model is."""
    if isinstance(model, _OnDisk):
        return on_disk(fleet, ArrayFile(model._folder, spills_all=True))
    return list(fleet)
