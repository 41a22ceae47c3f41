"""CSV and its relatives. Arrow reads a tidy block, and the csv module any other."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analytics.history.files.columns import REQUIRED, named_columns
from analytics.history.files.content import Block, NotHistoryError
from analytics.history.files.header import (
    NO_HEADER,
    Header,
    Rows,
    Style,
    find_header,
    rows_of,
    split_line,
    styles_of,
    without_margins,
)
from analytics.history.files.table import (
    MOST_COLUMNS,
    NUMBERS,
    TIMES,
    Table,
    arrow_copy,
    cell_type,
)
from analytics.history.request import Dialect, Notify
from ceilometer_tiered.files import FileError

# A title, or the annotations that InfluxDB writes.
_LINES_ABOVE_A_HEADER = 5
_MOST_MISSING_CELLS = 20_000_000
_REPEATING = {"timestamp", "resource_id", "meter", "type", "unit", "project_id"}


def delimited_tables(
    path: Path, blocks: Iterator[Block], dialect: Dialect, notify: Notify
) -> Iterator[Table]:
    first = next(blocks)
    if not first.data.strip():
        raise NotHistoryError(path, None, "is empty", "Give rows of times and values")
    style, header = _find_style(path, first.data, dialect)
    if header.width > MOST_COLUMNS:
        cause = f"has over {MOST_COLUMNS:,} columns"
        raise FileError(path, header.end, cause, "Give one row for each sample")
    *top, rest = first.data.split(b"\n", header.end) if header.end else [first.data]
    if len(top) < header.end:
        return
    heading = b"\n%b\n" % style.tidied(top[-1]) if top else b""
    for block in chain([Block(rest, header.end, first.is_last)], blocks):
        body = _Body(path, style, header, style.tidied(block.data), block.above, notify)
        # Margins are cut off the first and the last block, and would stay in a dictionary.
        columns = body.columns(heading, encoded=not (block.data is rest or block.is_last))
        table = Table(header.cells, columns, body.error, continued=not block.is_last)
        table = without_margins(table, header.stamp, notify, top=block.data is rest)
        if style.separator == ";" and block.data is rest and not dialect.decimal:
            _mention_points(table, notify)
        yield table


def _find_style(path: Path, data: bytes, dialect: Dialect) -> tuple[Style, Header]:
    def fits(header: Header, rows: Rows) -> bool:
        below = [row for row in rows[header.end :] if row][:_LINES_ABOVE_A_HEADER]
        return all(len(row) == header.width for row in below)

    found: list[tuple[tuple[int, ...], Style, Header]] = []
    for style, rows in styles_of(data):
        if style.cell and found and not found[0][1].cell:
            break
        if header := find_header(rows, dialect):
            merit = bool(style.cell) and fits(header, rows), header.named, bool(header.cells)
            found.append((merit, style, header))
    if not found:
        raise NotHistoryError(path, None, *NO_HEADER)
    return max(found, key=lambda each: each[0])[1:]


def _mention_points(table: Table, notify: Notify) -> None:
    """Semicolons are the separator of the places that write a thousand as 1.000."""
    cells = pa.chunked_array([column[:1000] for column in table.columns])
    marked = cells.filter(pc.match_substring_regex(cells, r"^\s*-?\d+[.,]\d+\s*$"))
    if pc.all(pc.match_substring_regex(marked, r"^\s*-?[1-9]\d?\d?\.\d{3}\s*$")).as_py():
        notify("points are read as decimal marks; --decimal comma says otherwise")


@dataclass
class _Body:
    """Some rows below a header."""

    path: Path
    style: Style
    header: Header
    data: bytes
    above: int
    notify: Notify

    @cached_property
    def roles(self) -> dict[str, list[int]]:
        return named_columns(self.header.cells)

    def columns(self, heading: bytes, encoded: bool) -> list[pa.Array]:
        """Times and names repeat, so they are quicker to read `encoded` as dictionaries."""
        types = {str(index): pa.string() for index in range(self.header.width)}
        for role in self.roles.keys() & _REPEATING if encoded else ():
            types[str(self.roles[role][0])] = pa.dictionary(pa.int32(), pa.string())
        if (columns := self._tidy_columns(self.data, heading, types)) is not None:
            return columns
        width, missing, rows = self.header.width, 0, []
        for line, cells in self._rows():
            if (missing := missing + width - len(cells)) > _MOST_MISSING_CELLS:
                raise self._misfit(line, cells)
            rows.append(cells)
        if missing > 0 and "value" not in self.roles:
            self.notify("some rows are shorter than the header, and end in gaps")
        padded = islice(zip_longest([""] * width, *rows, fillvalue=""), width)
        return [pa.array(cells[1:], pa.string()) for cells in padded]

    def error(self, row: int | None, cause: str, remedy: str) -> FileError:
        if row is None:
            return FileError(self.path, self.header.end, cause, remedy)
        return self._error_at(next(islice(self._rows(), row, None))[0], cause, remedy)

    def _tidy_columns(
        self, data: bytes, heading: bytes, types: dict[str, pa.DataType]
    ) -> list[pa.Array] | None:
        is_quoted = b'"' in data
        if (is_quoted and b' "' in data) or (b"#" in data and b"# " in data):
            return None
        try:
            table = pyarrow.csv.read_csv(
                arrow_copy(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=list(types)
                ),
                pyarrow.csv.ParseOptions(delimiter=self.style.separator),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types),
            )
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        texts = [getattr(column, "dictionary", column) for column in columns]
        stamps = texts[self.header.stamp]
        least, greatest = (each or "" for each in pc.min_max(stamps).as_py().values())
        if least < "0" or greatest >= ":":
            # Not every time starts with a digit. Joined exports repeat their header, and
            # spreadsheets leave rows of empty cells.
            if self.header.cells and heading in b"\n" + data:
                return self._tidy_columns((b"\n" + data).replace(heading, b"\n"), heading, types)
            if (pc.min(pc.utf8_trim_whitespace(stamps)).as_py() or "") < "0":
                return None
        # Arrow lets an unclosed quote swallow the rows after it.
        if is_quoted and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in texts):
            return None
        return columns

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        header, separator, width = self.header, self.style.separator, self.header.width
        roles = {role: at[0] for role, at in self.roles.items()}
        # Where blanks keep cells apart, there is no telling which one a short row lacks.
        required = [roles[role] for role in REQUIRED if role in roles]
        needed = width if self.style.cell else max(1, header.stamp, *required) + 1
        after_value, usual = roles.get("value", width - 1) + 1, 0

        def may_run_on(cells: list[str]) -> bool:
            return all("\n" not in cell or cell.count(separator) < width - 1 for cell in cells)

        for line, cells in rows_of(
            self.path, self.data.decode(), separator, self.above, may_run_on
        ):
            filled, is_short = "".join(cells).strip(), len(cells) < needed
            if not filled or (is_short and filled[0] == "#") or cells == header.cells:
                continue
            usual = usual or len(cells)
            # Spare cells may be empty, unless an unquoted 12,5 may have pushed them out.
            is_long = len(cells) > width and (
                "".join(cells[width:]).strip()
                or (len(cells) > usual and cells[after_value].isdigit())
            )
            if is_short or is_long:
                raise self._misfit(line, cells)
            yield line, cells

    def _misfit(self, line: int, cells: list[str]) -> FileError:
        held = "a blank" if self.style.cell else repr(self.style.separator)
        cause = f"the header has {self.header.width} cells, but this row has {len(cells)}"
        return self._error_at(line, cause, f"Mend the row, and quote any cell that holds {held}")

    def _error_at(self, line: int, cause: str, remedy: str) -> FileError:
        """The error for a bad row, unless the row is bad because another table starts there."""
        start = line - self.above - 1
        for text in islice(io.BytesIO(self.data), start, start + _LINES_ABOVE_A_HEADER):
            cells = split_line(text.decode(), self.style.separator)[:MOST_COLUMNS]
            if set(map(cell_type, cells)) & {*TIMES, *NUMBERS}:
                break
            if "timestamp" in named_columns(cells):
                cause = "another table starts here, with a header of its own"
                return FileError(self.path, line, cause, "Split the file, one table to each")
        return FileError(self.path, line, cause, remedy)
