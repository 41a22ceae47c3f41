"""The replay log: one Parquet row for each reading that was taken."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.learning.track import Track
from ceilometer_tiered.files import replacing

_SCHEMA = pa.schema(
    {
        "timestamp": pa.timestamp("ms", "UTC"),
        "resource_id": pa.string(),
        "meter": pa.string(),
        "stored": pa.bool_(),
        "polled": pa.bool_(),
        "delivered": pa.bool_(),
    }
)
_SERIES_A_ROW_GROUP = 256


def write_log(tracks: Sequence[Track], path: Path) -> None:
    with replacing(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA) as writer:
        for start in range(0, len(tracks), _SERIES_A_ROW_GROUP):
            writer.write_table(_rows(tracks[start : start + _SERIES_A_ROW_GROUP]))


def _rows(tracks: Sequence[Track]) -> pa.Table:
    keys = [track.series.facts.key for track in tracks]
    read = [track.read for track in tracks]
    series_of_row = np.repeat(np.arange(len(tracks)), [each.sum() for each in read])
    times = np.concatenate([t.series.times[mask] for t, mask in zip(tracks, read, strict=True)])
    stored = np.concatenate([t.stored()[mask] for t, mask in zip(tracks, read, strict=True)])
    columns = [
        times * 1000,
        pa.array([key.resource_id for key in keys]).take(series_of_row),
        pa.array([key.meter for key in keys]).take(series_of_row),
        stored,
        np.ones_like(stored),
        stored,
    ]
    return pa.table(columns, schema=_SCHEMA)
