"""Long files of JSON Lines. Arrow reads a block of flat records, and the JSON reader any other."""

import json
from collections.abc import Iterable
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from analytics.history._files.blocks import BlockImporter, TextBlock
from analytics.history._files.formats.json import read_json
from analytics.history._files.formats.json_shapes import is_record
from analytics.history._files.formats.publisher import Samples
from analytics.history._files.inference.cells import arrow_copy
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import Table, errors_at

_FLAT = (pa.string(), pa.int64(), pa.float64(), pa.null())
_ROUNDED_FROM = 2.0**53


def is_json_lines(text: str) -> bool:
    return isinstance(_first_line(text), dict)


def read_json_lines(intake: TableImporter, blocks: Iterable[TextBlock]) -> None:
    importer = BlockImporter(intake)
    for block in blocks:
        if (records := _flat_records(intake, block.text)) is None:
            read_json(intake, block.text, block.above, importer.add)
        else:
            columns = [column.combine_chunks() for column in records.columns]
            error = errors_at(intake.path, partial(_line_of, block))
            importer.add(Table(records.column_names, columns, error))
    importer.flush()


def _first_line(text: str) -> object:
    try:
        return json.loads(text[: text.find("\n")])
    except (ValueError, RecursionError):
        return None


def _flat_records(intake: TableImporter, text: str) -> pa.Table | None:
    first = _first_line(text)
    if not isinstance(first, dict) or not is_record(first) or Samples(intake).take(first, 0):
        return None
    try:
        # Left to itself, Arrow would parse times and forget whether they had a zone.
        texts = pa.schema({key: pa.string() for key in first if isinstance(first[key], str)})
        table = pyarrow.json.read_json(
            pa.BufferReader(arrow_copy(text.encode())),
            parse_options=pyarrow.json.ParseOptions(explicit_schema=texts),
        )
    except (pa.ArrowException, UnicodeError):
        return None
    if any(column.type not in _FLAT or _may_be_rounded(column) for column in table.columns):
        return None
    return table.select([*first, *(name for name in table.column_names if name not in first)])


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    return column.type == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) >= _ROUNDED_FROM


def _line_of(block: TextBlock, row: int | None) -> int | None:
    lines = enumerate(block.text.split("\n"), block.above + 1)
    return next(islice((number for number, line in lines if line.strip()), row or 0, None), None)
