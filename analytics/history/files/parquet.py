"""Parquet files, a batch at a time."""

from collections.abc import Iterator
from functools import partial
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from analytics.history.files.columns import REQUIRED, role_of
from analytics.history.files.content import Content
from analytics.history.files.table import Place, Table, arrow_copy, column_of

_BATCH_ROWS, _BATCH_CELLS = 500_000, 8_000_000
# A few kilobytes of Parquet can stand for billions of rows. Even a flat series takes more room.
_MOST_ROWS_A_BYTE, _ROWS_FLOOR = 1000, 10_000_000


def parquet_tables(content: Content) -> Iterator[Table]:
    is_plain = content.path.is_file() and not content.packing
    source, before = content.path if is_plain else arrow_copy(content.whole()), 0
    try:
        schema = pq.read_schema(source)
        for field in schema:
            if field.type.num_fields and role_of(field.name) in REQUIRED:
                cause = f"the column {field.name!r} is nested"
                raise content.error(cause, "Give it one value a row")
        flat = (field.name for field in schema if not field.type.num_fields)
        texts = [name for name in flat if role_of(name) not in ("timestamp", "value")]
        with pq.ParquetFile(source, read_dictionary=texts, pre_buffer=False) as file:
            rows = file.metadata.num_rows
            if rows > max(_ROWS_FLOOR, _MOST_ROWS_A_BYTE * content.size):
                cause = f"has {rows:,} rows in only {content.size:,} bytes"
                raise content.error(cause, "Check that it is history, or save it as CSV")
            for batch in file.iter_batches(min(_BATCH_ROWS, _BATCH_CELLS // (len(schema) + 1))):
                table = pa.table(batch).flatten()
                columns = [_as_cells(column.chunk(0)) for column in table.columns]
                yield Table(table.column_names, columns, partial(_place, before))
                before += len(batch)
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as failure:
        cause = f"cannot be read as Parquet history: {str(failure).strip().rstrip('.')}"
        raise content.error(cause, "Check the columns' types, or export it again") from None


def _place(before: int, row: int | None) -> Place:
    return None, "" if row is None else f"row {before + row + 1}: "


def _as_cells(column: pa.Array) -> pa.Array:
    """A list, a map or a UUID as text, since it may tell series apart."""
    column = getattr(column, "storage", column)
    # Arrow's other layouts of text lack some of its functions.
    if column.type in (pa.large_string(), pa.string_view(), pa.binary_view()):
        return column.cast(pa.string())
    if column.type == pa.binary(16):
        ids = column.dictionary_encode()
        names = [str(UUID(bytes=each)) for each in ids.dictionary.to_pylist()]
        return pa.DictionaryArray.from_arrays(ids.indices, pa.array(names, pa.string()))
    return column_of(column.to_pylist()) if pa.types.is_nested(column.type) else column
