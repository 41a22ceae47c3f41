"""Workbooks, in which every sheet may hold a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from analytics.common.workbook import NotWorkbookError, open_workbook
from analytics.history.files.content import LARGEST_DOCUMENT, NotHistoryError, most_unpacked
from analytics.history.files.header import (
    LINES_BEFORE_HEADER,
    NO_HEADER,
    find_header,
    without_margins,
)
from analytics.history.files.table import Table, column_of
from analytics.history.request import Dialect, Notify
from ceilometer_tiered.core import suggest
from ceilometer_tiered.files import FileError

_Row = tuple[int, Sequence[object]]

_MOST_CELLS = 20_000_000
_MOST_ROWS = 1 << 20
_DRIFT = timedelta(milliseconds=50)


def workbook_tables(path: Path, data: bytes, dialect: Dialect, notify: Notify) -> Iterator[Table]:
    limit = min(LARGEST_DOCUMENT, most_unpacked(len(data)))
    try:
        with open_workbook(path, data, limit, read_only=True) as book:
            sheets = {s.title: list(_rows(path, s)) for s in _chosen(path, book, dialect, notify)}
    except NotWorkbookError as error:
        remedy = "Unpack it and name the folder, or if it is a spreadsheet, save it as xlsx"
        raise NotHistoryError(path, None, error.cause.removeprefix(f"{path}: "), remedy) from None
    found = {
        title: _table(path, title, rows, dialect, notify) for title, rows in sheets.items() if rows
    }
    tables = {title: table for title, table in found.items() if table is not None}
    if not tables:
        raise NotHistoryError(path, None, *NO_HEADER)
    for title in found:
        if title not in tables:
            notify(f"the sheet {title!r} has no table of times and values, and is left out")
    for title, table in tables.items():
        sheet = title if len(tables) > 1 or dialect.sheets else ""
        yield replace(table, sheet=sheet)


def _chosen(path: Path, book: Any, dialect: Dialect, notify: Notify) -> Iterator[Any]:
    sheets = {sheet.title.casefold(): sheet for sheet in book.worksheets}
    for title in dialect.sheets:
        if title.casefold() not in sheets:
            remedy = suggest(title, book.sheetnames)
            raise FileError(path, None, f"has no sheet {title!r}", remedy)
        yield sheets[title.casefold()]
    for sheet in () if dialect.sheets else sheets.values():
        if sheet.sheet_state == "visible":
            yield sheet
        else:
            notify(f"the hidden sheet {sheet.title!r} is left out; --sheet reads it")


def _rows(path: Path, sheet: Any) -> Iterator[_Row]:
    # Some programs state a sheet's size wrongly, and openpyxl would stop there.
    sheet.reset_dimensions()
    rows = width = 0
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        rows += bool(cells)
        width = max(width, len(cells))
        if rows * width > _MOST_CELLS or number > _MOST_ROWS:
            cause = f"the sheet {sheet.title!r} spans over {_MOST_CELLS:,} cells"
            raise FileError(path, None, cause, "Save it as CSV")
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield number, [_plain(cell) for cell in cells]


def _plain(cell: object) -> object:
    """Spreadsheets keep times as fractions of a day, so a whole second may be just off."""
    if isinstance(cell, datetime):
        whole = (cell + _DRIFT).replace(microsecond=0)
        return str(whole if cell - whole < _DRIFT else cell)
    if isinstance(cell, time):
        return str(_plain(datetime.combine(datetime.min.date(), cell))).partition(" ")[2]  # noqa: DTZ901
    return cell


def _table(
    path: Path, title: str, rows: list[_Row], dialect: Dialect, notify: Notify
) -> Table | None:
    width = max((len(cells) for _, cells in rows), default=0)
    top = [_as_text(cells, width) for _, cells in islice(rows, LINES_BEFORE_HEADER)]
    if not (header := find_header(top, dialect)):
        return None
    names = rows[header.end - 1][1] if header.cells else None
    body = [(number, cells) for number, cells in rows[header.end :] if cells != names]

    def error(row: int | None, cause: str, remedy: str) -> FileError:
        number = rows[max(header.end - 1, 0)][0] if row is None else body[row][0]
        return FileError(path, None, f"sheet {title!r}, row {number}: {cause}", remedy)

    columns = [
        column_of([cells[index] if index < len(cells) else None for _, cells in body])
        for index in range(width)
    ]
    return without_margins(Table(header.cells, columns, error), header.stamp, notify)


def _as_text(cells: Sequence[object], width: int) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells] + [""] * (width - len(cells))
