"""CSV and its relatives. Arrow reads a tidy block, and the csv module any other.

The separator is the one that gives a header. A general sniffer, which knows no column's name, goes
wrong at titles and at lines of blanks.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analytics.history.files.columns import REQUIRED, named_columns
from analytics.history.files.content import Block, Content, NotHistoryError
from analytics.history.files.header import (
    LINES_BEFORE_HEADER,
    NO_HEADER,
    TIMED,
    Header,
    Row,
    find_header,
)
from analytics.history.files.table import MOST_COLUMNS, Table, arrow_copy
from ceilometer_tiered.files import FileError

_MOST_MISSING_CELLS = 20_000_000
# As OpenStack's clients, psql and Markdown draw round a table.
_RULE = re.compile(r"^(?=.*--)[-+|: \t]+$|^\(\d+ rows?\)$", re.MULTILINE)
# Blanks end a word, except in quotes, in Prometheus' braces, and between a date and its time.
_WORD = re.compile(r'"[^"]*"|[\w:.]{0,200}\{[^{]*\}|\S+(?: \d\d?:\d\d\S*(?: UTC| [AP]M)?)?')
_WORDS = re.compile(r"\S+(?: \S+)*")


class Style(NamedTuple):
    separator: str
    # What a cell looks like, in a text that only blanks keep apart.
    cell: re.Pattern[str] | None = None

    def tidied(self, data: bytes) -> bytes:
        """UTF-8 with the separator alone between cells, and every line where it was."""
        if self.separator != "|" and not self.cell:
            return data.replace(b";\t", b";") if self.separator == ";" and b"\t" in data else data
        text = _RULE.sub("", data.decode())
        if cell := self.cell:
            lines = map(str.strip, text.split("\n"))
            text = "\n".join(x if x[:2] == "# " else "\t".join(cell.findall(x)) for x in lines)
        return text.encode()


def styles_of(data: bytes) -> Iterator[tuple[Style, list[list[str]]]]:
    """Each way in which the text may be split, with its first lines split so."""
    top = b"\n".join(data[: 4 << 20].split(b"\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER])
    top = top.decode(errors="ignore").encode()
    marked = (Style(mark) for mark in ";\t|," if mark.encode() in top.replace(b";\t", b";"))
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
) -> Iterator[Row]:
    """Each row that is no remark. `may_run_on` judges one that a stray quote may have made long."""
    # The mark at the end lands inside a cell if a quote is never closed.
    lines = chain(io.StringIO(text.removesuffix("\n") + "\n"), ["\0"])
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if reader.line_num > done + 1 and ("\0" in cells[-1] or not may_run_on(cells)):
                break
            if cells and not cells[0].lstrip().startswith("# "):
                yield above + done + 1, cells
            done = reader.line_num
    except csv.Error:
        if '"' not in text:
            raise FileError(path, above + done + 1, "a cell is too long", "Mend it") from None
    cause = "a quote in this row is not closed"
    raise FileError(path, above + done + 1, cause, "Close it on this line, or remove it")


def delimited_tables(content: Content, blocks: Iterator[Block]) -> Iterator[Table]:
    first = next(blocks)
    found: list[tuple[tuple[int, ...], Style, Header]] = []
    if not first.data.strip():
        raise NotHistoryError(content.path, None, "is empty", "Give rows of times and values")
    for style, rows in styles_of(first.data):
        if style.cell and found and not found[0][1].cell:
            break
        if header := find_header(rows, content.dialect):
            fits = all(len(row) == header.width for row in [*filter(None, rows[header.end :])][:5])
            merit = bool(style.cell) and fits, header.named, bool(header.cells)
            found.append((merit, style, header))
    if not found:
        raise NotHistoryError(content.path, None, *NO_HEADER)
    _, style, header = max(found, key=lambda each: each[0])
    if header.width > MOST_COLUMNS:
        cause = f"has over {MOST_COLUMNS:,} columns"
        raise content.error(cause, "Give one row for each sample", header.end)
    *top, rest = (first.data + b"\n").split(b"\n", header.end)
    body = _Body(content, style, header, b"\n%b\n" % style.tidied(top[-1]) if header.cells else b"")
    for data, above, _ in chain([Block(rest, header.end)], blocks):
        yield replace(body.table(style.tidied(data), above), separator=style.separator)


class _Body:
    """The rows below a header, which is `heading` as it is written."""

    def __init__(self, content: Content, style: Style, header: Header, heading: bytes) -> None:
        self._content, self._style, self._header, self._heading = content, style, header, heading
        self._roles = {role: at[0] for role, at in named_columns(header.cells).items()}
        self._types = {str(index): pa.string() for index in range(header.width)}
        # Times and names repeat, so they are quicker to read as dictionaries.
        for role in self._roles.keys() - {"value"}:
            self._types[str(self._roles[role])] = pa.dictionary(pa.int32(), pa.string())

    def table(self, data: bytes, above: int) -> Table:
        if not (columns := self._tidy(data)):
            return self._untidy(data, above)
        return Table(self._header.cells, columns, lambda row: self._untidy(data, above).place(row))

    def _tidy(self, data: bytes) -> list[pa.Array] | None:
        is_quoted = b'"' in data
        if (is_quoted and b' "' in data) or (b"#" in data and b"# " in data):
            return None
        read = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=list(self._types)
        )
        parse = pyarrow.csv.ParseOptions(delimiter=self._style.separator)
        convert = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=self._types)
        try:
            table = pyarrow.csv.read_csv(arrow_copy(data), read, parse, convert)
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        texts = [getattr(column, "dictionary", column) for column in columns]
        is_timed = pc.all(
            pc.match_substring_regex(texts[self._header.stamp], TIMED.pattern)
        ).as_py()
        # Joined exports repeat their header, which may itself look like a time.
        if self._heading and (not is_timed or TIMED.search(self._header.stamp_header)):
            once = (b"\n" + data).replace(self._heading, b"\n")
            if len(once) < len(data):
                return self._tidy(once)
        # Arrow lets an unclosed quote swallow the rows after it.
        is_swallowed = is_quoted and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in texts)
        return columns if is_timed and not is_swallowed else None

    def _untidy(self, data: bytes, above: int) -> Table:
        # A row may not fit because another table starts below it, which is then the fault.
        misfits: list[Row] = []
        rows, header = self._rows(data, above, misfits), self._header
        table = header.table(rows, lambda line: (line, ""), self._content)
        if misfits:
            held = "a blank" if self._style.cell else repr(self._style.separator)
            cause = f"the header has {header.width} cells, but this row has {len(misfits[0][1])}"
            remedy = f"Mend the row, and quote any cell that holds {held}"
            raise self._content.error(cause, remedy, misfits[0][0])
        return table

    def _rows(self, data: bytes, above: int, misfits: list[Row]) -> Iterator[Row]:
        content, separator, width = self._content, self._style.separator, self._header.width
        required = [self._roles[role] for role in REQUIRED if role in self._roles]
        # Where blanks keep cells apart, there is no telling which one a short row lacks.
        needed = width if self._style.cell else max(1, self._header.stamp, *required) + 1
        after_value, usual, missing = self._roles.get("value", width - 1) + 1, 0, 0

        def may_run_on(cells: list[str]) -> bool:
            return all("\n" not in cell or cell.count(separator) < width - 1 for cell in cells)

        for line, cells in rows_of(content.path, data.decode(), separator, above, may_run_on):
            filled, is_short = "".join(cells).strip(), len(cells) < needed
            if not filled or (is_short and filled[0] == "#"):
                continue
            usual, missing = usual or len(cells), missing + max(0, width - len(cells))
            # Spare cells may be empty, unless an unquoted 12,5 may have pushed them out.
            is_long = len(cells) > width and (
                "".join(cells[width:]).strip()
                or (len(cells) > usual and cells[after_value].isdigit())
            )
            if is_short or is_long or missing > _MOST_MISSING_CELLS:
                misfits.append((line, cells))
            if misfits and line > misfits[0][0] + 5:
                return
            yield line, cells
        if missing and not misfits and "value" not in self._roles:
            content.notify("some rows are shorter than the header, and end in gaps")
