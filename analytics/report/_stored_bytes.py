"""The bytes that points take at rest in Gnocchi, found by writing them as it does."""

from collections.abc import Sequence
from dataclasses import dataclass

import lz4.block
import numpy as np

from analytics.compute.arrays import Floats, Ints
from analytics.simulator import Track
from ceilometer_tiered.core import Kind

# Gnocchi keeps an aggregate in splits of this many steps, each compressed on its own.
_STEPS_A_SPLIT = 3600
# A letter that names the format.
_HEADER = 1


@dataclass(frozen=True)
class StoredBytes:
    """The size of the replayed part of every series' `mean`."""

    stock_points: int
    stock: int
    # With only the points that were delivered, as the add-on keeps them.
    sparse: int
    # With the skipped points filled in by the publisher.
    restored: int


def stored_bytes(tracks: Sequence[Track]) -> StoredBytes:
    points = stock = sparse = restored = 0
    for track in tracks:
        series = track.series
        cells = track.start + np.flatnonzero(~np.isnan(series.values[track.start :]))
        if not len(cells):
            continue
        ticks, values, sent = series.first + cells, series.values[cells], track.delivered[cells]
        points += len(cells)
        stock += size_in_gnocchi(ticks, values)
        sparse += size_in_gnocchi(ticks[sent], values[sent])
        sent[0] = True
        restored += size_in_gnocchi(ticks, _restored(series.kind, values, np.flatnonzero(sent)))
    return StoredBytes(points, stock, sparse, restored)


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


def _restored(kind: Kind, values: Floats, sent: Ints) -> Floats:
    """A counter rises in a straight line between the points that were sent. Others hold."""
    places = np.arange(len(values))
    if kind is Kind.CUMULATIVE:
        return np.asarray(np.interp(places, sent, values[sent]))
    return values[sent[np.searchsorted(sent, places, "right") - 1]]
