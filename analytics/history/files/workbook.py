"""Workbooks, in which every sheet may hold a table."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

from analytics.common.workbook import NotWorkbookError, open_workbook
from analytics.history.files.content import (
    LARGEST_DOCUMENT,
    Content,
    NotHistoryError,
    most_unpacked,
)
from analytics.history.files.header import LINES_BEFORE_HEADER, NO_HEADER, Row, find_header
from analytics.history.files.table import Place, Table
from ceilometer_tiered.core import suggest

_MOST_CELLS, _MOST_ROWS = 20_000_000, 1 << 20
_DRIFT = timedelta(milliseconds=50)


def workbook_tables(content: Content) -> Iterator[Table]:
    path, data = content.path, content.whole(LARGEST_DOCUMENT)
    limit = min(LARGEST_DOCUMENT, most_unpacked(len(data)))
    try:
        with open_workbook(path, data, limit, read_only=True) as book:
            sheets = {each.title: list(_rows(content, each)) for each in _chosen(content, book)}
    except NotWorkbookError:
        remedy = "Unpack it and name the folder, or if it is a spreadsheet, save it as xlsx"
        raise NotHistoryError(path, None, "is a zip archive, but no xlsx", remedy) from None
    tables = [each for title in sheets for each in _table(content, title, sheets[title])]
    if not tables:
        raise NotHistoryError(path, None, *NO_HEADER)
    is_named = len(tables) > 1 or content.dialect.sheets
    yield from (table if is_named else replace(table, sheet="") for table in tables)


def _chosen(content: Content, book: Any) -> Iterator[Any]:
    sheets = {sheet.title.casefold(): sheet for sheet in book.worksheets}
    for title in content.dialect.sheets:
        if title.casefold() not in sheets:
            raise content.error(f"has no sheet {title!r}", suggest(title, book.sheetnames))
        yield sheets[title.casefold()]
    for sheet in () if content.dialect.sheets else sheets.values():
        if sheet.sheet_state == "visible":
            yield sheet
        else:
            content.notify(f"the hidden sheet {sheet.title!r} is left out; --sheet reads it")


def _rows(content: Content, sheet: Any) -> Iterator[Row]:
    # Some programs state a sheet's size wrongly, and openpyxl would stop there.
    sheet.reset_dimensions()
    rows = width = 0
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        rows, width = rows + bool(cells), max(width, len(cells))
        if rows * width > _MOST_CELLS or number > _MOST_ROWS:
            cause = f"the sheet {sheet.title!r} spans over {_MOST_CELLS:,} cells"
            raise content.error(cause, "Save it as CSV")
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield number, list(map(_plain, cells))


def _plain(cell: object) -> object:
    """Spreadsheets keep times as fractions of a day, so a whole second may be just off."""
    if isinstance(cell, time):
        return str(_plain(datetime.combine(date.min, cell))).partition(" ")[2]
    if isinstance(cell, datetime):
        whole = (cell + _DRIFT).replace(microsecond=0)
        return str(whole if cell - whole < _DRIFT else cell)
    return cell


def _table(content: Content, title: str, rows: list[Row]) -> Iterator[Table]:
    def place(number: int) -> Place:
        return None, f"sheet {title!r}, row {number}: "

    width = max((len(cells) for _, cells in rows), default=0)
    rows = [(number, cells + [None] * (width - len(cells))) for number, cells in rows]
    top = [["" if c is None else str(c) for c in cells] for _, cells in rows[:LINES_BEFORE_HEADER]]
    if header := find_header(top, content.dialect):
        body, number = rows[header.end :], rows[max(header.end - 1, 0)][0]
        yield replace(header._replace(end=number).table(body, place, content), sheet=title)
    elif rows:
        content.notify(f"the sheet {title!r} has no table of times and values, and is left out")
