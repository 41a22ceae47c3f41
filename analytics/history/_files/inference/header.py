"""Where a table starts, among titles and remarks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from analytics.history._dialect import Dialect, Notify
from analytics.history._files.inference.cell_types import NUMBERS, TIMES, CellType, cell_type
from analytics.history._files.inference.columns import METADATA, named_columns, position_of
from analytics.history._files.table import Table

ROWS_BEFORE_HEADER = 100
_CELLS_JUDGED = 50
NO_HEADER = (
    f"has no table with times and values in its first {ROWS_BEFORE_HEADER} lines",
    "Give it a header such as timestamp,resource_id,meter,value, or name the column of times "
    "with --assume-column timestamp=HEADER",
)


@dataclass(frozen=True)
class Header:
    # The index of the first row below it.
    end: int
    # Empty for a table that has no header.
    cells: Sequence[str]
    width: int
    # The column of times, or None if they run along the header.
    stamp: int | None
    # How many roles it names.
    named: int = 0


def find_header(rows: Sequence[Sequence[str]], dialect: Dialect) -> Header | None:
    """The row that names the most roles before any data, or else the row just above the data."""
    best: Header | None = None
    types = [[cell_type(cell) for cell in row[:_CELLS_JUDGED]] for row in rows]
    for index, cells in enumerate(rows):
        if len(cells) < 2:
            continue
        if best and _is_data(types[index], best):
            break
        if not best and _runs_through_time(types[index]):
            return Header(index + 1, cells, len(cells), None)
        if not best and (stamp := _stamp_of_data(types[index:])) is not None:
            return _above(rows, types, index, stamp)
        found = None if CellType.DATE in types[index] else _named(index, cells, dialect)
        if found and (not best or found.named >= best.named):
            best = found
    return best or _as_numbered(rows, types, dialect)


def _as_numbered(
    rows: Sequence[Sequence[str]], types: Sequence[Sequence[CellType]], dialect: Dialect
) -> Header | None:
    """The header, where the user has numbered the columns.

    Times that count from 0 look like any other number, so their column must be given.
    """
    number = dict(dialect.columns).get("timestamp", "")
    stamp = int(number) - 1 if number.isdecimal() else -1
    for index, row in enumerate(types):
        if len(row) > max(stamp, 1) and stamp >= 0 and row[stamp] in NUMBERS:
            return _above(rows, types, index, stamp)
    return None


def _named(index: int, cells: Sequence[str], dialect: Dialect) -> Header | None:
    roles = {role: at[0] for role, at in named_columns(cells).items()}
    for role, header in dialect.columns:
        if (position := position_of(header, cells)) is not None and not header.isdigit():
            roles[role] = position
    if "timestamp" not in roles or sum(bool(cell.strip()) for cell in cells) < 2:
        return None
    named = sum(not role.startswith(METADATA) for role in roles)
    return Header(index + 1, cells, len(cells), roles["timestamp"], named)


def _is_data(types: Sequence[CellType], header: Header) -> bool:
    stamp = header.stamp or 0
    wide_enough = len(types) >= min(header.width, _CELLS_JUDGED)
    return wide_enough and (stamp >= len(types) or types[stamp] in (*TIMES, *NUMBERS))


def _runs_through_time(types: Sequence[CellType]) -> bool:
    dates = types.count(CellType.DATE)
    return dates >= 3 and types[0] is not CellType.DATE and set(types[-dates:]) == {CellType.DATE}


def _stamp_of_data(types: Sequence[Sequence[CellType]]) -> int | None:
    """The column of times, if this row has a time and a number and the next is like it."""
    row = types[0]
    stamp = next((row.index(held) for held in TIMES if held in row), None)
    if stamp is None or not any(held in NUMBERS for held in (*row[:stamp], *row[stamp + 1 :])):
        return None
    below = next((each for each in types[1:] if set(each) - {CellType.EMPTY}), row)
    return stamp if below[stamp : stamp + 1] == row[stamp : stamp + 1] else None


def _above(
    rows: Sequence[Sequence[str]], types: Sequence[Sequence[CellType]], first: int, stamp: int
) -> Header:
    width = len(rows[first])
    filled = sum(bool(cell.strip()) for cell in rows[first])
    for index in reversed(range(first)):
        names = sum(bool(cell.strip()) for cell in rows[index])
        if not names:
            continue
        if types[index][stamp : stamp + 1] == types[first][stamp : stamp + 1]:
            first = index
        elif len(rows[index]) >= filled and names >= filled - 1:
            # A row of units leaves the column of times empty.
            full = index and sum(bool(cell.strip()) for cell in rows[index - 1]) == filled
            header = index - 1 if names < filled and full else index
            return Header(header + 1, rows[header], len(rows[header]), stamp)
        else:
            break
    return Header(first, (), width, stamp)


_SUMMARY = re.compile(r"(?:grand )?(?:totals?|sum|average|avg|mean|min|max):?", re.IGNORECASE)


def without_margins(table: Table, notify: Notify, top: bool = True, bottom: bool = True) -> Table:
    """The table without its margins.

    A row of units below the header, and rows of totals at the end.
    """
    first, end = 0, len(table.columns[0])
    if end < 2 or not table.headers or not _has_time(table, 1):
        return table
    if top and all(cell_type(cell) in (CellType.TEXT, CellType.EMPTY) for cell in _cells(table, 0)):
        notify("the row below the header has no time or number, and is left out")
        first = 1
    while bottom and end > 2 and not _has_time(table, end - 1):
        if not any(_SUMMARY.fullmatch(cell) for cell in _cells(table, end - 1)[:3]):
            break
        notify("totals below the table are left out")
        end -= 1
    return replace(
        table,
        columns=[column[first:end] for column in table.columns],
        error=lambda row, *said: table.error(None if row is None else row + first, *said),
    )


def _cells(table: Table, row: int) -> list[str]:
    return [str(column[row].as_py()).strip() for column in table.columns[:50]]


def _has_time(table: Table, row: int) -> bool:
    """Whether a row has a time.

    A total may be as large as an epoch, so only the second row's column of times counts.
    """
    types = [cell_type(cell) for cell in _cells(table, 1)]
    stamp = next((types.index(held) for held in TIMES if held in types), None)
    return stamp is not None and cell_type(_cells(table, row)[stamp]) in TIMES
