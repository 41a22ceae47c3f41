"""What stands in the way of closing a month, and the record that it leaves."""

import hashlib
import json
from collections.abc import Iterator

import sqlalchemy as sa

from analytics.store.usage_tables import INBOX, LINES, PENDING, QUEUE, ROWS
from analytics.usage._calendar import Period
from analytics.usage.ledger._ledger import State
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


def checksum(connection: sa.Connection, month: int) -> str:
    """SHA-256 over the sorted SHA-256s of the month's rows, so that no database's order matters."""
    labels = [column for column in LINES.c if column.name not in ("id", "series_hash", "additive")]
    figures = [column for column in ROWS.c if column.name not in ("period", "line_id")]
    query = (
        sa.select(*labels, *figures)
        .join_from(ROWS, LINES, ROWS.c.line_id == LINES.c.id)
        .where(ROWS.c.period == str(Period.MONTH), ROWS.c.start == month)
    )
    rows = (json.dumps(list(row)).encode() for row in connection.execute(query))
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(r).digest() for r in rows))).hexdigest()
