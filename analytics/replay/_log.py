"""The replay log: one Parquet row for each poll that found a sample."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.simulator import Track
from ceilometer_tiered.files import replacing

_SCHEMA = pa.schema(
    {
        "timestamp": pa.timestamp("ms", "UTC"),
        "resource_id": pa.string(),
        "meter": pa.string(),
        "stored": pa.bool_(),
    }
)
_SERIES_A_ROW_GROUP = 256


def write_log(tracks: Sequence[Track], path: Path) -> None:
    with replacing(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA) as writer:
        for start in range(0, len(tracks), _SERIES_A_ROW_GROUP):
            writer.write_table(_rows(tracks[start : start + _SERIES_A_ROW_GROUP]))


def _rows(tracks: Sequence[Track]) -> pa.Table:
    keys = [track.series.facts.key for track in tracks]
    series_of_row = np.repeat(np.arange(len(tracks)), [track.polled.sum() for track in tracks])
    columns = [
        np.concatenate([track.series.times[track.polled] for track in tracks]) * 1000,
        pa.array([key.resource_id for key in keys]).take(series_of_row),
        pa.array([key.meter for key in keys]).take(series_of_row),
        np.concatenate([track.stored[track.polled] for track in tracks]),
    ]
    return pa.table(columns, schema=_SCHEMA)
