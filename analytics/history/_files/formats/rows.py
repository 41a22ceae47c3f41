"""The rows of delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analytics.history._files.inference.cell_types import NUMBERS, TIMES, cell_type
from analytics.history._files.inference.cells import arrow_copy
from analytics.history._files.inference.columns import METADATA, REQUIRED, named_columns
from analytics.history._files.inference.header import Header
from analytics.history._files.intake import TableImporter
from analytics.history._files.table import MOST_COLUMNS
from ceilometer_tiered.files import FileError

_REMARK = re.compile(r'^[\s"]{0,80}# ', re.MULTILINE)
_TIME_LIKE = re.compile(r'[ "]*\d')
# A title, or the annotations that InfluxDB writes.
_LINES_ABOVE_A_HEADER = 5
_MOST_MISSING_CELLS = 20_000_000


class DelimitedRows:
    """The rows below a header. Arrow reads a tidy file, and the csv module any other."""

    def __init__(
        self, intake: TableImporter, header: Header, separator: str, body: str, above: int
    ) -> None:
        self._intake = intake
        self._path = intake.path
        self._above = above
        self._separator = separator
        self._body = body
        self._width = header.width
        self._stamp = header.stamp or 0
        self._columns = {role: at[0] for role, at in named_columns(header.cells).items()}
        required = [self._columns[role] for role in REQUIRED if role in self._columns]
        self._needed = max(1, self._stamp, *required) + 1

    def parse(self) -> pa.Table:
        names = [str(index) for index in range(self._width)]
        if (table := self._parse_tidy(names)) is not None:
            return table
        columns: list[list[str]] = [[] for _ in names]
        missing = 0
        for line, cells in self._records():
            missing += max(0, self._width - len(cells))
            if missing > _MOST_MISSING_CELLS:
                raise self._misfit(line, cells)
            for column, cell in zip(columns, cells + [""] * self._width, strict=False):
                column.append(cell)
        if missing and "value" not in self._columns:
            self._intake.notify("some rows are shorter than the header, and end in gaps")
        return pa.table([pa.array(column, pa.string()) for column in columns], names)

    def line_of(self, row: int) -> int:
        return next(islice(self._records(), row, None))[0]

    def error_at(self, line: int, cause: str, remedy: str) -> FileError:
        """The error for a bad row, unless the row is bad because another table starts there."""
        start = line - self._above - 1
        for text in islice(io.StringIO(self._body), start, start + _LINES_ABOVE_A_HEADER):
            cells = [cell.strip('" \n') for cell in text.split(self._separator)[:MOST_COLUMNS]]
            types = set(map(cell_type, cells))
            if types & {*TIMES, *NUMBERS}:
                break
            if "timestamp" in named_columns(cells):
                cause = "another table starts here, with a header of its own"
                return FileError(self._path, line, cause, "Split the file, one table to each")
        return FileError(self._path, line, cause, remedy)

    def _parse_tidy(self, names: list[str]) -> pa.Table | None:
        body, separator = self._body, self._separator
        if ' "' in body or ("# " in body and _REMARK.search(body)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(arrow_copy(body.encode())),
                pyarrow.csv.ReadOptions(column_names=names, block_size=4 << 20),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        # Arrow lets an unclosed quote swallow the rows after it.
        if '"' in body and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in table.columns):
            return None
        return table

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        width = self._width
        lines = io.StringIO(self._body)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        line = self._above + 1
        usual = 0
        try:
            for cells in reader:
                filled = "".join(cells)
                if "\n" in filled and self._swallows_rows(cells):
                    raise self._unclosed(line)
                filled = filled.strip()
                short = len(cells) < self._needed
                remark = filled.startswith("#") and (short or cells[0][:2] == "# ")
                if not remark and (filled or len(cells) == width):
                    usual = usual or len(cells)
                    if short or (len(cells) > width and self._overflows(cells, usual)):
                        raise self._misfit(line, cells)
                    yield line, cells
                line = self._above + reader.line_num + 1
        except csv.Error:
            if '"' in self._body:
                raise self._unclosed(line) from None
            raise FileError(self._path, line, "a cell is too long to read", "Mend it") from None

    def _overflows(self, cells: list[str], usual: int) -> bool:
        """Whether a row has too many cells.

        Spare cells may be empty, unless an unquoted 12,5 may have pushed them out.
        """
        after = self._columns.get("value", self._width - 1) + 1
        split = len(cells) > usual and cells[after].isdigit()
        return split or bool("".join(cells[self._width :]).strip())

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a quote has run over later rows.

        Only free text may run over lines, and then not with what looks like a row in it.
        """
        one_line = {i for name, i in self._columns.items() if not name.startswith(METADATA)}
        stamp = self._stamp
        for index, cell in enumerate(cells):
            if index in one_line and "\n" in cell.strip():
                return True
            _, *later = (line.split(self._separator) for line in cell.split("\n"))
            if cell.count(self._separator) >= self._needed - 1 and any(
                len(parts) > max(stamp, 1) and _TIME_LIKE.match(parts[stamp]) for parts in later
            ):
                return True
        return False

    def _misfit(self, line: int, cells: list[str]) -> FileError:
        cause = f"the header has {self._width} cells, but this row has {len(cells)}"
        remedy = f"Mend the row, and quote any cell that holds {self._separator!r}"
        return self.error_at(line, cause, remedy)

    def _unclosed(self, line: int) -> FileError:
        cause = "a quote opens here and runs on over the next lines"
        return FileError(self._path, line, cause, "Close it on this line, or remove it")
