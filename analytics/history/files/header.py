"""How a text keeps its cells apart, and where its table starts. Inventories are split so too."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from analytics.history.files.columns import METADATA, named_columns, position_of
from analytics.history.files.table import NUMBERS, TIMES, Holds, Table, cell_type
from analytics.history.request import Dialect, Notify
from ceilometer_tiered.files import FileError

Rows = Sequence[Sequence[str]]

LINES_BEFORE_HEADER = 100
_TOP = 4 << 20
_END = "\0"
# As OpenStack's clients, psql and Markdown draw round a table.
_RULE = re.compile(r"^(?=.*--)[-+|: \t]+$|^\(\d+ rows?\)$", re.MULTILINE)
# Blanks end a word, except in quotes, in Prometheus' braces, and between a date and its time.
_WORD = re.compile(r'"[^"]*"|[\w:.]{0,200}\{[^{]*\}|\S+(?: \d\d?:\d\d\S*(?: UTC| [AP]M)?)?')
_WORDS = re.compile(r"\S+(?: \S+)*")

_CELLS_JUDGED = 50
NO_HEADER = (
    f"has no table with times and values in its first {LINES_BEFORE_HEADER} lines",
    "Give it a header such as timestamp,resource_id,meter,value, or name the column of times "
    "with --assume-column timestamp=HEADER",
)


class Style(NamedTuple):
    separator: str
    # What a cell looks like, in a text that only blanks keep apart.
    cell: re.Pattern[str] | None = None

    def tidied(self, data: bytes) -> bytes:
        """UTF-8 with the separator alone between cells, and every line where it was."""
        if self.separator == ";":
            return data.replace(b";\t", b";") if b"\t" in data else data
        if self.separator != "|" and not self.cell:
            return data
        text = _RULE.sub("", data.decode())
        if cell := self.cell:
            lines = map(str.strip, text.split("\n"))
            text = "\n".join(x if x[:2] == "# " else "\t".join(cell.findall(x)) for x in lines)
        return text.encode()


def styles_of(data: bytes) -> Iterator[tuple[Style, Rows]]:
    """Each way in which the text may be split, with its first lines split so."""
    top = b"\n".join(data[:_TOP].split(b"\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER])
    top = top.decode(errors="ignore").encode()
    marked = (Style(separator) for separator in ";\t|," if separator.encode() in top)
    for style in chain(marked, [Style("\t", _WORDS), Style("\t", _WORD)]):
        lines = style.tidied(top).decode().split("\n")
        yield style, [split_line(line, style.separator) for line in lines]


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def rows_of(
    path: Path, text: str, separator: str, above: int, may_run_on: Callable[[list[str]], bool]
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is no remark, with its line.

    `may_run_on` judges a row of several lines, since a stray quote can swallow the rows after it.
    """
    # The mark at the end lands inside a cell if a quote is never closed.
    lines = chain(io.StringIO(text.removesuffix("\n") + "\n"), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if reader.line_num > done + 1 and (_END in cells[-1] or not may_run_on(cells)):
                break
            if cells and not cells[0].lstrip().startswith("# "):
                yield above + done + 1, cells
            done = reader.line_num
    except csv.Error:
        if '"' not in text:
            raise FileError(path, above + done + 1, "a cell is too long", "Mend it") from None
    cause = "a quote in this row is not closed"
    raise FileError(path, above + done + 1, cause, "Close it on this line, or remove it")


@dataclass(frozen=True)
class Header:
    # The index of the first row below it.
    end: int
    # Empty for a table that has no header.
    cells: Sequence[str]
    width: int
    # The column of times, or the first if they run along the header.
    stamp: int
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
            return Header(index + 1, cells, len(cells), 0)
        if not best and (stamp := _stamp_of_data(types[index:])) is not None:
            return _above(rows, types, index, stamp)
        found = None if Holds.DATE in types[index] else _named(index, cells, dialect)
        if found and (not best or found.named >= best.named):
            best = found
    return best or _as_numbered(rows, types, dialect)


def _as_numbered(
    rows: Sequence[Sequence[str]], types: Sequence[Sequence[Holds]], dialect: Dialect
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


def _is_data(types: Sequence[Holds], header: Header) -> bool:
    stamp = header.stamp
    wide_enough = len(types) >= min(header.width, _CELLS_JUDGED)
    return wide_enough and (stamp >= len(types) or types[stamp] in (*TIMES, *NUMBERS))


def _runs_through_time(types: Sequence[Holds]) -> bool:
    dates = types.count(Holds.DATE)
    return dates >= 3 and types[0] is not Holds.DATE and set(types[-dates:]) == {Holds.DATE}


def _stamp_of_data(types: Sequence[Sequence[Holds]]) -> int | None:
    """The column of times, if this row has a time and a number and the next is like it."""
    row = types[0]
    stamp = next((row.index(held) for held in TIMES if held in row), None)
    if stamp is None or not any(held in NUMBERS for held in (*row[:stamp], *row[stamp + 1 :])):
        return None
    below = next((each for each in types[1:] if set(each) - {Holds.NOTHING}), row)
    return stamp if below[stamp : stamp + 1] == row[stamp : stamp + 1] else None


def _above(
    rows: Sequence[Sequence[str]], types: Sequence[Sequence[Holds]], first: int, stamp: int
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


def without_margins(table: Table, stamp: int, notify: Notify, top: bool = True) -> Table:
    """The table without a row of units below its header, or rows of totals at its end."""

    def cells(row: int) -> list[str]:
        return [str(column[row].as_py()).strip() for column in table.columns[: stamp + 50]]

    first, end = 0, len(table)
    if not table.headers or cell_type(table.headers[-1]) is Holds.DATE:
        return table
    is_dated = top and end > 1 and cell_type(cells(1)[stamp]) in TIMES
    if is_dated and set(map(cell_type, cells(0))) <= {Holds.TEXT, Holds.NOTHING}:
        notify("the row below the header has no time or number, and is left out")
        first = 1
    while not table.continued and end > first:
        last = cells(end - 1)
        if cell_type(last[stamp]) in (*TIMES, *NUMBERS) or not any(
            map(_SUMMARY.fullmatch, last[:3])
        ):
            break
        notify("totals below the table are left out")
        end -= 1
    return replace(
        table,
        columns=[column[first:end] for column in table.columns],
        error=lambda row, *said: table.error(None if row is None else row + first, *said),
    )
