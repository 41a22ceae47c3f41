"""CSV and its relatives, however they were saved."""

import csv
import re
from collections.abc import Callable, Iterable
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.compute.arrays import Ints
from analytics.history._dialect import Dialect
from analytics.history._files.blocks import BlockImporter, TextBlock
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
from analytics.history._files.table import MOST_COLUMNS, NotHistoryError, Table
from ceilometer_tiered.files import FileError

_SEPARATORS = ";\t|,"
_TOP = 4 << 20
_CELL = re.compile(r'"[^"]*"|\S+(?: \d\d?:\d\d\S*(?: UTC| [AP]M)?)?')


def read_delimited(intake: TableImporter, blocks: Iterable[TextBlock]) -> None:
    blocks = iter(blocks)
    first = next(blocks)
    if not first.text or first.text.isspace():
        raise NotHistoryError(intake.path, None, "is empty", "Give rows of times and values")
    form = _find_form(intake, first.text[:_TOP])
    if form.header.width > MOST_COLUMNS:
        cause = f"has over {MOST_COLUMNS:,} columns"
        raise FileError(intake.path, form.header.end, cause, "Give one row for each sample")
    told, importer = intake.dialect, BlockImporter(intake)
    top = _table(intake, form, first)
    if first.is_last:
        layout = intake.add(top)
    else:
        importer.add(top)
        layout = importer.layout
        for block in blocks:
            importer.add(_table(intake, form, block))
        importer.flush()
    # Semicolons are the separator of the places that write a thousand as 1.000.
    values = [top.columns[i] for i in layout.values] if layout and form.separator == ";" else []
    guessed = not told.decimal and intake.dialect.decimal != "comma"
    if values and guessed and points_may_group(pa.chunked_array(values)):
        intake.notify("points are read as decimal marks; --decimal comma says otherwise")


class _Form(NamedTuple):
    separator: str
    header: Header
    # Gives text with one character between cells, and every line where it was.
    tidy: Callable[[str], str]


def _table(intake: TableImporter, form: _Form, block: TextBlock) -> Table:
    header = form.header
    skipped = 0 if block.above else header.end
    body = "".join(form.tidy(block.text).split("\n", skipped)[skipped:])
    rows = DelimitedRows(intake, header, form.separator, body, block.above + skipped)
    parsed = rows.parse()
    kept = _data_rows(parsed, header)
    if len(kept) < len(parsed):
        parsed = parsed.take(kept)

    def error(row: int | None, cause: str, remedy: str) -> FileError:
        if row is None:
            return FileError(intake.path, header.end, cause, remedy)
        return rows.error_at(rows.line_of(int(kept[row])), cause, remedy)

    table = Table(header.cells, [column.combine_chunks() for column in parsed.columns], error)
    return without_margins(table, intake.notify, top=not block.above, bottom=block.is_last)


def _find_form(intake: TableImporter, top: str) -> _Form:
    if found := _best_header(top, _SEPARATORS, intake.dialect):
        separator, header = found
        tidy: Callable[[str], str] = str
        if separator == "|":
            tidy = _without_rules
        elif separator == ";" and ";\t" in top:
            tidy = methodcaller("replace", ";\t", ";")
        return _Form(separator, _header_with(tidy(top), separator, intake.dialect) or header, tidy)
    if tabbed := _header_with(_tabbed(top), "\t", intake.dialect):
        return _Form("\t", tabbed, _tabbed)
    raise NotHistoryError(intake.path, None, *NO_HEADER)


def _without_rules(text: str) -> str:
    return "\n".join("" if _is_rule(line) else line for line in text.split("\n"))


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
