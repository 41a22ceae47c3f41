"""The index of series, and their rows: read together, changed in memory, and written back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from analytics.store.database import Values, delete_by_key, upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, LEDGER, LINES, METERS, POSTINGS, ROWS, SERIES
from analytics.usage.calendar import Period
from analytics.usage.ledger.database import Ledger
from analytics.usage.rules.calculations import ENTERED, Additive, Hourly, find_calculation
from analytics.usage.rules.periods import UsageAggregate
from analytics.usage.rules.readings import ChargeMethod, RowLabels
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


class Slot(NamedTuple):
    period: str
    start: int
    adjusts: int = 0


SeriesRows = dict[Slot, dict[RowLabels, UsageAggregate]]


def line_of(row: sa.Row[Any]) -> RowLabels:
    method = ChargeMethod(row.calculation, row.unit, row.factor)
    metadata = tuple(sorted((row.metadata or {}).items()))
    return RowLabels(row.project_id, row.user_id, row.flavor, row.estimated, method, metadata)


class LedgerRows:
    def __init__(
        self,
        connection: sa.Connection,
        series: Collection[SeriesKey],
        starts: Mapping[Period, Collection[int]],
    ) -> None:
        self._connection = connection
        self._rows: dict[SeriesKey, SeriesRows] = {key: defaultdict(dict) for key in series}
        # What each row that has changed was before.
        self._changed: dict[tuple[SeriesKey, Slot, RowLabels], UsageAggregate | None] = {}
        theirs = sa.select(LINES).where(LINES.c.series_hash.in_([hash_of(*key) for key in series]))
        lines = {
            row.id: (SeriesKey(row.resource_id, row.meter), line_of(row))
            for row in connection.execute(theirs)
        }
        self._ids = {named: number for number, named in lines.items()}
        for period, chosen in starts.items():
            # Each start is named, so that the key is searched and not scanned.
            wanted = ROWS.c.period == period, ROWS.c.start.in_(chosen), ROWS.c.line_id.in_(lines)
            found = connection.execute(sa.select(ROWS).where(*wanted))
            for _, start, line_id, adjusts, *figures, marks in found:
                key, line = lines[line_id]
                self._rows[key][Slot(period, start, adjusts)][line] = (
                    UsageAggregate(*figures)._replace(marks=marks)
                    if marks
                    else UsageAggregate(*figures)
                )

    def of(self, series: SeriesKey) -> SeriesRows:
        return self._rows[series]

    def replace(
        self,
        series: SeriesKey,
        slot: Slot,
        which: Callable[[ChargeMethod], bool],
        aggregates: Mapping[RowLabels, UsageAggregate],
    ) -> None:
        """Make these the only rows of these methods in the slot."""
        held = self._rows[series][slot]
        for line in [line for line in held if which(line.method) and line not in aggregates]:
            self._changed.setdefault((series, slot, line), held.pop(line))
        for line, aggregate in aggregates.items():
            if (old := held.get(line)) != aggregate:
                held[line] = aggregate
                self._changed.setdefault((series, slot, line), old)

    def replace_periods(
        self,
        series: SeriesKey,
        period: Period,
        starts: Iterable[int],
        which: Callable[[ChargeMethod], bool],
        aggregates: Mapping[tuple[RowLabels, int], UsageAggregate],
    ) -> None:
        by_start: dict[int, dict[RowLabels, UsageAggregate]] = {start: {} for start in starts}
        for (line, start), aggregate in aggregates.items():
            by_start[start][line] = aggregate
        for start, lines in by_start.items():
            self.replace(series, Slot(period, start), which, lines)

    def save(self) -> None:
        """Write the changes. The caller holds the ledger's lock."""
        self._add_lines({(series, line) for series, _, line in self._changed} - self._ids.keys())
        kept: list[Values] = []
        gone: list[Values] = []
        for series, slot, line in self._changed:
            key = {
                "period": str(slot.period),
                "start": slot.start,
                "line_id": self._ids[series, line],
                "adjusts": slot.adjusts,
            }
            if (aggregate := self._rows[series][slot].get(line)) is None:
                gone.append(key)
            else:
                kept.append(key | aggregate._asdict())
        upsert(self._connection, ROWS, kept)
        delete_by_key(self._connection, ROWS, gone)
        self._post()

    def _post(self) -> None:
        """Note for CloudKitty what has changed in the hours that it has rated, or beside them."""
        names = {line.method.calculation for _, _, line in self._changed}
        names = {n for n in names if n in ENTERED or isinstance(find_calculation(n), Hourly)}
        if not names or not (booked := self._connection.scalar(sa.select(LEDGER.c.rated_until))):
            return
        amounts: dict[tuple[int, int, int], int] = defaultdict(int)
        for (series, slot, line), old in self._changed.items():
            is_rated = slot.adjusts or (slot.period == Period.HOUR and slot.start < booked)
            if is_rated and line.method.calculation in names:
                new = self._rows[series][slot].get(line)
                key = self._ids[series, line], 0 if slot.adjusts else slot.start, slot.adjusts
                amounts[key] += ((new and new.amount) or 0) - ((old and old.amount) or 0)
        if not (amounts := {key: amount for key, amount in amounts.items() if amount}):
            return
        earlier = sa.select(POSTINGS).filter_by(booked=booked)
        theirs = POSTINGS.c.line_id.in_({line_id for line_id, _, _ in amounts})
        for row in self._connection.execute(earlier.where(theirs)):
            if (key := (row.line_id, row.concerns, row.adjusts)) in amounts:
                amounts[key] += row.amount
        rows = [(booked, *key, amount) for key, amount in amounts.items()]
        upsert(
            self._connection, POSTINGS, [dict(zip(POSTINGS.c.keys(), r, strict=True)) for r in rows]
        )

    def _add_lines(self, lines: set[tuple[SeriesKey, RowLabels]]) -> None:
        if not lines:
            return
        last = self._connection.scalar(sa.select(sa.func.max(LINES.c.id))) or 0
        rows = []
        for number, (series, line) in enumerate(sorted(lines), last + 1):
            self._ids[series, line] = number
            labels = series._asdict() | line._asdict() | line.method._asdict()
            labels["metadata"] = dict(line.metadata) or None
            additive = isinstance(find_calculation(labels.pop("method").calculation), Additive)
            rows.append(
                labels | {"id": number, "series_hash": hash_of(*series), "additive": additive}
            )
        upsert(self._connection, LINES, rows)
