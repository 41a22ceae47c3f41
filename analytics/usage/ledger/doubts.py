"""A month's marks and the samples that it set aside, and which of those a person has accepted."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa

from analytics.store.tables import hash_of
from analytics.store.usage_tables import CORRECTIONS, LINES, ROWS, SET_ASIDE
from analytics.usage.calendar import BillingCalendar, Period
from analytics.usage.ledger.folding import TOO_LATE
from analytics.usage.ledger.metadata import label, traits_of
from analytics.usage.marks import KEPT_IN, Mark, names_of_marks, parse_marks
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import format_time, parse_time

ACCEPT, DISMISS = "accept", "dismiss"

_SHOWN_CONTENT = 2000


class MarkedSeries(NamedTuple):
    project_id: str
    resource_id: str
    meter: str
    mark: str
    # The correction that accepted it.
    accepted: int | None = None


def marked_series(
    connection: sa.Connection, calendar: BillingCalendar, month: int
) -> list[MarkedSeries]:
    """Each mark of each series in a month. An acceptance lapses if more hours get the mark."""
    marked = (
        sa.select(LINES.c.project_id, LINES.c.resource_id, LINES.c.meter, ROWS.c.marks)
        .join_from(ROWS, LINES, ROWS.c.line_id == LINES.c.id)
        .where(ROWS.c.period == str(Period.MONTH), ROWS.c.start == month, ROWS.c.adjusts == 0)
        .where((ROWS.c.marks != 0) | (LINES.c.project_id == ""))
    )
    found = {
        MarkedSeries(project_id, resource_id, meter, name)
        for project_id, resource_id, meter, marks in connection.execute(marked)
        for name in names_of_marks((marks or 0) | (0 if project_id else Mark.NO_PROJECT))
    }
    accepted, name = {}, calendar.name_of_month(month)
    for number, details in _standing(connection, ACCEPT):
        if details["month"] == name:
            series, mark = SeriesKey(details["resource_id"], details["meter"]), details["mark"]
            spans = [list(map(parse_time, each.split("/"))) for each in details["hours"]]
            hours = marked_hours(connection, calendar, month, series, mark)
            if all(any(start <= hour < end for start, end in spans) for hour in hours):
                accepted[*series, mark] = number
    return [each._replace(accepted=accepted.get(each[1:4])) for each in sorted(found)]


def marked_hours(
    connection: sa.Connection, calendar: BillingCalendar, month: int, series: SeriesKey, mark: str
) -> list[int]:
    """The hours from which a series' month has a mark."""
    bits = parse_marks([mark]) & KEPT_IN[Period.DAY] & KEPT_IN[Period.MONTH]
    lines = list(connection.scalars(sa.select(LINES.c.id).filter_by(series_hash=hash_of(*series))))
    starts = calendar.starts(Period.HOUR, *calendar.around(Period.MONTH, month))
    hours = sa.select(ROWS.c.start).where(
        ROWS.c.period == str(Period.HOUR),
        ROWS.c.start.in_(starts),
        ROWS.c.line_id.in_(lines),
        ROWS.c.marks.bitwise_and(bits) != 0,
    )
    return sorted(set(connection.scalars(hours)))


def set_aside_in(month: int, end: int) -> sa.ColumnElement[bool]:
    """What was set aside that may be of this month."""
    undated = SET_ASIDE.c.time.is_(None) & (SET_ASIDE.c.received >= month)
    return (SET_ASIDE.c.time.between(month, end - 1) | undated) & (SET_ASIDE.c.reason != TOO_LATE)


def dismissals(connection: sa.Connection) -> dict[str, int]:
    """The correction that dismissed each message that was set aside."""
    return {details["set_aside"]: number for number, details in _standing(connection, DISMISS)}


def doubts(
    connection: sa.Connection, calendar: BillingCalendar, month: int
) -> list[dict[str, Any]]:
    """For each project that has any: its samples set aside, and its series by their marks."""
    refused = (
        sa.select(SET_ASIDE.c.project_id, SET_ASIDE.c.reason, sa.func.count())
        .where(set_aside_in(*calendar.around(Period.MONTH, month)))
        .where(SET_ASIDE.c.content_hash.not_in(dismissals(connection)))
        .group_by(SET_ASIDE.c.project_id, SET_ASIDE.c.reason)
    )
    set_aside: dict[str, Counter[str]] = defaultdict(Counter)
    for project_id, reason, count in connection.execute(refused):
        set_aside[project_id or ""][reason] += count
    marked: dict[str, Counter[str]] = defaultdict(Counter)
    for each in marked_series(connection, calendar, month):
        if not each.accepted:
            marked[each.project_id][each.mark] += 1
    return [
        {
            "project_id": project_id,
            "set_aside": set_aside[project_id].total(),
            "set_aside_because": sorted(set_aside[project_id]),
            "marked": dict(sorted(marked[project_id].items())),
        }
        for project_id in sorted({*set_aside, *marked})
    ]


def describe_set_aside(row: sa.Row[Any]) -> dict[str, Any]:
    """A message that was set aside, with what it says of itself."""
    content, resource_id, meter = json.loads(row.content), None, None
    if row.reason == TOO_LATE:
        resource_id, meter = content[:2]
    elif isinstance(content, dict):
        resource_id, meter = content.get("resource_id"), content.get("counter_name")
        with suppress(KeyError, IndexError, TypeError):
            resource_id, meter = traits_of(content).get("resource_id"), content["event_type"]
    return {
        "id": row.content_hash,
        "received": format_time(row.received),
        "reason": row.reason,
        "project_id": row.project_id or "",
        "resource_id": label(resource_id),
        "meter": label(meter),
        "time": row.time and format_time(row.time),
        "content": row.content[:_SHOWN_CONTENT],
    }


def _standing(connection: sa.Connection, kind: str) -> list[tuple[int, dict[str, Any]]]:
    query = sa.select(CORRECTIONS.c.id, CORRECTIONS.c.details).filter_by(kind=kind, undone_by=None)
    return [(number, details) for number, details in connection.execute(query.order_by("id"))]
