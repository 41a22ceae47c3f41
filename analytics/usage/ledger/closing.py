"""What stands in the way of closing a month, and the record that it leaves."""

import hashlib
import json
from collections.abc import Iterator

import sqlalchemy as sa

from analytics.store.usage_tables import INBOX, LINES, PENDING, QUEUE, ROWS, SERIES
from analytics.usage.calendar import Period
from analytics.usage.ledger.database import State
from ceilometer_tiered.core.times import HOUR, MINUTE, format_time

# Markers are sent each minute.
_QUEUE_BEHIND = 5 * MINUTE


def earlier_open_month(connection: sa.Connection, state: State, month: int) -> int | None:
    between = ROWS.c.start.between(state.closed_until, month - 1)
    earliest = sa.select(sa.func.min(ROWS.c.start)).filter_by(period=str(Period.MONTH))
    pending = sa.select(sa.func.min(PENDING.c.month)).where(
        PENDING.c.month.between(state.closed_until, month - 1)
    )
    found = connection.scalar(earliest.where(between)), connection.scalar(pending)
    return min(filter(None, found), default=None)


def backlog(connection: sa.Connection, end: int, now: int, has_queue: bool) -> Iterator[str]:
    """Whatever may yet change the usage before this time."""
    read_until = connection.execute(sa.select(QUEUE.c.read_until)).scalar_one()
    if has_queue and read_until < max(end, now - _QUEUE_BEHIND):
        known = f"only up to {format_time(read_until)}" if read_until else "by no consumer yet"
        yield f"the queue has been read {known}"
    # The first sample after the end completes the last interval.
    early = sa.select(sa.func.sum(INBOX.c.samples)).where(INBOX.c.oldest < end + HOUR)
    if samples := connection.scalar(early):
        yield f"up to {samples} samples are waiting to be folded"
    unsettled = sa.select(sa.func.count()).select_from(PENDING).where(PENDING.c.month < end)
    if series := connection.scalar(unsettled):
        yield f"{series} series are waiting for a calculation or an adjustment"
    waiting = (
        SERIES.c.rework.is_not(None)
        | (SERIES.c.stale < end)
        | (SERIES.c.due < min(end, now - HOUR))
    )
    if series := connection.scalar(sa.select(sa.func.count()).select_from(SERIES).where(waiting)):
        yield f"{series} series are waiting to be worked out again"


def checksum(connection: sa.Connection, month: int) -> str:
    """SHA-256 over the sorted SHA-256s of the month's rows, so that no database's order matters."""
    # What release 0.1.0 did not have is left out too, but for any metadata, which comes last.
    left_out = {
        "id",
        "series_hash",
        "additive",
        "period",
        "line_id",
        "metadata",
        "lifetime",
        "marks",
    }
    labels, figures = ([c for c in table.c if c.name not in left_out] for table in (LINES, ROWS))
    query = (
        sa.select(*labels, *figures, LINES.c.metadata)
        .join_from(ROWS, LINES, ROWS.c.line_id == LINES.c.id)
        .where(ROWS.c.period == str(Period.MONTH), ROWS.c.start == month)
    )
    found = (list(row if row.metadata else row[:-1]) for row in connection.execute(query))
    rows = (json.dumps(row, sort_keys=True).encode() for row in found)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(r).digest() for r in rows))).hexdigest()
