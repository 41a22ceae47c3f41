"""What the reader of each form makes of its file: tables of cells that are not yet parsed."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.common.arrays import Ints
from analytics.history.files.numbers import is_gap, is_number
from ceilometer_tiered.files import FileError

MOST_COLUMNS = 20_000

_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[A-Za-z]{1,4})?(?: ?[+-][\d:]{2,5})?")
_DATE = re.compile(
    r"(?:[A-Za-z]{3,9},? )?"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    rf"(?:,?[T ]{{1,3}}{_CLOCK.pattern}(?: UTC)?)?"
)
# Seconds to nanoseconds, from 2001 to 2065.
_EPOCH = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?|1\.\d+[eE]\+?(?:0?9|12|15|18)")
_MAY_GROUP = re.compile(r"(-?\d{1,3})\.(\d{3})")
_CELLS_JUDGED = 64


@dataclass(frozen=True, eq=False)
class Table:
    # Empty where the file has none.
    headers: Sequence[str]
    columns: Sequence[pa.Array]
    # Makes the error for a row, counted from 0, or with None for the header.
    error: Callable[[int | None, str, str], FileError]
    # What is said around the rows, as by a JSON key or a folder. It holds no times or values.
    keys: Mapping[str, pa.Array] = field(default_factory=dict)
    sheet: str = ""
    # Whether the format says that times without a zone are in UTC.
    utc: bool = False
    # Whether the next table is more of this one's rows.
    continued: bool = False

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def cells(self) -> list[pa.Array]:
        return [*self.columns, *self.keys.values()]


@dataclass(frozen=True, eq=False)
class Texts:
    """A column by its distinct cells. Row i holds names[codes[i]], trimmed. An empty cell is ''."""

    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pa.Array) -> "Texts":
        if isinstance(column, pa.ExtensionArray):
            column = column.storage
        encoded = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
        cells = encoded.dictionary
        # Parquet keeps a UUID as its 16 bytes.
        if cells.type == pa.binary(16):
            cells = pa.array([cell and str(UUID(bytes=cell)) for cell in cells.to_pylist()])
        names = [(name or "").strip() for name in cells.cast(pa.string()).to_pylist()]
        codes = encoded.indices
        if codes.null_count or codes.type != pa.int32():
            codes = codes.cast(pa.int64()).fill_null(len(names))
        return cls([*names, ""], codes.to_numpy())

    def at(self, rows: Ints) -> list[str]:
        return list(map(self.names.__getitem__, self.codes[rows].tolist()))


def column_of(cells: Sequence[object]) -> pa.Array:
    """Numbers if all are, without rounding any, and otherwise text."""
    if set(map(type, cells)) <= {int, float, type(None)}:
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([None if cell is None else _as_text(cell) for cell in cells], pa.string())


def repeated(cells: Sequence[object], times: int | Sequence[int]) -> pa.Array:
    codes = np.repeat(np.arange(len(cells), dtype=np.int32), times)
    return column_of(cells).dictionary_encode().take(codes)


def arrow_copy(data: bytes) -> pa.BufferReader:
    """Bytes that Arrow owns.

    A thread of its pool that frees Python's bytes needs the GIL, and to ask for that while Python
    exits aborts the process.
    """
    copy = pa.BufferOutputStream()
    copy.write(data)
    return pa.BufferReader(copy.getvalue())


def _as_text(cell: object) -> str:
    # Among text with decimal commas, the number 1.234 would pass for a thousand and more.
    if isinstance(cell, float) and (parts := _MAY_GROUP.fullmatch(repr(cell))):
        return f"{parts[1]}{parts[2]}e-3"
    text = str(cell)
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


class Holds(Enum):
    """What a cell or a column seems to hold, before it is parsed."""

    NOTHING = auto()
    NUMBER = auto()
    EPOCH = auto()
    DATE = auto()
    CLOCK = auto()
    TEXT = auto()


TIMES = (Holds.DATE, Holds.EPOCH)
NUMBERS = (Holds.NUMBER, Holds.EPOCH)


def cell_type(cell: str) -> Holds:
    cell = cell.strip()[:100]
    if is_gap(cell):
        return Holds.NOTHING
    for pattern, held in ((_EPOCH, Holds.EPOCH), (_DATE, Holds.DATE), (_CLOCK, Holds.CLOCK)):
        if pattern.fullmatch(cell):
            return held
    return Holds.NUMBER if is_number(cell) else Holds.TEXT


def column_type(column: pa.Array) -> Holds:
    """What most cells hold, so that one bad cell is an error and not a reason to pass it over."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Holds.DATE
    rows = np.linspace(0, len(column) - 1, min(len(column), _CELLS_JUDGED)).astype(np.int64)
    types = Counter(cell_type(str(cell)) for cell in column.take(rows).to_pylist())
    if set(types) == {Holds.NOTHING}:
        types = Counter(map(cell_type, Texts.of(column).names[:1000]))
    del types[Holds.NOTHING]
    numbers = types[Holds.NUMBER] + types[Holds.EPOCH]
    if numbers and 2 * numbers >= types.total():
        return Holds.NUMBER if types[Holds.NUMBER] > types[Holds.EPOCH] else Holds.EPOCH
    return types.most_common(1)[0][0] if types else Holds.NOTHING
