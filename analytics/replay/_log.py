"""The replay log: one Parquet row for each poll or look that found a sample."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from analytics.simulator import Track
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
    read = [track.polled | track.looked for track in tracks]
    series_of_row = np.repeat(np.arange(len(tracks)), [each.sum() for each in read])

    def column(cells: Callable[[Track], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([cells(t)[mask] for t, mask in zip(tracks, read, strict=True)])

    columns = [
        column(lambda track: track.series.times) * 1000,
        pa.array([key.resource_id for key in keys]).take(series_of_row),
        pa.array([key.meter for key in keys]).take(series_of_row),
        *(column(attrgetter(name)) for name in ("stored", "polled", "delivered")),
    ]
    return pa.table(columns, schema=_SCHEMA)
