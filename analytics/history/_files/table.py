"""What every reader makes of its file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from ceilometer_tiered.files import FileError

MOST_COLUMNS = 20_000
_MAY_GROUP = re.compile(r"(-?\d{1,3})\.(\d{3})")


class NotHistoryError(FileError):
    """A file of some other kind, which a folder may hold beside its history."""


@dataclass(frozen=True, eq=False)
class Table:
    # Empty where the file has none.
    headers: Sequence[str]
    columns: Sequence[pa.Array]
    # Makes the error for a row, counted from 0, or with None for the header.
    error: Callable[[int | None, str, str], FileError]
    # Roles that the file fills outside the table, for every row.
    given: Mapping[str, str] = field(default_factory=dict)
    # Stands in for the file's name, where a file holds several tables.
    name: str = ""
    # Whether the format says that times without a zone are in UTC.
    utc: bool = False
    # Whether each header is the name of a role, so that nothing is left to find or to be told.
    plain: bool = False


def errors_at(
    path: Path, line_of: Callable[[int | None], int | None]
) -> Callable[[int | None, str, str], FileError]:
    return lambda row, cause, remedy: FileError(path, line_of(row), cause, remedy)


def column_of(cells: Sequence[object]) -> pa.Array:
    """Numbers if all are, without rounding any, and otherwise text."""
    types = set(map(type, cells)) - {type(None)}
    if types <= {int, float}:
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([_as_text(cell) for cell in cells], pa.string())


def _as_text(cell: object) -> str | None:
    if cell is None:
        return None
    # Among text with decimal commas, the number 1.234 would pass for a thousand and more.
    if isinstance(cell, float) and (parts := _MAY_GROUP.fullmatch(repr(cell))):
        return f"{parts[1]}{parts[2]}e-3"
    text = str(cell)
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
