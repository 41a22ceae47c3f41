"""Usage, as billing teams ask for it and close it."""

from collections.abc import Generator
from contextlib import closing
from functools import cached_property
from itertools import islice
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._results import Conflict, Json, Page, Paging, time_or_none
from analytics.store.usage_tables import CLOSINGS, INBOX, PENDING, QUEUE, SET_ASIDE
from analytics.usage import BillingCalendar, Period, UsageQuery, parse_query
from analytics.usage.ledger import (
    Ledger,
    State,
    Totals,
    as_csv,
    backlog,
    checksum,
    earlier_open_month,
)
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time, parse_zone

_SHOWN_CONTENT = 2000


class Usage:
    def __init__(self, context: Context) -> None:
        self._context = context

    @cached_property
    def ledger(self) -> Ledger:
        calendar = BillingCalendar(parse_zone(self._context.conf.ledger.time_zone))
        return Ledger(self._context.database, calendar, self._context.now)

    def query(self, *, project: str | None, **asked: Any) -> UsageQuery:
        """A query from begin, end, groupby and filters. With a project, no other is seen."""
        return parse_query(self.ledger.calendar, self._context.now(), project=project, **asked)

    def page(self, query: UsageQuery, paging: Paging) -> Page:
        with self.ledger.reading() as (connection, state):
            totals = self._totals(connection, state, query)
            with closing(totals.each()) as each:
                items = list(islice(each, paging.offset, paging.offset + paging.limit))
            is_last = 0 < len(items) < paging.limit
            return Page(items, paging.offset + len(items) if is_last else totals.count())

    def csv(
        self, query: UsageQuery, offset: int = 0, limit: int | None = None
    ) -> Generator[str, None, None]:
        """The totals as CSV. It holds a connection until it is exhausted or closed."""
        with (
            self.ledger.reading() as (connection, state),
            closing(self._totals(connection, state, query).each()) as each,
        ):
            yield from as_csv(query, islice(each, offset, limit and offset + limit))

    def month(self, name: str) -> Json:
        """A month's totals and coverage, and its closing or what stands in the way of that."""
        with self.ledger.reading() as (connection, state):
            return self._describe(connection, state, self.parse_month(name))

    def close(self, name: str, by: str, force: bool = False) -> Json:
        month, now = self.parse_month(name), self._context.now()
        with self.ledger.changing() as (connection, state):
            self._require_closable(connection, state, month)
            obstacles = self._obstacles(connection, month)
            if obstacles and not force:
                raise Conflict(
                    f"{name} is not ready to close: {'; '.join(obstacles)}",
                    "Wait, or force it, and what is missing becomes adjustments",
                )
            record = {"closed": now, "closed_by": by, "checksum": checksum(connection, month)}
            connection.execute(
                sa.insert(CLOSINGS).values(month=month, forced_past=obstacles, **record)
            )
            self.ledger.update(connection, closed_until=self._end_of(month))
        return self.month(name)

    def closings(self, paging: Paging) -> Page:
        with self.ledger.reading() as (connection, _):
            newest_first = sa.select(CLOSINGS).order_by(CLOSINGS.c.month.desc())
            return paging.query(connection, newest_first, self._closing)

    def set_aside(self, paging: Paging) -> Page:
        def show(row: sa.Row[Any]) -> Json:
            content = row.content[:_SHOWN_CONTENT]
            return {"received": format_time(row.received), "reason": row.reason, "content": content}

        order = SET_ASIDE.c.received.desc(), SET_ASIDE.c.content_hash
        with self.ledger.reading() as (connection, _):
            return paging.query(connection, sa.select(SET_ASIDE).order_by(*order), show)

    def status(self) -> Json:
        with self.ledger.reading() as (connection, state):
            count = sa.select(sa.func.count())
            return {
                "time_zone": self.ledger.calendar.zone.key,
                "has_queue": bool(self._context.conf.ledger.transport_url),
                "queue_read_until": time_or_none(
                    connection.scalar(sa.select(QUEUE.c.read_until)) or None
                ),
                "samples_to_fold": int(
                    connection.scalar(sa.select(sa.func.sum(INBOX.c.samples))) or 0
                ),
                "series_to_settle": connection.scalar(count.select_from(PENDING)),
                "set_aside": connection.scalar(count.select_from(SET_ASIDE)),
                "closed_until": time_or_none(state.closed_until or None),
                "adjustable_from": time_or_none(state.sealed_until or None),
            }

    def parse_month(self, name: str) -> int:
        calendar = self.ledger.calendar
        try:
            month = calendar.parse(name)
            if calendar.name_of_month(month) == name:
                return month
        except TieredError:
            pass
        raise TieredError(f"{name!r} is not a month", "Write it like 2024-01")

    def _totals(self, connection: sa.Connection, state: State, query: UsageQuery) -> Totals:
        return Totals(connection, state, self.ledger.calendar, query, self._context.now())

    def _end_of(self, month: int) -> int:
        return self.ledger.calendar.end(Period.MONTH, month)

    def _describe(self, connection: sa.Connection, state: State, month: int) -> Json:
        name = self.ledger.calendar.name_of_month(month)
        record = connection.execute(sa.select(CLOSINGS).filter_by(month=month)).first()
        obstacles = []
        if month >= state.closed_until:
            try:
                self._require_closable(connection, state, month)
            except Conflict as error:
                obstacles.append(error.cause)
            obstacles += self._obstacles(connection, month)
        return {
            "month": name,
            "closed": month < state.closed_until,
            "closing": record and self._closing(record),
            "obstacles": obstacles,
            "totals": list(
                self._totals(connection, state, self.query(project=None, begin=name)).each()
            ),
        }

    def _closing(self, row: sa.Row[Any]) -> Json:
        month = self.ledger.calendar.name_of_month(row.month)
        return row._asdict() | {"month": month, "closed": format_time(row.closed)}

    def _require_closable(self, connection: sa.Connection, state: State, month: int) -> None:
        """Refuse a month that not even force can close."""
        name_of = self.ledger.calendar.name_of_month
        if month < state.closed_until:
            raise Conflict(f"{name_of(month)} is closed already", "Name an open month")
        if self._context.now() < self._end_of(month):
            raise Conflict(f"{name_of(month)} has not ended", "Close it after its end")
        if earlier := earlier_open_month(connection, state, month):
            raise Conflict(f"{name_of(earlier)} is still open", "Close that month first")

    def _obstacles(self, connection: sa.Connection, month: int) -> list[str]:
        options, now, end = self._context.conf.ledger, self._context.now(), self._end_of(month)
        obstacles = list(backlog(connection, end, now, bool(options.transport_url)))
        if now < end + options.grace:
            obstacles.insert(0, f"its grace period lasts until {format_time(end + options.grace)}")
        return obstacles
