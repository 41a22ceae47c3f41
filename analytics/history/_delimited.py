"""CSV and its relatives, however they were saved."""

import csv
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analytics.history._collector import Collector
from analytics.history._columns import METADATA, REQUIRED, column_name, find_columns
from analytics.history._dialect import CellError
from analytics.history._numbers import points_may_group
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._files.text import FileError, decode

LOG = logging.getLogger(__name__)

_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 50
_LARGEST = 2 << 30
_REMARK = re.compile(r'^[\s"]{0,80}# ', re.MULTILINE)
_TIME_LIKE = re.compile(r'[ "]*\d')
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"BZh9": "packed with bzip2",
    b"\xfd7zX": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"PAR1": "Parquet that is packed or piped",
}
_SAVE_AS = "Save it as a CSV or Parquet file with one row for each sample"


@dataclass(frozen=True)
class _Header:
    line: int
    offset: int
    separator: str
    cells: list[str]


def read_delimited(path: Path, collector: Collector) -> None:
    text = decode(path, _read_unpacked(path))
    if _JSON.match(text):
        raise FileError(path, None, "is JSON", _SAVE_AS)
    header = _find_header(path, text)
    try:
        columns = find_columns(header.cells)
    except TieredError as error:
        raise FileError(path, header.line, error.cause, error.remedy) from None
    # Joined exports keep each one's byte-order mark.
    body = text[header.offset :].replace("\ufeff", "")
    del text
    rows = _Rows(path, header, columns, body)
    table = rows.parse()
    # Joined exports repeat their header, and spreadsheets leave rows of empty cells.
    repeats, blank = np.ones((2, len(table)), bool)
    for index in columns.values():
        trimmed = pc.utf8_trim_whitespace(table[index])
        repeats &= pc.equal(trimmed, header.cells[index].strip()).to_numpy()
        blank &= pc.equal(trimmed, "").to_numpy()
    kept = np.flatnonzero(~(repeats | blank))
    if not len(kept):
        return
    try:
        cells = {name: table[i].take(kept).combine_chunks() for name, i in columns.items()}
        collector.add(path, cells)
    except CellError as error:
        line = rows.line_of(int(kept[error.row]))
        raise FileError(path, line, error.cause, error.remedy) from None
    # Semicolons are the separator of the places that write a thousand as 1.000.
    if (
        header.separator == ";"
        and not collector.dialect.decimal
        and points_may_group(cells["value"])
    ):
        LOG.warning("%s: points are read as decimal marks; --decimal comma says otherwise", path)


def _read_unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(_LARGEST + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FileError(path, None, f"is damaged: {error}", "Copy it again") from None
    if len(data) > _LARGEST:
        raise FileError(path, None, "holds over 2 GiB of text", "Split it, or save it as Parquet")
    if data[:4] in _OTHER_FORMATS:
        raise FileError(path, None, f"is {_OTHER_FORMATS[data[:4]]}", _SAVE_AS)
    return data


def _find_header(path: Path, text: str) -> _Header:
    """The line that names the most of the required columns, since a title may come first."""
    best: tuple[int, int, _Header] | None = None
    offset = 0
    for number, line in enumerate(islice(io.StringIO(text[:1_000_000]), _LINES_BEFORE_HEADER), 1):
        offset += len(line)
        for separator in _SEPARATORS if line.strip() else "":
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            named = len(set(map(column_name, cells)).intersection(REQUIRED))
            if best is None or (named, len(cells)) > best[:2]:
                best = (named, len(cells), _Header(number, offset, separator, cells))
        if best and best[0] == len(REQUIRED):
            break
    if best is None:
        raise FileError(path, None, "is empty", f"Give rows of {', '.join(REQUIRED)}")
    return best[2]


class _Rows:
    """The rows below a header. Arrow reads a tidy file, and the csv module any other."""

    def __init__(self, path: Path, header: _Header, columns: dict[str, int], body: str) -> None:
        self._path = path
        self._header = header
        self._columns = columns
        self._body = body
        self._width = len(header.cells)
        self._needed = max(columns[name] for name in REQUIRED) + 1

    def parse(self) -> pa.Table:
        names = [str(index) for index in range(self._width)]
        if (table := self._parse_tidy(names)) is not None:
            return table
        columns: list[list[str]] = [[] for _ in names]
        for _, cells in self._records():
            for column, cell in zip(columns, cells, strict=True):
                column.append(cell)
        return pa.table([pa.array(column, pa.string()) for column in columns], names)

    def line_of(self, row: int) -> int:
        return next(islice(self._records(), row, None))[0]

    def _parse_tidy(self, names: list[str]) -> pa.Table | None:
        body, separator = self._body, self._header.separator
        if ' "' in body or ("# " in body and _REMARK.search(body)):
            return None
        # Arrow gets its own copy. A thread of its pool that frees Python's bytes needs the GIL,
        # and to ask for that while Python exits aborts the process.
        copy = pa.BufferOutputStream()
        copy.write(body.encode())
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(copy.getvalue()),
                pyarrow.csv.ReadOptions(column_names=names),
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
        header, width = self._header, self._width
        lines = io.StringIO(self._body)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        line = header.line + 1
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
                        raise FileError(
                            self._path,
                            line,
                            f"the header has {width} cells, but this row has {len(cells)}",
                            f"Mend the row, and quote any cell that holds {header.separator!r}",
                        )
                    yield line, (cells + [""] * width)[:width]
                line = header.line + reader.line_num + 1
        except csv.Error:
            raise self._unclosed(line) from None

    def _overflows(self, cells: list[str], usual: int) -> bool:
        """Spare cells may be empty, unless an unquoted 12,5 may have pushed them out."""
        split = len(cells) > usual and cells[self._columns["value"] + 1].isdigit()
        return split or bool("".join(cells[self._width :]).strip())

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Only free text may run over lines, and then not with what looks like a row in it."""
        one_line = {i for name, i in self._columns.items() if not name.startswith(METADATA)}
        stamp = self._columns["timestamp"]
        for index, cell in enumerate(cells):
            if index in one_line and "\n" in cell.strip():
                return True
            _, *later = (line.split(self._header.separator) for line in cell.split("\n"))
            if cell.count(self._header.separator) >= self._needed - 1 and any(
                len(parts) > max(stamp, 1) and _TIME_LIKE.match(parts[stamp]) for parts in later
            ):
                return True
        return False

    def _unclosed(self, line: int) -> FileError:
        cause = "a quote opens here and runs on over the next lines"
        return FileError(self._path, line, cause, "Close it on this line, or remove it")
