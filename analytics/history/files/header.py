"""Where a table starts among rows of cells, and which of the rows below are its own."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from analytics.history.files.columns import METADATA, named_columns, position_of
from analytics.history.files.content import Content
from analytics.history.files.table import NUMBERS, TIMES, Holds, Place, Table, cell_type, column_of
from analytics.history.request import Dialect

# Its number in the file, and its cells.
Row = tuple[int, list[Any]]

LINES_BEFORE_HEADER = 100
NO_HEADER = (
    f"has no table with times and values in its first {LINES_BEFORE_HEADER} lines",
    "Give it a header such as timestamp,resource_id,meter,value, or name the column of times "
    "with --assume-column timestamp=HEADER",
)
_CELLS_JUDGED = 50
# Any other cell for a time, such as 'UTC+1' or 'Total', gets its row a closer look.
TIMED = re.compile(r"^\s*\d|(?:\d\D*){5}")
_SUMMARY = re.compile(r"(?:grand )?(?:totals?|sum|average|avg|mean|min|max):?", re.IGNORECASE)


class Header(NamedTuple):
    # Its number from 1, and so the index of the first row below it.
    end: int
    # Empty for a table that has no header.
    cells: Sequence[str]
    width: int
    # The column of times, or the first of those that have a time for their header.
    stamp: int
    # How many roles it names.
    named: int = 0

    @property
    def stamp_header(self) -> str:
        return self.cells[self.stamp] if len(self.cells) > self.stamp else ""

    def table(self, rows: Iterable[Row], place: Callable[[int], Place], content: Content) -> Table:
        """Of the rows below it, without its repeats, a row of units, or totals."""
        numbers: list[int] = []
        kept: list[list[Any]] = []
        # Where a title or other rows with no time began, if the last row was one.
        untimed = 0
        is_downward = self.cells and cell_type(self.cells[-1]) is not Holds.DATE
        for number, cells in rows:
            stamp = str(cells[self.stamp]) if len(cells) > self.stamp else ""
            if TIMED.search(stamp) and stamp != self.stamp_header:
                untimed = 0
            else:
                texts = ["" if cell is None else str(cell).strip() for cell in cells]
                are_words = set(map(cell_type, texts)) <= {Holds.TEXT, Holds.NOTHING}
                if not untimed and texts == [*map(str.strip, self.cells)]:
                    continue
                if are_words and not kept and number <= self.end + 2:
                    content.notify("the row below the header has no time or number, so is left out")
                    continue
                if is_downward and any(map(_SUMMARY.fullmatch, texts[:3])):
                    content.notify("totals below the table are left out")
                    continue
                untimed = (untimed or number) if is_downward else 0
                if are_words and "timestamp" in named_columns(texts):
                    line, words = place(untimed or number)
                    cause = f"{words}another table starts here, with a header of its own"
                    raise content.error(cause, "Split the file, one table to each", line)
            numbers.append(number)
            kept.append(cells)
        padded = islice(zip_longest([None] * self.width, *kept), self.width)
        columns = [column_of(cells[1:]) for cells in padded]
        return Table(
            self.cells, columns, lambda row: place(self.end if row is None else numbers[row])
        )


def find_header(rows: Sequence[Sequence[str]], dialect: Dialect) -> Header | None:
    """The row that names the most roles before any data, or else the row just above the data."""
    types = [[cell_type(cell) for cell in row[:_CELLS_JUDGED]] for row in rows]
    # Times that count from 0 look like any other number, so their column must be given.
    number = dict(dialect.columns).get("timestamp", "")
    told, best = int(number) - 1 if number.isdecimal() else -1, None
    for index, (cells, row) in enumerate(zip(rows, types, strict=True)):
        dates = row.count(Holds.DATE)
        if best:
            is_timed = best.stamp >= len(row) or row[best.stamp] in (*TIMES, *NUMBERS)
            if is_timed and len(row) >= min(best.width, _CELLS_JUDGED):
                break
        elif 3 <= dates < len(row) and set(row[-dates:]) == {Holds.DATE}:
            return Header(index + 1, cells, len(cells), len(row) - dates)
        elif len(row) > max(told, 1) and told >= 0 and row[told] in NUMBERS:
            return _above(rows, index, told)
        elif (stamp := _stamp_of_data(types[index:])) is not None:
            return _above(rows, index, stamp)
        found = None if dates else _named(index, cells, dialect)
        if found and (not best or found.named >= best.named):
            best = found
    return best


def _stamp_of_data(types: Sequence[Sequence[Holds]]) -> int | None:
    """The column of times, if this row has a time and a number and the next is like it."""
    row = types[0]
    stamp = next((row.index(held) for held in TIMES if held in row), None)
    if stamp is None or not any(held in NUMBERS for held in (*row[:stamp], *row[stamp + 1 :])):
        return None
    below = next((each for each in types[1:] if set(each) - {Holds.NOTHING}), row)
    return stamp if below[stamp : stamp + 1] == [row[stamp]] else None


def _named(index: int, cells: Sequence[str], dialect: Dialect) -> Header | None:
    roles = {role: at[0] for role, at in named_columns(cells).items()}
    for role, header in dialect.columns:
        if (position := position_of(header, cells)) is not None and not header.isdigit():
            roles[role] = position
    if "timestamp" not in roles or _filled(cells) < 2:
        return None
    named = sum(not role.startswith(METADATA) for role in roles)
    return Header(index + 1, cells, len(cells), roles["timestamp"], named)


def _above(rows: Sequence[Sequence[str]], first: int, stamp: int) -> Header:
    width, filled, held = len(rows[first]), _filled(rows[first]), cell_type(rows[first][stamp])
    for index in reversed([index for index in range(first) if _filled(rows[index])]):
        cells, names = rows[index], _filled(rows[index])
        if stamp < len(cells) and cell_type(cells[stamp]) is held:
            first = index
        elif len(cells) >= filled and names >= filled - 1:
            # A row of units leaves the column of times empty.
            at = index - (names < filled and index > 0 and _filled(rows[index - 1]) == filled)
            return Header(at + 1, rows[at], len(rows[at]), stamp)
        else:
            break
    return Header(first, (), width, stamp)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
