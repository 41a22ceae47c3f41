"""The numbers in a column of values, however they are written."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analytics.common.arrays import Floats
from analytics.history.request import CellError, DoubtError

GAPS = ("", "-", "nan", "na", "n/a", "#n/a", "null", "none", "undefined", "\\n")
# Floats hold every whole number below the first, and counters end at the second.
ROUNDED_FROM, _LARGEST_COUNTER = 2.0**53, 2.0**64
# Alone, a small b is as likely to end a name.
UNITS = (
    r"%|[kKMGTP]i?b|(?:[kKMGTP]i?)?(?:B|bit|(?:[Bb]|bit)(?:/s|ps))|[mnµ]?s|mins?|hours?|days?"
    r"|[kMG]?Hz|[mk]?W|°C|K|Mil|Bil|[kKM]?(?:p|c|io|ops|req)/s"
)
_BLANKS = " '\u2019\xa0\u2009\u202f"
# Each style's mark for thousands, and for decimals.
_MARKS = {"point": (",", "."), "comma": (".", ",")}
_STYLES = {
    style: rf"^[+\-{chr(0x2212)}]?(?:(?:[1-9]\d{{0,2}}(?:[{group}{_BLANKS}]\d{{3}})+|\d+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
    for style, (group, mark) in _MARKS.items()
}
_NUMBER = re.compile("|".join(_STYLES.values()), re.ASCII)
_UNIT = re.compile(rf"(?P<digit>\d)[{_BLANKS}]?(?P<unit>{UNITS})$")
_WHOLE = re.compile(r"([+-]?\d{1,40})(?:\.0*)?")


def is_number(text: str) -> bool:
    return bool(_NUMBER.match(text) or _NUMBER.match(_UNIT.sub(r"\1", text)))


def is_text(column: pa.Array) -> bool:
    return getattr(column, "dictionary", column).type in (pa.string(), pa.large_string())


@dataclass
class ValueParser:
    """For one table. The first cell that shows the decimal mark settles it for every block."""

    decimal: str | None
    # Whether no cell did, so that one such as 1.234 was taken to have a decimal point.
    has_guessed: bool = False

    def parse(self, cells: pa.Array, may_wait: bool) -> tuple[Floats, NDArray[np.int16], pa.Array]:
        """Floats or NaN, what each lacks of the whole number that was written, and any units."""
        text, numbers, units = cells, cells, None
        if is_text(cells):
            text, numbers, units = self._from_text(cells.cast(pa.string()), may_wait)
        floats = numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        sizes, rests = np.abs(floats), np.zeros(len(floats), np.int16)
        CellError.refuse(np.isinf(sizes), "the value is infinite", "Mend or empty the cell")
        rows = np.flatnonzero((sizes >= ROUNDED_FROM) & (sizes <= _LARGEST_COUNTER))
        if len(rows) and not pa.types.is_floating(text.type):
            written = map(_WHOLE.fullmatch, text.take(rows).cast(pa.string()).to_pylist())
            pairs = zip(written, floats[rows].tolist(), strict=True)
            rests[rows] = [int(whole[1]) - int(near) if whole else 0 for whole, near in pairs]
        return floats, rests, units

    def _from_text(self, cells: pa.Array, may_wait: bool) -> tuple[pa.Array, pa.Array, pa.Array]:
        """The numbers as plain text and as floats, and their units."""
        text, style = cells, self.decimal or self._settle(cells, may_wait)
        for tidied in (False, True):
            if tidied:
                text = pc.utf8_trim_whitespace(cells)
                text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(GAPS)), None, text)
            if style == "point":
                with suppress(pa.ArrowInvalid):
                    return text, text.cast(pa.float64()), None
        units = pc.struct_field(pc.extract_regex(text, _UNIT.pattern), "unit")
        if has_units := units.null_count < len(units):
            text = pc.replace_substring_regex(text, _UNIT.pattern, r"\1")
        if (row := pc.index(pc.match_substring_regex(text, _STYLES[style]), False).as_py()) >= 0:
            cell = cells[row].as_py().strip()[:40]
            cause = f"the value {cell!r} is not a number with a decimal {style}"
            remedy = "Write a plain number, or leave the cell empty where there was no sample"
            raise CellError(row, cause, remedy)
        group, mark = _MARKS[style]
        text = pc.replace_substring_regex(text, f"[{group}{_BLANKS}]", "")
        text = pc.replace_substring(pc.replace_substring(text, mark, "."), "\u2212", "-")
        return text, text.cast(pa.float64()), units if has_units else None

    def _settle(self, cells: pa.Array, may_wait: bool) -> str:
        marked = cells.filter(pc.or_(*(pc.match_substring(cells, mark) for mark in ".,")))
        for some in (marked[:100], marked):
            some = pc.replace_substring_regex(pc.utf8_trim_whitespace(some), _UNIT.pattern, r"\1")
            point, comma = (pc.match_substring_regex(some, style) for style in _STYLES.values())
            if len(settling := point.filter(pc.xor(point, comma))):
                self.decimal = "point" if self.has_guessed or settling[0].as_py() else "comma"
                return self.decimal
        if len(doubtful := marked.filter(point)):
            commas = doubtful.filter(pc.match_substring(doubtful, ","))
            if len(commas) or (may_wait and not self.has_guessed):
                cell = (commas if len(commas) else doubtful)[0].as_py()
                cause = f"the comma in {cell.strip()[:40]!r} could mark decimals or thousands"
                remedy = "Pass --decimal comma or --decimal point"
                raise DoubtError(pc.index(cells, cell).as_py(), cause, remedy)
            self.has_guessed = True
        return "point"
