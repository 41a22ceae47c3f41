"""A file's tables of cells, what each cell seems to hold, and the numbers in a column of values."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints
from analytics.history.request import CellError
from ceilometer_tiered.files import FileError

_Mark = Literal["point", "comma"]

_GAPS = ("", "-", "nan", "na", "n/a", "#n/a", "null", "none", "undefined", "\\n")
_BLANKS = " '\u2019\xa0\u2009\u202f"
# Each style's mark for thousands, and for decimals.
_MARKS: dict[_Mark, tuple[str, str]] = {"point": (",", "."), "comma": (".", ",")}
_STYLES = {
    style: rf"^[+\-{chr(0x2212)}]?(?:(?:[1-9]\d{{0,2}}(?:[{group}{_BLANKS}]\d{{3}})+|\d+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
    for style, (group, mark) in _MARKS.items()
}
_NUMBER = re.compile("|".join(_STYLES.values()), re.ASCII)
# Alone, a small b is as likely to end a name.
_UNITS = (
    r"%|[kKMGTP]i?b|(?:[kKMGTP]i?)?(?:B|bit|(?:[Bb]|bit)(?:/s|ps))|[mnµ]?s|mins?|hours?|days?"
    r"|[kMG]?Hz|[mk]?W|°C|K|Mil|Bil|[kKM]?(?:p|c|io|ops|req)/s"
)
_UNIT = re.compile(rf"(?P<digit>\d)[{_BLANKS}]?(?P<unit>{_UNITS})$")
_UNIT_IN_HEADER = re.compile(rf"[(\[]({_UNITS})[)\]]$")
_WHOLE = re.compile(r"([+-]?\d{1,40})(?:\.0*)?")
# Floats hold every whole number below the first, and counters end at the second.
ROUNDED_FROM, _LARGEST_COUNTER = 2.0**53, 2.0**64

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


class Values(NamedTuple):
    # NaN for a cell that says there was no sample.
    floats: Floats
    # What each float lacks of the whole number that was written.
    rests: NDArray[np.int16]
    # The unit after each number, if any has one.
    units: pa.Array | None


def is_gap(text: str) -> bool:
    return text.lower() in _GAPS


def is_number(text: str) -> bool:
    return bool(_NUMBER.match(text) or _NUMBER.match(_UNIT.sub(r"\1", text)))


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def unit_in(header: str) -> str:
    return found[1] if (found := _UNIT_IN_HEADER.search(header)) else ""


def parse_values(column: pa.Array, decimal: _Mark | None) -> Values:
    units = None
    if is_text(column):
        column, numbers, units = _from_text(column.cast(pa.string()), decimal)
    else:
        numbers = column.cast(pa.float64(), safe=False)
    floats = numbers.to_numpy(zero_copy_only=False)
    sizes, rests = np.abs(floats), np.zeros(len(floats), np.int16)
    if (infinite := np.isinf(sizes)).any():
        raise CellError(int(infinite.argmax()), "the value is infinite", "Mend or empty the cell")
    rows = np.flatnonzero((sizes >= ROUNDED_FROM) & (sizes <= _LARGEST_COUNTER))
    if len(rows) and not pa.types.is_floating(column.type):
        written = map(_WHOLE.fullmatch, column.take(rows).cast(pa.string()).to_pylist())
        pairs = zip(written, floats[rows].tolist(), strict=True)
        rests[rows] = [int(whole[1]) - int(near) if whole else 0 for whole, near in pairs]
    return Values(floats, rests, units)


def decimal_marks_in(column: pa.Array) -> list[_Mark]:
    """The decimal marks that text may have: one if a cell settles it, none if no cell has any."""
    marked = column.filter(pc.or_(*(pc.match_substring(column, mark) for mark in ".,")))
    marked = pc.replace_substring_regex(pc.utf8_trim_whitespace(marked), _UNIT.pattern, r"\1")
    point, comma = (pc.match_substring_regex(marked, style) for style in _STYLES.values())
    if len(settling := point.filter(pc.xor(point, comma))):
        return ["point" if settling[0].as_py() else "comma"]
    return list(_STYLES) if pc.any(point).as_py() else []


def _from_text(cells: pa.Array, decimal: _Mark | None) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The numbers as plain text and as floats, and their units."""
    text = cells
    for tidied in (False, True):
        if tidied:
            text = pc.utf8_trim_whitespace(cells)
            text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(_GAPS)), None, text)
        if decimal != "comma":
            with suppress(pa.ArrowInvalid):
                return text, text.cast(pa.float64()), None
    units = pc.struct_field(pc.extract_regex(text, _UNIT.pattern), "unit")
    if has_units := units.null_count < len(units):
        text = pc.replace_substring_regex(text, _UNIT.pattern, r"\1")
    marks = [decimal] if decimal else decimal_marks_in(text) or ["point"]
    if len(marks) > 1 and (row := pc.index(pc.match_substring(text, ","), True).as_py()) >= 0:
        cause = f"the comma in {text[row].as_py()[:40]!r} could mark decimals or thousands"
        raise CellError(row, cause, "Pass --decimal comma or --decimal point")
    if (row := pc.index(pc.match_substring_regex(text, _STYLES[marks[0]]), False).as_py()) >= 0:
        raise CellError(
            row,
            f"the value {cells[row].as_py().strip()[:40]!r} is not a number with a decimal "
            f"{marks[0]}",
            "Write a plain number, or leave the cell empty where there was no sample",
        )
    group, mark = _MARKS[marks[0]]
    text = pc.replace_substring_regex(text, f"[{group}{_BLANKS}]", "")
    text = pc.replace_substring(pc.replace_substring(text, mark, "."), "\u2212", "-")
    return text, text.cast(pa.float64()), units if has_units else None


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
