"""A stretch of one metric at one granularity: stock's points, and the readings behind them.

Only the points that the readings do not give are stored. So an answer never depends on the
readings being whole or their times exact, and the usual chunk holds nothing but readings.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gnocchi_tiered import series
from gnocchi_tiered.packing import pack_series, unpack_series
from gnocchi_tiered.series import EMPTY, Series, nanoseconds, times

Packed = list[Any]

NOTHING: Packed = [[], [], {}]


@dataclass(frozen=True)
class Chunk:
    """`fast` has the readings that stock would not have had."""

    points: Mapping[str, Series] = field(default_factory=dict)
    readings: Series = field(default_factory=lambda: EMPTY)
    fast: Series = field(default_factory=lambda: EMPTY)

    def __len__(self) -> int:
        return max(map(len, self._parts))

    @property
    def first(self) -> int:
        return min(int(times(part)[0]) for part in self._parts if len(part))

    @property
    def _parts(self) -> list[Series]:
        return [self.readings, self.fast, *self.points.values()]

    def between(self, start: int | None, stop: int | None = None) -> "Chunk":
        return Chunk(
            {method: series.between(each, start, stop) for method, each in self.points.items()},
            series.between(self.readings, start, stop),
            series.between(self.fast, start, stop),
        )

    def without_expired(self, expired: Mapping[str, int]) -> "Chunk":
        """Stock expires each method by itself. The readings go with the first."""
        oldest = max(expired.values(), default=None)
        return Chunk(
            {m: series.between(each, expired.get(m)) for m, each in self.points.items()},
            series.between(self.readings, oldest),
            series.between(self.fast, oldest),
        )

    def overlaid_by(self, new: "Chunk") -> "Chunk":
        return Chunk(
            {
                method: series.overlay(
                    self.points.get(method, EMPTY), new.points.get(method, EMPTY)
                )
                for method in {*self.points, *new.points}
            },
            series.overlay(self.readings, new.readings),
            series.overlay(self.fast, new.fast),
        )

    def pack(self, granularity: Any) -> Packed:
        differences = {}
        for method, points in sorted(self.points.items()):
            derived = series.aggregate(self.readings, method, granularity)
            differences[method] = list(map(pack_series, _differences(points, derived)))
        return [pack_series(self.readings), pack_series(self.fast), differences]

    @classmethod
    def unpack(cls, packed: Packed, granularity: Any) -> "Chunk":
        readings = unpack_series(packed[0])
        points = {method: _points(readings, packed, method, granularity) for method in packed[2]}
        return cls(points, readings, unpack_series(packed[1]))


def unpack_points(
    packed: Packed, method: str, granularity: Any, start: int, stop: int | None
) -> Series:
    """One method's, in a range of whole buckets."""
    if method not in packed[2]:
        return EMPTY
    # A rate needs the bucket before.
    readings = series.between(unpack_series(packed[0]), start - nanoseconds(granularity), stop)
    return series.between(_points(readings, packed, method, granularity), start, stop)


def unpack_readings(packed: Packed) -> Series:
    """The fast ones too."""
    return series.overlay(unpack_series(packed[1]), unpack_series(packed[0]))


def _points(readings: Series, packed: Packed, method: str, granularity: Any) -> Series:
    added, removed = map(unpack_series, packed[2][method])
    derived = series.aggregate(readings, method, granularity)
    if len(removed):
        derived = derived[~np.isin(times(derived), times(removed))]
    return series.overlay(derived, added)


def _differences(points: Series, derived: Series) -> tuple[Series, Series]:
    """The points to add to `derived` or replace in it, and those to remove from it."""
    if not len(derived) or not len(points):
        return points, derived
    nearest = times(derived).searchsorted(times(points)).clip(max=len(derived) - 1)
    is_there = times(derived)[nearest] == times(points)
    is_equal = derived["values"].view(np.int64)[nearest] == points["values"].view(np.int64)
    is_removed = np.ones(len(derived), bool)
    is_removed[nearest[is_there]] = False
    return points[~(is_there & is_equal)], derived[is_removed]
