"""The value column, with decimal points or commas, and with or without units."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analytics.common.arrays import Floats
from analytics.history.request import CellError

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
