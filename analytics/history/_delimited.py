"""CSV and its relatives, however they were saved."""

import csv
import gzip
import io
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
from analytics.history._columns import REQUIRED, column_name, find_columns
from analytics.history._dialect import CellError
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._files.text import FileError, decode

_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 50
_LARGEST = 2 << 30


@dataclass(frozen=True)
class _Header:
    line: int
    offset: int
    separator: str
    cells: list[str]


def read_delimited(path: Path, collector: Collector) -> None:
    text = decode(path, _read_unpacked(path))
    header = _find_header(path, text)
    try:
        columns = find_columns(header.cells)
    except TieredError as error:
        raise FileError(path, header.line, error.cause, error.remedy) from None
    body = text[header.offset :]
    del text
    rows = _Rows(path, header, body)
    table = rows.parse()
    stamps = table[columns["timestamp"]]
    # Joined exports repeat their header, and spreadsheets leave rows of empty cells.
    filler = pc.equal(stamps, header.cells[columns["timestamp"]])
    blank = pc.equal(pc.utf8_trim_whitespace(stamps), "")
    for index in columns.values():
        blank = pc.and_(blank, pc.equal(pc.utf8_trim_whitespace(table[index]), ""))
    kept = np.flatnonzero(~pc.or_(filler, blank).to_numpy())
    if not len(kept):
        return
    try:
        cells = {name: table[i].take(kept).combine_chunks() for name, i in columns.items()}
        collector.add(path, cells)
    except CellError as error:
        line = rows.line_of(int(kept[error.row]))
        raise FileError(path, line, error.cause, error.remedy) from None


def _read_unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(_LARGEST + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FileError(path, None, f"is damaged: {error}", "Copy it again") from None
    if len(data) > _LARGEST:
        raise FileError(path, None, "holds over 2 GiB of text", "Split it, or save it as Parquet")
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

    def __init__(self, path: Path, header: _Header, body: str) -> None:
        self._path = path
        self._header = header
        self._body = body

    def parse(self) -> pa.Table:
        names = [str(index) for index in range(len(self._header.cells))]
        separator = self._header.separator
        if f'{separator} "' not in self._body and "#" not in self._body:
            try:
                return pyarrow.csv.read_csv(
                    pa.BufferReader(self._body.encode()),
                    pyarrow.csv.ReadOptions(column_names=names),
                    pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
            except pa.ArrowInvalid:
                pass
        columns: list[list[str]] = [[] for _ in names]
        for _, cells in self._records():
            for column, cell in zip(columns, cells, strict=True):
                column.append(cell)
        return pa.table([pa.array(column, pa.string()) for column in columns], names)

    def line_of(self, row: int) -> int:
        return next(islice(self._records(), row, None))[0]

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        header = self._header
        width = len(header.cells)
        needed = max(find_columns(header.cells)[name] for name in REQUIRED) + 1
        lines = io.StringIO(self._body)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        line = header.line + 1
        try:
            for cells in reader:
                filled = "".join(cells).strip()
                remark = filled.startswith("#") and (len(cells) < needed or cells[0][:2] == "# ")
                if not remark and (filled or len(cells) == width):
                    if len(cells) < needed or "".join(cells[width:]).strip():
                        raise FileError(
                            self._path,
                            line,
                            f"this row has {len(cells)} cells, but the header has {width}",
                            f"Mend the row, and quote any cell that holds {header.separator!r}",
                        )
                    yield line, (cells + [""] * width)[:width]
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise FileError(self._path, line, str(error), "Look for an unclosed quote") from None
