"""CSV and its relatives, however they were saved."""

import csv
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.compute.arrays import Ints
from analytics.history._dialect import Dialect
from analytics.history._files.formats.rows import DelimitedRows
from analytics.history._files.inference.header import (
    NO_HEADER,
    ROWS_BEFORE_HEADER,
    Header,
    find_header,
    without_margins,
)
from analytics.history._files.inference.numbers import points_may_group
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import MOST_COLUMNS, NotHistoryError, Table, errors_at
from ceilometer_tiered.files import FileError

_SEPARATORS = ";\t|,"
_TOP = 4 << 20
_CELL = re.compile(r'"[^"]*"|\S+(?: \d\d?:\d\d\S*(?: UTC| [AP]M)?)?')


def read_delimited(intake: TableImporter, text: str) -> None:
    if not text or text.isspace():
        raise NotHistoryError(intake.path, None, "is empty", "Give rows of times and values")
    text, separator, header = _find_table(intake, text)
    if header.width > MOST_COLUMNS:
        cause = f"has over {MOST_COLUMNS:,} columns"
        raise FileError(intake.path, header.end, cause, "Give one row for each sample")
    rows = DelimitedRows(
        intake, header, separator, "".join(text.split("\n", header.end)[header.end :])
    )
    del text
    parsed = rows.parse()
    kept = _data_rows(parsed, header)
    if len(kept) < len(parsed):
        parsed = parsed.take(kept)
    columns = [column.combine_chunks() for column in parsed.columns]
    del parsed
    error = errors_at(
        intake.path, lambda row: header.end if row is None else rows.line_of(int(kept[row]))
    )
    layout = intake.add(without_margins(Table(header.cells, columns, error), intake.notify))
    # Semicolons are the separator of the places that write a thousand as 1.000.
    values = [columns[index] for index in layout.values] if layout and separator == ";" else []
    if values and not intake.dialect.decimal and points_may_group(pa.chunked_array(values)):
        intake.notify("points are read as decimal marks; --decimal comma says otherwise")


def _find_table(intake: TableImporter, text: str) -> tuple[str, str, Header]:
    """Find the separator and the header.

    The text is given back with one character between cells, and every line where it was.
    """
    if found := _best_header(text, _SEPARATORS, intake.dialect):
        separator, header = found
        if separator == "|":
            text = "\n".join("" if _is_rule(line) else line for line in text.split("\n"))
        elif separator == ";" and ";\t" in text[:_TOP]:
            text = text.replace(";\t", ";")
        return text, separator, _header_with(text, separator, intake.dialect) or header
    if header_ := _header_with(_tabbed(text[:_TOP]), "\t", intake.dialect):
        return _tabbed(text), "\t", header_
    raise NotHistoryError(intake.path, None, *NO_HEADER)


def _is_rule(line: str) -> bool:
    """Whether a line is only a ruled border.

    As OpenStack's clients, psql and Markdown draw round a table.
    """
    return "--" in line and not line.strip("-+|: ")


def _tabbed(text: str) -> str:
    """Columns that blanks keep apart, except between a date and its time."""
    lines = (line.strip() for line in text.split("\n"))
    return "\n".join(
        line if line.startswith("# ") else "\t".join(_CELL.findall(line)) for line in lines
    )


def _best_header(text: str, separators: str, dialect: Dialect) -> tuple[str, Header] | None:
    found = [(each, _header_with(text, each, dialect)) for each in separators]
    headers = [(separator, header) for separator, header in found if header]
    return max(headers, key=lambda each: (each[1].named, bool(each[1].cells)), default=None)


def _header_with(text: str, separator: str, dialect: Dialect) -> Header | None:
    top = text[:_TOP]
    if separator not in top:
        return None
    lines = top.split("\n", ROWS_BEFORE_HEADER)[:ROWS_BEFORE_HEADER]
    return find_header(
        [[] if _is_rule(line) else split_line(line, separator) for line in lines], dialect
    )


def split_line(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return cells[: MOST_COLUMNS + 1]


def _data_rows(table: pa.Table, header: Header) -> Ints:
    """The rows that hold data.

    Joined exports repeat their header, and spreadsheets leave rows of empty cells.
    """
    kept = np.ones(len(table), bool)
    for cells in filter(None, ([""] * header.width, header.cells)):
        rows = None
        for column, cell in zip(table.columns, cells, strict=True):
            trimmed = pc.utf8_trim_whitespace(column if rows is None else column.take(rows))
            same = np.flatnonzero(pc.equal(trimmed, cell.strip()).to_numpy())
            if not len(rows := same if rows is None else rows[same]):
                break
        kept[rows] = False
    return np.flatnonzero(kept)
