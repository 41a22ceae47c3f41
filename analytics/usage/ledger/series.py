"""The index of series: how far each one's rows reach, and when they must be worked out again."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store import upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, LEDGER, LINES, METERS, SERIES
from analytics.usage.ledger.database import Ledger
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY


class SeriesRecord(NamedTuple):
    """A row of the table usage_series, which says what each field is."""

    series_hash: str
    owner_hash: str
    resource_id: str
    meter: str
    since: int
    until: int = 0
    horizon: int = 0
    due: int | None = None
    stale: int | None = None
    rework: int | None = None
    unnamed: str | None = None
    silent_since: int | None = None

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(self.resource_id, self.meter)


def new_record(series: SeriesKey, since: int) -> SeriesRecord:
    return SeriesRecord(hash_of(*series), hash_of(owner_of(series.resource_id)), *series, since)


def load_records(
    connection: sa.Connection, which: sa.ColumnElement[bool], limit: int | None = None
) -> list[SeriesRecord]:
    rows = connection.execute(sa.select(SERIES).where(which).limit(limit))
    return [SeriesRecord(*row) for row in rows]


def save_records(connection: sa.Connection, records: Iterable[SeriesRecord]) -> None:
    upsert(connection, SERIES, [record._asdict() for record in records])


def add_meters(connection: sa.Connection, meters: Iterable[str]) -> None:
    rows = [{"meter_hash": hash_of(meter), "meter": meter} for meter in sorted(meters)]
    upsert(connection, METERS, rows)


def build_index(ledger: Ledger) -> None:
    """Bring the open months that an earlier release stored under today's rules."""
    with ledger.reading() as (_, state):
        if state.second_rules_until is not None:
            return
    with ledger.changing() as (connection, state):
        if state.second_rules_until is not None:
            return
        if not state.indexed:
            _index(connection)
        is_open, closed_until = SERIES.c.until > state.closed_until, state.closed_until
        stale = sa.case((SERIES.c.since > closed_until, SERIES.c.since), else_=closed_until)
        earliest = sa.case((SERIES.c.stale < stale, SERIES.c.stale), else_=stale)
        connection.execute(sa.update(SERIES).where(is_open).values(stale=earliest))
        connection.execute(sa.update(LEDGER).values(indexed=True, second_rules_until=closed_until))


def _index(connection: sa.Connection) -> None:
    """Release 0.1.0 kept no index of series."""
    days = sa.select(BLOCKS.c.series_hash, sa.func.min(BLOCKS.c.day), sa.func.max(BLOCKS.c.day))
    spans = {key: span for key, *span in connection.execute(days.group_by(BLOCKS.c.series_hash))}
    named = sa.select(LINES.c.resource_id, LINES.c.meter).distinct()
    records = [
        new_record(series, span[0])._replace(until=span[1] + DAY)
        for series in (SeriesKey(*row) for row in connection.execute(named).all())
        if (span := spans.get(hash_of(*series)))
    ]
    save_records(connection, records)
    add_meters(connection, {record.meter for record in records})


def mark_stale(connection: sa.Connection, records: Iterable[SeriesRecord], time: int) -> None:
    """Have the next refresh work these series out again, from a time on."""
    save_records(connection, (r._replace(stale=min(time, r.stale or time)) for r in records))
