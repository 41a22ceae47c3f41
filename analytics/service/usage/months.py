"""A month's standing, what is in doubt in it, and its closing."""

from typing import Any

import sqlalchemy as sa

from analytics.service.results import Conflict, Json, Page, Paging
from analytics.service.usage.totals import UsageTotals
from analytics.store.usage_tables import CLOSINGS, SET_ASIDE
from analytics.usage.calendar import Period
from analytics.usage.ledger.audit import backlog, checksum, earlier_open_month
from analytics.usage.ledger.database import LedgerState
from analytics.usage.ledger.doubts import (
    describe_set_aside,
    dismissals,
    doubts,
    marked_series,
    set_aside_in,
)
from analytics.usage.ledger.folding import refresh
from ceilometer_tiered.core.text import plural
from ceilometer_tiered.core.times import format_time

# A month shows this many, and the rest can be queried.
_SHOWN_PROJECTS = 20
_SHOWN_ADJUSTMENTS = 1000


class UsageMonths(UsageTotals):
    def month(self, name: str) -> Json:
        """A month's totals and coverage, and its closing or what stands in the way of that."""
        month = self.ledger.calendar.parse_month(name)
        late = self.query(project=None, groupby=["project,resource"], filters=[f"adjusts:{name}"])
        with self.ledger.reading() as (connection, state):
            record = connection.execute(sa.select(CLOSINGS).filter_by(month=month)).first()
            projects, waits = doubts(connection, self.ledger.calendar, month), []
            if is_open := month >= state.closed_until:
                try:
                    self._require_closable(connection, state, month)
                except Conflict as error:
                    waits.append(error.cause)
                waits += self._waits(connection, month)
            whole = self.query(project=None, begin=name)
            return {
                "month": name,
                "closed": not is_open,
                "closing": record and self._closing(record),
                "obstacles": waits + _in_words(projects) if is_open else [],
                "waiting_for": waits,
                "projects": list(self.named(["project_id"], projects)),
                "adjustments": list(self.totals(connection, state, late, 0, _SHOWN_ADJUSTMENTS)),
                "totals": list(self.totals(connection, state, whole)),
            }

    def marks(
        self, name: str, paging: Paging, project: str | None = None, **chosen: str | None
    ) -> Page[Json]:
        """Each mark of each series in a month, those that are not accepted first."""
        calendar, ids = self.ledger.calendar, project and (self.project_ids(project) or [project])
        with self.ledger.reading() as (connection, _):
            marked = marked_series(connection, calendar, calendar.parse_month(name))
        marked.sort(key=lambda each: each.accepted is not None)
        items = [each._asdict() for each in marked if not ids or each.project_id in ids]
        wanted = {(key, value) for key, value in chosen.items() if value}
        page = paging.of([each for each in items if wanted <= each.items()])
        return Page(list(self.named(["project_id", "resource_id"], page.items)), page.total)

    def set_aside(self, paging: Paging, month: str | None = None) -> Page[Json]:
        calendar, newest = self.ledger.calendar, SET_ASIDE.c.received.desc()
        query = sa.select(SET_ASIDE).order_by(newest, SET_ASIDE.c.content_hash)
        if month:
            bounds = calendar.around(Period.MONTH, calendar.parse_month(month))
            query = query.where(set_aside_in(*bounds))
        with self.ledger.reading() as (connection, _):
            dismissed = dismissals(connection)
            page = paging.query(connection, query, describe_set_aside)
        items = (each | {"dismissed": dismissed.get(each["id"])} for each in page.items)
        return Page(list(self.named(["project_id"], items)), page.total)

    def close(self, name: str, by: str, force: bool = False) -> Json:
        month, now = self.ledger.calendar.parse_month(name), self._context.now()
        refresh(self.ledger)
        with self.ledger.changing() as (connection, state):
            self._require_closable(connection, state, month)
            projects = doubts(connection, self.ledger.calendar, month)
            obstacles = [*self._waits(connection, month), *_in_words(projects)]
            if obstacles and not force:
                raise Conflict(
                    f"{name} is not ready to close: {'; '.join(obstacles)}",
                    "Wait, or correct or accept what is marked. If you force it, what comes later "
                    "becomes adjustments",
                )
            record = {"closed": now, "closed_by": by, "checksum": checksum(connection, month)}
            connection.execute(
                sa.insert(CLOSINGS).values(month=month, forced_past=obstacles, **record)
            )
            self.ledger.update(connection, closed_until=self._end_of(month))
        return self.month(name)

    def closings(self, paging: Paging) -> Page[Json]:
        with self.ledger.reading() as (connection, _):
            newest_first = sa.select(CLOSINGS).order_by(CLOSINGS.c.month.desc())
            return paging.query(connection, newest_first, self._closing)

    def _end_of(self, month: int) -> int:
        return self.ledger.calendar.end(Period.MONTH, month)

    def _closing(self, row: sa.Row[Any]) -> Json:
        month = self.ledger.calendar.name_of_month(row.month)
        return row._asdict() | {"month": month, "closed": format_time(row.closed)}

    def _require_closable(self, connection: sa.Connection, state: LedgerState, month: int) -> None:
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
