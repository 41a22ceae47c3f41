"""Parquet files, a batch at a time."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from analytics.history.files.columns import REQUIRED, role_of
from analytics.history.files.content import Content
from analytics.history.files.table import Table, arrow_copy, column_of
from ceilometer_tiered.files import FileError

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
