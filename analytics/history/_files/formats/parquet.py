"""Parquet files, a batch at a time."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.history._files.inference.cells import arrow_copy
from analytics.history._files.inference.columns import METADATA, REQUIRED, role_of
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import Table
from analytics.history.series import History
from ceilometer_tiered.files import FileError, replacing

MAGIC = b"PAR1"
_BATCH_ROWS = 4_000_000
_BATCH_CELLS = 32_000_000
_BYTES_A_SAMPLE = 16


def read_parquet(intake: TableImporter, data: bytes | None = None) -> None:
    layout = None
    try:
        for table in _batches(intake, intake.path if data is None else arrow_copy(data)):
            layout = intake.add(table, layout)
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        cause = f"cannot be read as Parquet history: {str(error).strip().rstrip('.')}"
        remedy = "Check the columns' types, or export it again"
        raise FileError(intake.path, None, cause, remedy) from None


def _batches(intake: TableImporter, source: Path | pa.Buffer) -> Iterator[Table]:
    def error(before: int, row: int | None, cause: str, remedy: str) -> FileError:
        place = "" if row is None else f"row {before + row + 1}: "
        return FileError(intake.path, None, place + cause, remedy)

    headers = _flat_columns(intake, pq.read_schema(source))
    labels = [name for name in headers if role_of(name) not in (None, "timestamp", "value")]
    with pq.ParquetFile(source, read_dictionary=labels) as file:
        _require_room(intake.path, file.metadata.num_rows)
        before = 0
        size = min(_BATCH_ROWS, _BATCH_CELLS // max(len(headers), 1) + 1)
        for batch in file.iter_batches(size, columns=headers):
            yield Table(batch.schema.names, batch.columns, partial(error, before))
            before += len(batch)


def _flat_columns(intake: TableImporter, schema: pa.Schema) -> list[str]:
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    for name in nested:
        if role_of(name) in REQUIRED:
            cause = f"the column {name!r} is nested"
            raise FileError(intake.path, None, cause, "Give it one value a row")
        intake.notify(f"the nested column {name!r} is not read")
    return [name for name in schema.names if name not in nested]


def _require_room(path: Path, rows: int) -> None:
    """Refuse a file that would not fit in memory.

    A few kilobytes of Parquet can stand for billions of rows.
    """
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if rows * _BYTES_A_SAMPLE > memory:
        cause = f"has {rows:,} rows, more than this machine's memory holds"
        raise FileError(path, None, cause, "Give less history, or use a larger machine")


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
