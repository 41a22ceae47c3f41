"""Parquet files in the plain form, cut into pieces that can be read apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.history._dialect import Dialect
from analytics.history._files.inference.columns import (
    find_columns,
    named_columns,
    role_of,
    squeezed,
)
from analytics.history._files.inference.layout import lay_out
from analytics.history._files.names import partitions_of
from analytics.history._files.table import Table
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import FileError

SAMPLE = ("timestamp", "value")
ROWS_AT_ONCE = 2_000_000
_ROWS_TO_KNOW_TYPES = 1000


@dataclass(frozen=True)
class Piece:
    """Some row groups of a file. A role has a column's header, or a text from a folder's name."""

    path: Path
    columns: Mapping[str, str]
    given: Mapping[str, str]
    unread: Sequence[str]
    groups: Sequence[int] = ()
    first_row: int = 0
    rows: int = 0

    def batches(self) -> Iterator[dict[str, pa.Array]]:
        labels = [header for role, header in self.columns.items() if role not in SAMPLE]
        headers = list(self.columns.values())
        with pq.ParquetFile(self.path, read_dictionary=labels, pre_buffer=False) as file:
            for batch in file.iter_batches(ROWS_AT_ONCE, self.groups, headers, use_threads=False):
                zeros = np.zeros(len(batch), np.int8)
                yield {
                    role: pa.DictionaryArray.from_arrays(zeros, [text])
                    for role, text in self.given.items()
                } | {role: batch[header] for role, header in self.columns.items()}


def pieces_of(path: Path, dialect: Dialect) -> list[Piece] | None:
    """None unless it is sound Parquet in the plain form. The whole-file reader knows the rest."""
    try:
        whole = _whole(path, pq.read_schema(path)) if path.is_file() else None
        if whole is None or not _is_laid_out_plainly(whole, dialect):
            return None
        metadata = pq.read_metadata(path)
    except (pa.ArrowException, OSError, UnicodeError, TieredError):
        return None
    pieces, groups, done, rows = [], [], 0, 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        rows += metadata.row_group(group).num_rows
        if rows >= ROWS_AT_ONCE or group == metadata.num_row_groups - 1:
            pieces.append(replace(whole, groups=groups, first_row=done, rows=rows))
            groups, done, rows = [], done + rows, 0
    return pieces


def bundled(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Small files together, since a temporary file for each would be slow to gather from."""
    bundles: list[list[Piece]] = []
    room = 0
    for piece in pieces:
        if room <= 0:
            bundles.append([])
            room = ROWS_AT_ONCE
        bundles[-1].append(piece)
        room -= piece.rows
    return bundles


def _whole(path: Path, schema: pa.Schema) -> Piece | None:
    headers = [each.name for each in schema if role_of(each.name) and not each.type.num_fields]
    named = named_columns(headers)
    given = {role: text for role, text in partitions_of(path).items() if role not in named}
    found = find_columns([*headers, *given])
    columns = {role: headers[index] for role, index in found.items() if role not in given}
    # A header that names a zone, and text that may carry a unit, need the other reader.
    if squeezed(columns.get("timestamp", "")) != "timestamp" or "value" not in columns:
        return None
    values = schema.field(columns["value"]).type
    if not (pa.types.is_floating(values) or pa.types.is_integer(values)):
        return None
    return Piece(path.absolute(), columns, given, [n for n in schema.names if n not in headers])


def _is_laid_out_plainly(piece: Piece, dialect: Dialect) -> bool:
    """Ask the whole-file reader, where it would go by the cells and not by the headers alone.

    A 'type' may be a flavor, and below a partition a spare column may tell resources apart.
    """

    def error(_: int | None, cause: str, remedy: str) -> FileError:
        return FileError(piece.path, None, cause, remedy)

    may_divide = piece.unread and {"resource_id", "meter"} & piece.given.keys()
    if not (may_divide or "type" in piece.columns):
        return True
    with pq.ParquetFile(piece.path, pre_buffer=False) as file:
        headers = [each.name for each in file.schema_arrow if not each.type.num_fields]
        size = ROWS_AT_ONCE if may_divide else _ROWS_TO_KNOW_TYPES
        batch = next(file.iter_batches(size, columns=headers), None)
    if batch is None:
        return True
    table = Table(headers, batch.columns, error, given=dict(piece.given))
    roles = lay_out(table, dialect, lambda _: None).roles
    expected = {role: [headers.index(header)] for role, header in piece.columns.items()}
    return roles | {"value": expected["value"]} == expected
