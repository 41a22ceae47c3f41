"""What a replay would leave in a Gnocchi with the add-on, worked out without a Gnocchi."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from analytics.compute.arrays import Floats, Ints
from analytics.simulator import Track
from ceilometer_tiered.core import Kind
from gnocchi_tiered.journal_format import RECORD, pack

_POINTS_A_SPLIT = 3600
# A letter for the format, and LZ4's note of the length.
_SPLIT_HEADER = 5


@dataclass(frozen=True)
class AtRest:
    """Shares of stock's, under Ceilometer's default archive policies, with one host's heartbeat."""

    points: float
    size: float


def at_rest(tracks: Sequence[Track]) -> AtRest:
    random = np.random.default_rng(0)
    points, size = np.zeros((2, 2))
    for track in tracks:
        series, is_counter = track.series, track.series.kind is Kind.CUMULATIVE
        known = track.start + np.flatnonzero(~np.isnan(series.values[track.start :]))
        kept = known[track.delivered[known]]
        points += len(known), len(kept)
        size[0] += bytes_of_aggregates(series.first + known, series.values[known], is_counter)
        size[1] += _bytes_of_splits(series.first + kept, series.values[kept])
        size[1] += _bytes_of_journal(series.times[kept], series.values[kept], random)
    ticks = np.unique(np.concatenate([track.series.times[track.start :] for track in tracks]))
    points[1] += len(ticks)
    size[1] += _bytes_of_journal(ticks, np.zeros(len(ticks)), random)
    return AtRest(points[1] / points[0], size[1] / size[0])


def bytes_of_aggregates(buckets: Ints, values: Floats, is_counter: bool) -> int:
    """Of a metric's `mean` and a counter's `rate:mean`, which only neighbouring buckets have."""
    rated = (np.diff(buckets) == 1) & is_counter
    return _bytes_of_splits(buckets, values) + _bytes_of_splits(
        buckets[1:][rated], np.diff(values)[rated]
    )


def _bytes_of_splits(buckets: Ints, values: Floats) -> int:
    size, (splits, offsets) = 0, np.divmod(buckets, _POINTS_A_SPLIT)
    for split in np.unique(splits):
        steps = np.diff(offsets[splits == split], prepend=0).astype("<u2")
        payload = steps.tobytes() + values[splits == split].astype("<f8").tobytes()
        size += _SPLIT_HEADER + len(pa.compress(payload, "lz4_raw"))
    return size


def _bytes_of_journal(times: Ints, values: Floats, random: np.random.Generator) -> int:
    records = np.zeros(len(times), RECORD)
    # A real tick is up to a second late, which a journal has to store.
    records["time"], records["value"] = (
        times * 1000 + random.integers(1000, size=len(times)),
        values,
    )
    return len(pack(records))
