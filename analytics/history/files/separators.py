"""How a text keeps its cells apart, and its rows of cells. Inventories are read this way too."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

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
