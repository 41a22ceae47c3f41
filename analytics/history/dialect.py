"""What a reader must be told, because no file says it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Kind, TieredError

# Tells the user of a guess, or of something left out.
Notify = Callable[[str], None]

KINDS = {str(kind): kind for kind in Kind} | {"counter": Kind.CUMULATIVE}


@dataclass(frozen=True)
class Dialect:
    zone: ZoneInfo | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    resource: str | None = None
    meter: str | None = None
    # Globs of meters, each with the type of those that state none. The first that fits counts.
    kinds: tuple[tuple[str, Kind], ...] = ()
    # Roles, each with the header or the number of a column.
    columns: tuple[tuple[str, str], ...] = ()
    sheets: tuple[str, ...] = ()


class CellError(TieredError):
    """A bad cell. The file's reader turns its row, counted from 0, into a line."""

    def __init__(self, row: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.row = row
