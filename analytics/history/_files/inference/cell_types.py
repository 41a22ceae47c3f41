"""What cells and columns seem to hold, before any is parsed."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.history._files.inference.cells import Labels
from analytics.history._files.inference.numbers import is_gap, is_number

_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[A-Za-z]{1,4})?(?: ?[+-][\d:]{2,5})?")
_DATE = re.compile(
    r"(?:[A-Za-z]{3,9},? )?"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    rf"(?:,?[T ]{{1,3}}{_CLOCK.pattern}(?: UTC)?)?"
)
# Seconds to nanoseconds, from 2001 to 2065.
_EPOCH = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?|1\.\d+[eE]\+?(?:0?9|12|15|18)")
_SAMPLE = 64


class CellType(Enum):
    EMPTY = auto()
    NUMBER = auto()
    EPOCH = auto()
    DATE = auto()
    CLOCK = auto()
    TEXT = auto()


TIMES = (CellType.DATE, CellType.EPOCH)
NUMBERS = (CellType.NUMBER, CellType.EPOCH)


def cell_type(cell: str) -> CellType:
    cell = cell.strip()[:100]
    if is_gap(cell):
        return CellType.EMPTY
    for pattern, held in (
        (_EPOCH, CellType.EPOCH),
        (_DATE, CellType.DATE),
        (_CLOCK, CellType.CLOCK),
    ):
        if pattern.fullmatch(cell):
            return held
    return CellType.NUMBER if is_number(cell) else CellType.TEXT


def column_type(column: pa.Array) -> CellType:
    """What most cells hold, so that one bad cell is an error and not a reason to pass it over."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return CellType.DATE
    types = _count(_sample(column))
    if not types and len(column) > _SAMPLE:
        types = _count(name for name in Labels.of(column).names[:1000])
    numbers = types[CellType.NUMBER] + types[CellType.EPOCH]
    if numbers and 2 * numbers >= types.total():
        return CellType.NUMBER if types[CellType.NUMBER] > types[CellType.EPOCH] else CellType.EPOCH
    return types.most_common(1)[0][0] if types else CellType.EMPTY


def _count(cells: Iterable[str]) -> Counter[CellType]:
    return Counter(held for held in map(cell_type, cells) if held is not CellType.EMPTY)


def _sample(column: pa.Array) -> list[str]:
    rows = np.linspace(0, len(column) - 1, min(len(column), _SAMPLE)).astype(np.int64)
    return ["" if cell is None else str(cell) for cell in pc.take(column, rows).to_pylist()]
