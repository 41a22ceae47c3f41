"""What a reader must be told, because no file says it."""

from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from ceilometer_tiered._core.errors import TieredError


@dataclass(frozen=True)
class Dialect:
    zone: ZoneInfo | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None


class CellError(TieredError):
    """A bad cell. The file's reader turns its row, counted from 0, into a line."""

    def __init__(self, row: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.row = row
