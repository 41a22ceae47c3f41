"""The bytes that points take at rest in Gnocchi, found by writing them as it does."""

from collections.abc import Sequence
from dataclasses import dataclass

import lz4.block
import numpy as np

from analytics.compute.arrays import Floats, Ints
from analytics.simulator import Track

# Gnocchi keeps an aggregate in splits of this many steps, each compressed on its own.
_STEPS_A_SPLIT = 3600
# A letter that names the format.
_HEADER = 1


@dataclass(frozen=True)
class StoredBytes:
    """The size of the replayed part of every series' `mean`."""

    points: int
    stock: int
    aggregated: int


def stored_bytes(tracks: Sequence[Track]) -> StoredBytes:
    """The tracks have every sample read, under aggregated storage."""
    points = stock = aggregated = 0
    for track in tracks:
        series = track.series
        cells = track.start + np.flatnonzero(~np.isnan(series.values[track.start :]))
        values = track.sent() if track.is_aggregated else series.values
        points += len(cells)
        stock += size_in_gnocchi(series.first + cells, series.values[cells])
        aggregated += size_in_gnocchi(series.first + cells, values[cells])
    return StoredBytes(points, stock, aggregated)


def size_in_gnocchi(ticks: Ints, values: Floats) -> int:
    """Each split is its points' distances in steps as 16 bits, and then their values as 64."""
    size = 0
    edges = np.flatnonzero(np.diff(ticks // _STEPS_A_SPLIT)) + 1
    for at, part in zip(np.split(ticks, edges), np.split(values, edges), strict=True):
        if len(at):
            distances = np.diff(at % _STEPS_A_SPLIT, prepend=0).astype("<u2")
            payload = distances.tobytes() + part.astype("<f8").tobytes()
            size += _HEADER + len(lz4.block.compress(payload))
    return size
