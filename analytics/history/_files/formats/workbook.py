"""Workbooks, in which every sheet may hold a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any

from analytics.history._files.inference.header import (
    NO_HEADER,
    ROWS_BEFORE_HEADER,
    find_header,
    without_margins,
)
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import NotHistoryError, Table, column_of
from analytics.history._files.unpack import most_unpacked
from analytics.workbook import NotWorkbookError, open_workbook
from ceilometer_tiered.core import suggest
from ceilometer_tiered.files import FileError

_Row = tuple[int, Sequence[object]]

_LARGEST_UNPACKED = 512 << 20
_MOST_CELLS = 20_000_000
_MOST_ROWS = 1 << 20
_HALF_A_SECOND = timedelta(milliseconds=500)


def read_workbook(intake: TableImporter, data: bytes) -> None:
    tables, others = {}, []
    for title, rows in _read_sheets(intake, data).items():
        if table := _table(intake, title, rows):
            tables[title] = table
        elif rows:
            others.append(title)
    if not tables:
        raise NotHistoryError(intake.path, None, *NO_HEADER)
    for title in others:
        intake.notify(f"the sheet {title!r} has no table of times and values, and is left out")
    for title, table in tables.items():
        name = title if len(tables) > 1 or intake.dialect.sheets else ""
        intake.add(replace(without_margins(table, intake.notify), name=name))


def _read_sheets(intake: TableImporter, data: bytes) -> dict[str, list[_Row]]:
    limit = min(_LARGEST_UNPACKED, most_unpacked(len(data)))
    try:
        with open_workbook(intake.path, data, limit, read_only=True) as book:
            return {sheet.title: list(_rows(intake, sheet)) for sheet in _chosen(intake, book)}
    except NotWorkbookError as error:
        cause = error.cause.removeprefix(f"{intake.path}: ")
        remedy = "Unpack it and name the folder, or if it is a spreadsheet, save it as xlsx"
        raise NotHistoryError(intake.path, None, cause, remedy) from None


def _chosen(intake: TableImporter, book: Any) -> Iterator[Any]:
    sheets = {sheet.title.casefold(): sheet for sheet in book.worksheets}
    for title in intake.dialect.sheets:
        if title.casefold() not in sheets:
            remedy = suggest(title, book.sheetnames)
            raise FileError(intake.path, None, f"has no sheet {title!r}", remedy)
        yield sheets[title.casefold()]
    for sheet in () if intake.dialect.sheets else sheets.values():
        if sheet.sheet_state == "visible":
            yield sheet
        else:
            intake.notify(f"the hidden sheet {sheet.title!r} is left out; --sheet reads it")


def _rows(intake: TableImporter, sheet: Any) -> Iterator[_Row]:
    # Some programs state a sheet's size wrongly, and openpyxl would stop there.
    sheet.reset_dimensions()
    rows = width = 0
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        rows += bool(cells)
        width = max(width, len(cells))
        if rows * width > _MOST_CELLS or number > _MOST_ROWS:
            cause = f"the sheet {sheet.title!r} spans over {_MOST_CELLS:,} cells"
            raise FileError(intake.path, None, cause, "Save it as CSV")
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield number, [_plain(cell) for cell in cells]


def _plain(cell: object) -> object:
    """A cell's value.

    Spreadsheets keep times as fractions of a day, so a whole second may be just short.
    """
    if isinstance(cell, datetime):
        return str((cell + _HALF_A_SECOND).replace(microsecond=0))
    if isinstance(cell, time):
        return str(_plain(datetime.combine(datetime.min.date(), cell)))[-8:]  # noqa: DTZ901
    return cell


def _table(intake: TableImporter, title: str, rows: list[_Row]) -> Table | None:
    width = max((len(cells) for _, cells in rows), default=0)
    top = [_as_text(cells, width) for _, cells in islice(rows, ROWS_BEFORE_HEADER)]
    if not (header := find_header(top, intake.dialect)):
        return None
    names = rows[header.end - 1][1] if header.cells else None
    body = [(number, cells) for number, cells in rows[header.end :] if cells != names]

    def error(row: int | None, cause: str, remedy: str) -> FileError:
        number = rows[max(header.end - 1, 0)][0] if row is None else body[row][0]
        return FileError(intake.path, None, f"sheet {title!r}, row {number}: {cause}", remedy)

    columns = [
        column_of([cells[index] if index < len(cells) else None for _, cells in body])
        for index in range(width)
    ]
    return Table(header.cells, columns, error)


def _as_text(cells: Sequence[object], width: int) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells] + [""] * (width - len(cells))
