"""Parquet files, a batch at a time."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.history._collector import Collector
from analytics.history._columns import METADATA, find_columns
from analytics.history._dialect import CellError
from analytics.history._series import History
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._files.text import FileError, replacing

MAGIC = b"PAR1"
_BATCH_ROWS = 4_000_000


def read_parquet(path: Path, collector: Collector) -> None:
    rows_before = 0
    try:
        schema = pq.read_schema(path)
        columns = {name: schema.names[index] for name, index in find_columns(schema.names).items()}
        for header in columns.values():
            if pa.types.is_nested(schema.field(header).type):
                raise TieredError(f"the column {header!r} is nested", "Give it one value a row")
        labels = [header for name, header in columns.items() if name not in ("timestamp", "value")]
        with pq.ParquetFile(path, read_dictionary=labels) as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=list(columns.values())):
                collector.add(path, {name: batch[header] for name, header in columns.items()})
                rows_before += len(batch)
    except CellError as error:
        cause = f"row {rows_before + error.row + 1}: {error.cause}"
        raise FileError(path, None, cause, error.remedy) from None
    except TieredError as error:
        raise FileError(path, None, error.cause, error.remedy) from None
    except (pa.ArrowException, OSError) as error:
        cause = f"cannot be read as Parquet history: {str(error).strip().rstrip('.')}"
        raise FileError(path, None, cause, "Check the columns' types, or export it again") from None


def write_parquet(history: History, path: Path) -> None:
    """Write history in the plain form."""
    series_of_row = np.repeat(np.arange(len(history)), [len(series.times) for series in history])

    def repeated(labels: list[str | None]) -> pa.Array:
        return pa.array(labels, pa.string()).dictionary_encode().take(series_of_row)

    times = np.concatenate([series.times for series in history])
    columns = {
        "timestamp": pa.array(times, pa.timestamp("s", "UTC")),
        "resource_id": repeated([series.key.resource_id for series in history]),
        "meter": repeated([series.key.meter for series in history]),
        "value": np.concatenate([series.values for series in history]),
        "type": repeated([str(series.kind) for series in history]),
        "project_id": repeated([series.facts.project_id for series in history]),
    }
    for name in sorted({name for series in history for name in series.facts.metadata}):
        columns[METADATA + name] = repeated([series.facts.metadata.get(name) for series in history])
    with replacing(path) as scratch:
        pq.write_table(pa.table(columns), scratch)
