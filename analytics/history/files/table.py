"""A file's tables of cells, and what each cell seems to hold."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import pyarrow as pa

from analytics.history.files.values import GAPS, is_number

MOST_COLUMNS = 20_000

# A line, if the form has lines, and any words for the place, such as "row 7: ".
Place = tuple[int | None, str]

Holds = Enum("Holds", "NOTHING NUMBER EPOCH DATE CLOCK TEXT")
TIMES = (Holds.DATE, Holds.EPOCH)
NUMBERS = (Holds.NUMBER, Holds.EPOCH)

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[A-Za-z]{1,4})?(?: ?[+-][\d:]{2,5})?"
_TIME = re.compile(
    # Seconds to nanoseconds, from 2001 to 2065.
    r"(?P<EPOCH>[12]\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?|1\.\d+[eE]\+?(?:0?9|12|15|18))"
    r"|(?P<DATE>(?:[A-Za-z]{3,9},? )?"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    rf"(?:,?[T ]{{1,3}}{_CLOCK}(?: UTC)?)?)|(?P<CLOCK>{_CLOCK})"
)
_MAY_GROUP = re.compile(r"(-?\d{1,3})\.(\d{3})")


@dataclass(frozen=True, eq=False)
class Table:
    # Empty where the file has none.
    headers: Sequence[str]
    columns: Sequence[pa.Array]
    # Of a row, counted from 0, or with None of the header.
    place: Callable[[int | None], Place]
    # What is said around the rows, as by a JSON key or a folder. It holds no times or values.
    keys: Mapping[str, pa.Array] = field(default_factory=dict)
    sheet: str = ""
    # Whether the format says that times without a zone are in UTC.
    utc: bool = False
    separator: str = ""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0


def at_lines(lines: Sequence[int]) -> Callable[[int | None], Place]:
    return lambda row: (lines[row or 0], "")


def cell_type(cell: object) -> Holds:
    text = str(cell).strip()[:100]
    if found := _TIME.fullmatch(text):
        return Holds[str(found.lastgroup)]
    return (
        Holds.NOTHING if text.lower() in GAPS else Holds.NUMBER if is_number(text) else Holds.TEXT
    )


def texts_of(column: pa.Array) -> list[str]:
    return [(text or "").strip() for text in column.cast(pa.string()).to_pylist()]


def column_of(cells: Sequence[object]) -> pa.Array:
    """Numbers if all are, without rounding any, and otherwise text."""
    if (types := set(map(type, cells)) - {type(None)}) <= {int, float} or types == {str}:
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(cells)
    return pa.array([None if cell is None else _as_text(cell) for cell in cells], pa.string())


def repeated(cells: Sequence[object], times: int | Sequence[int]) -> pa.Array:
    codes = np.repeat(np.arange(len(cells), dtype=np.int32), times)
    return column_of(cells).dictionary_encode().take(codes)


def arrow_copy(data: bytes) -> pa.BufferReader:
    """Arrow's threads need the GIL to free Python's bytes, and that aborts a Python that exits."""
    copy = pa.BufferOutputStream()
    copy.write(data)
    return pa.BufferReader(copy.getvalue())


def _as_text(cell: object) -> str:
    # Among text with decimal commas, the number 1.234 would pass for a thousand and more.
    if isinstance(cell, float) and (parts := _MAY_GROUP.fullmatch(repr(cell))):
        return f"{parts[1]}{parts[2]}e-3"
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    text = str(cell)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
