"""How the service answers: values that are ready for JSON, and errors that say whose fault."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time

_T = TypeVar("_T")


Json = dict[str, Any]


class NotFound(TieredError):
    """There is no such thing."""


class Conflict(TieredError):
    """The request is sound, but not in the present state."""


@dataclass(frozen=True)
class Paging:
    limit: int = 100
    offset: int = 0

    def of(self, items: Sequence[_T]) -> "Page[_T]":
        return Page(list(items[self.offset : self.offset + self.limit]), len(items))

    def query(
        self, connection: sa.Connection, query: sa.Select[Any], show: Callable[[Any], _T]
    ) -> "Page[_T]":
        counting = sa.select(sa.func.count()).select_from(query.order_by(None).subquery())
        rows = connection.execute(query.limit(self.limit).offset(self.offset)).all()
        return Page([show(row) for row in rows], connection.execute(counting).scalar_one())


@dataclass(frozen=True)
class Page(Generic[_T]):
    items: list[_T]
    total: int


def time_or_none(seconds: int | None) -> str | None:
    return None if seconds is None else format_time(seconds)
