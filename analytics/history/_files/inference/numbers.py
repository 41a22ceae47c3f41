"""The value column, with decimal points or commas."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.compute.arrays import Floats, Ints
from analytics.history._dialect import CellError, Dialect, Notify
from analytics.history._files.inference.cells import Labels, is_text

_GAPS = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none", "undefined", "\\n"}
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_Mark = Literal["point", "comma"]
_STYLES: dict[_Mark, re.Pattern[str]] = {
    "point": re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d*)(?:\.\d*)?{_EXPONENT}"),
    "comma": re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d*)(?:,\d*)?{_EXPONENT}"),
}
_LONGEST = 400
_DIGIT = re.compile(r"\d")
_UNITS = (
    r"%|(?:[kKMGTP]i?)?(?:[Bb]|bit)(?:/s|ps)?|[mnµ]?s|mins?|hours?|days?|[kMG]?Hz|[mk]?W|°C"
    r"|K|Mil|Bil|[kKM]?(?:p|c|io|ops|req)/s"
)
# Alone, a small b is as likely to end a name.
_UNIT = re.compile(rf"(?<=\d)(?!b$)\s?({_UNITS})$")
_UNIT_IN_HEADER = re.compile(rf"[(\[]({_UNITS})[)\]]$")
_WHOLE = re.compile(r"([+-]?\d{1,40})(?:\.0*)?")
# Floats hold every whole number below the first, and counters end at the second.
_ROUNDED_FROM, _LARGEST_COUNTER = 2.0**53, 2.0**64


class Values(NamedTuple):
    floats: Floats
    # What each float lacks of the whole number that was written, if any lacks something.
    rests: Ints | None


def is_gap(text: str) -> bool:
    return text.lower() in _GAPS


def is_number(text: str) -> bool:
    """Whether a cell is a number. In either style, and with or without a unit."""
    plain = _ungrouped(_UNIT.sub("", text))
    return bool(_DIGIT.search(plain)) and any(style.fullmatch(plain) for style in _STYLES.values())


def parse_values(column: pa.Array, dialect: Dialect) -> Values:
    """The column as floats, with NaN for a cell that says there was no sample."""
    values: Floats | None = None
    if pa.types.is_string(column.type):
        column = pc.utf8_trim_whitespace(column)
        column = pc.if_else(pc.equal(column, ""), None, column)
    if not (is_text(column) and dialect.decimal == "comma"):
        with suppress(pa.ArrowInvalid):
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if values is None:
        column = _as_plain_text(Labels.of(column), dialect)
        values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if (infinite := np.isinf(values)).any():
        raise CellError(int(infinite.argmax()), "the value is infinite", "Mend or empty the cell")
    return Values(values, _rests(column, values))


def _rests(column: pa.Array, values: Floats) -> Ints | None:
    if pa.types.is_floating(column.type):
        return None
    sizes = np.abs(values)
    rows = np.flatnonzero((sizes >= _ROUNDED_FROM) & (sizes <= _LARGEST_COUNTER))
    if not len(rows):
        return None
    rests = np.zeros(len(values), np.int64)
    for row, text in zip(rows, column.cast(pa.string()).take(rows).to_pylist(), strict=True):
        if whole := _WHOLE.fullmatch(text):
            rests[row] = int(whole[1]) - int(values[row])
    return rests if rests.any() else None


def points_may_group(column: pa.Array) -> bool:
    """Whether the text has points, and each could as well mark thousands, as in 1.234."""
    marked = column.filter(pc.match_substring_regex(column, "[.,]"))
    return bool(pc.all(pc.match_substring_regex(marked, r"^\s*-?[1-9]\d?\d?\.\d{3}\s*$")).as_py())


def decimal_marks_in(column: pa.ChunkedArray) -> list[_Mark]:
    """The decimal marks that the text may have: one if a cell settles it, none if it has none."""
    marked = column.filter(pc.or_(*(pc.match_substring(column, mark) for mark in ".,")))
    for cell in marked.unique():
        text = _ungrouped(_UNIT.sub("", cell.as_py().strip()))
        if len(fitting := [mark for mark, style in _STYLES.items() if style.fullmatch(text)]) == 1:
            return fitting
    return list(_STYLES) if len(marked) else []


def _ungrouped(text: str) -> str:
    return _GROUPING.sub("", text).replace("\u2212", "-")


def unit_in(header: str) -> str | None:
    return found[1] if (found := _UNIT_IN_HEADER.search(header)) else None


def split_units(column: pa.Array, notify: Notify) -> tuple[pa.Array, pa.Array | None]:
    """The cells without their units and, if any has one, each cell's unit."""
    if not is_text(column) or _are_plain(column):
        return column, None
    labels = Labels.of(column)
    units = [found[1] if (found := _UNIT.search(text)) else None for text in labels.names]
    used = {units[code] for code, text in labels.in_use() if not is_gap(text)}
    if not any(used):
        return column, None
    if len(used) == 1:
        notify(f"every value in a column ends in {used.pop()!r}, which is left off")
    numbers = pa.array([_UNIT.sub("", text) for text in labels.names])
    return numbers.take(labels.codes), pa.array(units, pa.string()).take(labels.codes)


def _are_plain(column: pa.Array) -> bool:
    """Whether every cell ends in a digit or is empty, which spares parsing each in Python."""
    ends = pc.utf8_slice_codeunits(column.cast(pa.string()), -1).unique().to_pylist()
    return all(not end or end.isdigit() for end in ends)


def _as_plain_text(labels: Labels, dialect: Dialect) -> pa.Array:
    cells = {code: _ungrouped(text) for code, text in labels.in_use() if not is_gap(text)}
    style = dialect.decimal or _decimal_style(labels, cells)
    grouping, mark = (",", ".") if style == "point" else (".", ",")
    numbers = ["nan"] * len(labels.names)
    for code, text in cells.items():
        if len(text) <= _LONGEST and _STYLES[style].fullmatch(text):
            with suppress(ValueError):
                plain = text.replace(grouping, "").replace(mark, ".")
                number = float(plain)
                numbers[code] = plain if plain.isascii() else repr(number)
                continue
        raise labels.error(
            code,
            f"the value {labels.names[code][:40]!r} is not a number with a decimal {style}",
            "Write a plain number, or leave the cell empty where there was no sample",
        )
    return pa.array(numbers).take(labels.codes)


def _decimal_style(labels: Labels, cells: dict[int, str]) -> _Mark:
    marked = {code: text for code, text in cells.items() if "," in text or "." in text}
    for text in marked.values():
        fitting = [style for style, pattern in _STYLES.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            return fitting[0]
    for code, text in marked.items():
        if "," in text and _STYLES["point"].fullmatch(text):
            raise labels.error(
                code,
                f"the comma in {text!r} could mark decimals or thousands",
                "Pass --decimal comma or --decimal point",
            )
    return "point"
