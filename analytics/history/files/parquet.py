"""Parquet files, a batch at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.history.files.columns import METADATA, REQUIRED, role_of
from analytics.history.files.content import Content
from analytics.history.files.table import Table, arrow_copy, column_of
from analytics.history.series import History
from ceilometer_tiered.files import FileError, replacing

_BATCH_ROWS = 500_000
_BATCH_CELLS = 8_000_000
# A few kilobytes of Parquet can stand for billions of rows. Even a flat series takes more room.
_MOST_ROWS_A_BYTE, _ROWS_FLOOR = 1000, 10_000_000


def parquet_tables(content: Content) -> Iterator[Table]:
    path = content.path

    def error(before: int, row: int | None, cause: str, remedy: str) -> FileError:
        place = "" if row is None else f"row {before + row + 1}: "
        return FileError(path, None, place + cause, remedy)

    source = path if path.is_file() and not content.unpack else arrow_copy(content.whole())
    try:
        schema = pq.read_schema(source)
        for field in schema:
            if field.type.num_fields and role_of(field.name) in REQUIRED:
                cause = f"the column {field.name!r} is nested"
                raise error(0, None, cause, "Give it one value a row")
        flat = [field.name for field in schema if not field.type.num_fields]
        texts = [name for name in flat if role_of(name) not in ("timestamp", "value")]
        with pq.ParquetFile(source, read_dictionary=texts, pre_buffer=False) as file:
            before, rows = 0, file.metadata.num_rows
            if rows > max(_ROWS_FLOOR, _MOST_ROWS_A_BYTE * content.size):
                cause = f"has {rows:,} rows in only {content.size:,} bytes"
                raise error(0, None, cause, "Check that it is history, or save it as CSV")
            for batch in file.iter_batches(
                min(_BATCH_ROWS, _BATCH_CELLS // (len(schema) or 1) + 1)
            ):
                table = pa.table(batch).flatten()
                columns = [_as_cells(column.chunk(0)) for column in table.columns]
                continued = before + len(batch) < rows
                yield Table(
                    table.column_names, columns, partial(error, before), continued=continued
                )
                before += len(batch)
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as failure:
        cause = f"cannot be read as Parquet history: {str(failure).strip().rstrip('.')}"
        raise error(0, None, cause, "Check the columns' types, or export it again") from None


def _as_cells(column: pa.Array) -> pa.Array:
    """A list or a map as text, since it may be the labels that tell series apart."""
    return column_of(column.to_pylist()) if pa.types.is_nested(column.type) else column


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
