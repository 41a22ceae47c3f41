"""Usage, as billing teams ask for it and close it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._results import Conflict, Json, Page, Paging, time_or_none
from analytics.service._usage.names import KeystoneNames
from analytics.store.usage_tables import (
    CLOSINGS,
    CORRECTIONS,
    INBOX,
    LINES,
    PENDING,
    QUEUE,
    SET_ASIDE,
)
from analytics.text import plural
from analytics.usage import NAMES, BillingCalendar, Period, UsageQuery, parse_query
from analytics.usage.ledger import (
    Corrections,
    Ledger,
    State,
    Totals,
    as_csv,
    backlog,
    checksum,
    doubts,
    earlier_open_month,
    refresh,
)
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time, parse_zone

_SHOWN_CONTENT = 2000
# A month shows this many, and the rest can be queried.
_SHOWN_PROJECTS = 20
_SHOWN_ADJUSTMENTS = 1000


class Usage:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._names = KeystoneNames(context)

    @cached_property
    def ledger(self) -> Ledger:
        calendar = BillingCalendar(parse_zone(self._context.conf.ledger.time_zone))
        return Ledger(self._context.database, calendar, self._context.now)

    def query(self, *, project: str | None, **asked: Any) -> UsageQuery:
        """A query from begin, end, groupby and filters. With a project, no other is seen."""
        now, metadata = self._context.now(), self._context.conf.ledger.metadata
        query = parse_query(self.ledger.calendar, now, project=project, metadata=metadata, **asked)
        if given := query.filters.get("project_id"):
            ids = [each for text in given for each in self._project_ids(text) or [text]]
            return replace(query, filters={**query.filters, "project_id": ids})
        return query

    def require_project(self, text: str) -> None:
        """Refuse what is no project's id or name. The refusal may name other projects."""
        if not self._project_ids(text):
            names = self._names.of("project_id").values()
            remedy = "Give its id, as names need Keystone and [service_credentials]"
            if names:
                close = get_close_matches(text, names, 1)
                remedy = f"Change it to {close[0]!r}" if close else "Check its spelling"
            raise TieredError(f"no project with the name or id {text!r} is known", remedy)

    def _project_ids(self, text: str) -> list[str]:
        with self.ledger.database.reading() as connection:
            if connection.scalar(sa.select(LINES.c.id).filter_by(project_id=text).limit(1)):
                return [text]
        return self._names.projects_called(text)

    def page(self, query: UsageQuery, paging: Paging) -> Page:
        with self.ledger.reading() as (connection, state):
            totals = self._totals(connection, state, query)
            with closing(totals.each()) as each:
                items = list(islice(each, paging.offset, paging.offset + paging.limit))
            is_last = 0 < len(items) < paging.limit
            count = paging.offset + len(items) if is_last else totals.count()
        return Page(list(self._named(query, items)), count)

    def csv(
        self, query: UsageQuery, offset: int = 0, limit: int | None = None
    ) -> Generator[str, None, None]:
        """The totals as CSV. It holds a connection until it is exhausted or closed."""
        with (
            self.ledger.reading() as (connection, state),
            closing(self._totals(connection, state, query).each()) as each,
        ):
            totals = self._named(query, islice(each, offset, limit and offset + limit))
            yield from as_csv(query, totals, self.ledger.calendar)

    def month(self, name: str) -> Json:
        """A month's totals and coverage, and its closing or what stands in the way of that."""
        with self.ledger.reading() as (connection, state):
            return self._describe(connection, state, self.ledger.calendar.parse_month(name))

    def close(self, name: str, by: str, force: bool = False) -> Json:
        month, now = self.ledger.calendar.parse_month(name), self._context.now()
        refresh(self.ledger)
        with self.ledger.changing() as (connection, state):
            self._require_closable(connection, state, month)
            projects = doubts(connection, month, self._end_of(month))
            obstacles = [*self._waits(connection, month), *_in_words(projects)]
            if obstacles and not force:
                raise Conflict(
                    f"{name} is not ready to close: {'; '.join(obstacles)}",
                    "Wait or correct it, or force it, and what comes later becomes adjustments",
                )
            record = {
                "closed": now,
                "closed_by": by,
                "checksum": checksum(connection, month),
            }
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
            has_queue = bool(self._context.conf.ledger.transport_url)
            read_until = connection.scalar(sa.select(QUEUE.c.read_until)) or 0
            now = self._context.now()
            unfolded = connection.scalar(sa.select(sa.func.min(INBOX.c.oldest))) or now
            return {
                "time_zone": self.ledger.calendar.zone.key,
                "has_queue": has_queue,
                "queue_read_until": time_or_none(read_until or None),
                "complete_until": format_time(min(read_until if has_queue else now, unfolded, now)),
                "samples_to_fold": int(
                    connection.scalar(sa.select(sa.func.sum(INBOX.c.samples))) or 0
                ),
                "series_to_settle": connection.scalar(count.select_from(PENDING)),
                "set_aside": connection.scalar(count.select_from(SET_ASIDE)),
                "closed_until": time_or_none(state.closed_until or None),
                "adjustable_from": time_or_none(state.sealed_until or None),
            }

    def correcting(self, by: str, reason: str) -> Corrections:
        return Corrections(self.ledger, by, reason)

    def correction(self, number: int) -> Json:
        with self.ledger.reading() as (connection, _):
            return _correction(
                connection.execute(sa.select(CORRECTIONS).filter_by(id=number)).one()
            )

    def corrections(self, paging: Paging) -> Page:
        with self.ledger.reading() as (connection, _):
            newest_first = sa.select(CORRECTIONS).order_by(CORRECTIONS.c.id.desc())
            return paging.query(connection, newest_first, _correction)

    def _named(self, query: UsageQuery, totals: Iterable[Json]) -> Iterator[Json]:
        names = {label: self._names.of(label) for label in query.labels if label in NAMES}
        for total in totals:
            named = {}
            for key, value in total.items():
                named[key] = value
                if key in names:
                    named[NAMES[key]] = names[key].get(value, "")
            yield named

    def _totals(self, connection: sa.Connection, state: State, query: UsageQuery) -> Totals:
        return Totals(connection, state, self.ledger.calendar, query, self._context.now())

    def _end_of(self, month: int) -> int:
        return self.ledger.calendar.end(Period.MONTH, month)

    def _describe(self, connection: sa.Connection, state: State, month: int) -> Json:
        name = self.ledger.calendar.name_of_month(month)
        record = connection.execute(sa.select(CLOSINGS).filter_by(month=month)).first()
        projects, is_open = (
            doubts(connection, month, self._end_of(month)),
            month >= state.closed_until,
        )
        waits = []
        if is_open:
            try:
                self._require_closable(connection, state, month)
            except Conflict as error:
                waits.append(error.cause)
            waits += self._waits(connection, month)
        late = self.query(project=None, groupby=["project,resource"], filters=[f"adjusts:{name}"])
        with closing(self._totals(connection, state, late).each()) as each:
            adjustments = list(self._named(late, islice(each, _SHOWN_ADJUSTMENTS)))
        return {
            "month": name,
            "closed": not is_open,
            "closing": record and self._closing(record),
            "obstacles": waits + _in_words(projects) if is_open else [],
            "waiting_for": waits,
            "projects": list(self._named(late, projects)),
            "adjustments": adjustments,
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

    def _waits(self, connection: sa.Connection, month: int) -> list[str]:
        """The obstacles that pass with time."""
        options, now, end = self._context.conf.ledger, self._context.now(), self._end_of(month)
        waits = list(backlog(connection, end, now, bool(options.transport_url)))
        if now < end + options.grace:
            waits.insert(0, f"its grace period lasts until {format_time(end + options.grace)}")
        return waits


def _in_words(projects: list[Json]) -> list[str]:
    obstacles = list(map(_doubt, projects[:_SHOWN_PROJECTS]))
    if rest := projects[_SHOWN_PROJECTS:]:
        obstacles.append(f"{plural(len(rest), 'more project')} with marks or samples set aside")
    return obstacles


def _doubt(project: Json) -> str:
    found = [f"{count} series marked {name}" for name, count in project["marked"].items()]
    found += [f"{plural(project['set_aside'], 'sample')} set aside"] * bool(project["set_aside"])
    whose = f"project {project['project_id']}" if project["project_id"] else "usage with no project"
    return f"{whose} has {', '.join(found)}"


def _correction(row: sa.Row[Any]) -> Json:
    return row._asdict() | {"made": format_time(row.made)}
