"""A stretch of one metric at one granularity: stock's points, and the readings behind them.

Only the points that the readings do not give are stored. So an answer never depends on the
readings being whole or their times exact, and the usual chunk holds nothing but readings.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gnocchi_tiered import series
from gnocchi_tiered.packing import pack_series, unpack_series
from gnocchi_tiered.series import EMPTY, Series, times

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
    def unpack(
        cls, packed: Packed, granularity: Any, methods: Iterable[str] | None = None
    ) -> "Chunk":
        """With `methods`, only their points. The fast readings are left out if there are any."""
        readings, differences = unpack_series(packed[0]), packed[2]
        points = {}
        for method in differences.keys() & (differences if methods is None else methods):
            added, removed = map(unpack_series, differences[method])
            derived = series.aggregate(readings, method, granularity)
            if len(removed):
                derived = derived[~np.isin(times(derived), times(removed))]
            points[method] = series.overlay(derived, added)
        return cls(points, readings, EMPTY if methods else unpack_series(packed[1]))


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
