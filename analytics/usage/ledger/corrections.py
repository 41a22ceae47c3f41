"""Correcting usage by hand. Each correction is recorded with who made it, and why."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store import upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, CORRECTIONS, LINES, ROWS, SERIES
from analytics.usage.amounts import LARGEST, ONE, SECOND, as_decimal
from analytics.usage.calendar import Period
from analytics.usage.ledger.blocks import blocks_of, day_of, load_readings, load_timeline
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.database import Ledger, State
from analytics.usage.ledger.events import add_events
from analytics.usage.ledger.folding import refresh
from analytics.usage.ledger.rows import LedgerRows, Slot
from analytics.usage.ledger.series import (
    SeriesRecord,
    build_index,
    load_records,
    save_records,
)
from analytics.usage.rules.calculations import CREDIT
from analytics.usage.rules.events import Event, EventKind
from analytics.usage.rules.periods import UsageAggregate
from analytics.usage.rules.readings import (
    ChargeMethod,
    ReadingLabels,
    RowLabels,
    relabelled,
)
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY, format_time

_REWORKED_AT_ONCE = 20
_FLAVOR_KEYS = ("flavor.name", "flavor_name", "instance_type")


class Corrections(NamedTuple):
    """The corrections that one person can make, for one reason. Each returns its id."""

    ledger: Ledger
    by: str
    reason: str

    def void(self, series: SeriesKey, time: int) -> int:
        """Take out a series' samples of one second, even if they are delivered again."""
        build_index(self.ledger)
        key, day = hash_of(*series), time // DAY * DAY
        with self.ledger.changing() as (connection, state):
            self._require_adjustable(state, time)
            readings = load_readings(connection, [key], day, day + DAY)[key]
            chosen = [r for r in readings if r.time // SECOND == time and r.labels.voided is None]
            if not chosen:
                near = sorted({r.time // SECOND for r in readings}, key=lambda t: abs(t - time))
                raise TieredError(
                    f"{series} has no sample to void at {format_time(time)}",
                    f"Its nearest is at {format_time(near[0])}" if near else "Check the names",
                )
            voided = relabelled(chosen, lambda labels: labels._replace(voided=state.closed_until))
            changed = dict(zip(chosen, voided, strict=True))
            kept = [changed.get(reading, reading) for reading in readings]
            upsert(connection, BLOCKS, list(blocks_of(key, kept, {day})))
            _mark_stale(connection, load_records(connection, SERIES.c.series_hash == key), time)
            values = [reading.value for reading in chosen]
            details = {**series._asdict(), "time": format_time(time), "values": values}
            number = self._record(connection, "void", details)
        refresh(self.ledger)
        return number

    def end(self, resource_id: str, time: int) -> int:
        """Say when a resource was deleted, since its event was lost."""
        build_index(self.ledger)
        with self.ledger.changing() as (connection, state):
            self._require_adjustable(state, time)
            owned = load_records(connection, SERIES.c.owner_hash == hash_of(owner_of(resource_id)))
            records = [r for r in owned if resource_id in (r.resource_id, owner_of(r.resource_id))]
            if not records:
                raise TieredError(f"the ledger has no samples of {resource_id}", "Check the id")
            deleted = Event(time * SECOND, EventKind.DELETED)
            add_events(connection, {resource_id: [deleted]}, state.closed_until)
            _mark_stale(connection, records, time)
            details = {"resource_id": resource_id, "time": format_time(time)}
            number = self._record(connection, "end", details)
        refresh(self.ledger)
        return number

    def credit(
        self, month: int, project_id: str, series: SeriesKey, quantity: Fraction, unit: str | None
    ) -> int:
        """Book a negative quantity: in that month if it is open, and else in the first that is."""
        if not 0 < quantity < LARGEST:
            raise TieredError("a credit's quantity must be above 0", "Give what is to come off")
        name = self.ledger.calendar.name_of_month(month)
        with self.ledger.changing() as (connection, state):
            units = _units_billed(connection, month, project_id, series)
            if not units:
                cause = f"project {project_id} has no such usage of {series.meter} in {name}"
                raise TieredError(cause, "See 'tierctl usage show --groupby project,resource'")
            if (unit := unit or (units[0] if len(units) == 1 else None)) not in units:
                raise TieredError(
                    "the credit's unit is unclear", f"Give one of: {', '.join(units)}"
                )
            slot = Slot(Period.MONTH, max(month, state.closed_until), month)
            line = RowLabels(project_id, "", "", False, ChargeMethod(CREDIT, unit or ""))
            rows = LedgerRows(connection, [series], {Period.MONTH: [slot.start]})
            held = dict(rows.of(series)[slot])
            earlier = held.get(line, UsageAggregate()).amount or 0
            held[line] = UsageAggregate(amount=earlier - round(quantity * ONE))
            rows.replace(series, slot, lambda _: True, held)
            rows.save()
            details = {"month": name, "project_id": project_id, **series._asdict(), "unit": unit}
            return self._record(connection, "credit", details | {"quantity": as_decimal(quantity)})

    def rework(self, month: int, selector: Selector) -> int:
        """Have the next fold charge these series as the profiles then say, from a month on."""
        build_index(self.ledger)
        name = self.ledger.calendar.name_of_month(month)
        with self.ledger.changing() as (connection, state):
            if month < state.closed_until:
                raise TieredError(f"{name} is closed", "Name an open month, or enter a credit")
            records = [
                record._replace(rework=min(month, record.rework or month))
                for record in load_records(connection, SERIES.c.until > month)
                if selector.matches(Facts(record.key), owner_of(record.resource_id))
            ]
            if not records:
                raise TieredError(f"no such series has usage in {name}", "Check the selectors")
            save_records(connection, records)
            chosen = {"meter": list(selector.meter), "resource": list(selector.resource)}
            details = {"month": name, **chosen, "series": len(records)}
            return self._record(connection, "rework", details)

    def _require_adjustable(self, state: State, time: int) -> None:
        if time > self.ledger.now() + DAY:
            raise TieredError(f"{format_time(time)} is in the future", "Check the time")
        if time < state.sealed_until:
            name = self.ledger.calendar.name_of_month(time)
            raise TieredError(f"the samples of {name} are no longer kept", "Enter a credit instead")

    def _record(self, connection: sa.Connection, kind: str, details: Mapping[str, object]) -> int:
        number = (connection.scalar(sa.select(sa.func.max(CORRECTIONS.c.id))) or 0) + 1
        who = {"made": self.ledger.now(), "made_by": self.by, "reason": self.reason}
        connection.execute(
            sa.insert(CORRECTIONS).values(id=number, kind=kind, details=details, **who)
        )
        return number


def rework_waiting(ledger: Ledger, charging: Callable[[], Charging]) -> None:
    """Judge again the readings of the series for which that was asked."""
    waiting = SERIES.c.rework.is_not(None)
    while True:
        with ledger.reading() as (connection, _):
            if not load_records(connection, waiting, 1):
                return
        profiles = charging()
        with ledger.changing() as (connection, state):
            records = load_records(connection, waiting, _REWORKED_AT_ONCE)
            for record in records:
                month = max(record.rework or 0, state.closed_until)
                timeline = load_timeline(connection, state, record.key, month, record.until)
                units = [each.labels.unit for each in timeline.readings if each.labels.unit]
                judge = _Judge(profiles, record.key, month, units[-1] if units else "")
                readings = relabelled(timeline.readings, judge.revised)
                changed = {
                    day_of(a) for a, b in zip(readings, timeline.readings, strict=True) if a != b
                }
                upsert(connection, BLOCKS, list(blocks_of(record.series_hash, readings, changed)))
                _mark_stale(connection, [record._replace(rework=None)], month)
        refresh(ledger)


class _Judge(NamedTuple):
    charging: Charging
    series: SeriesKey
    month: int
    # For readings of release 0.1.0, which have none of their own.
    unit: str

    def revised(self, labels: ReadingLabels) -> ReadingLabels:
        """The labels with today's terms from the month on, unless too little is known."""
        known = dict.fromkeys(_FLAVOR_KEYS, labels.flavor) if labels.flavor else {}
        metadata = tuple(sorted((known | dict(labels.metadata) | dict(labels.matched)).items()))
        unit = labels.unit or self.unit
        verdict = self.charging.verdict(self.series, labels.project_id, metadata, labels.kind, unit)
        if verdict.lacks_key or not unit:
            return labels
        terms = (
            verdict.terms._replace(interval=labels.interval) if labels.estimated else verdict.terms
        )
        earlier = [each for each in labels.revised if each[0] < self.month]
        return labels._replace(revised=(*earlier, (self.month, terms)))


def _mark_stale(connection: sa.Connection, records: list[SeriesRecord], time: int) -> None:
    save_records(connection, (r._replace(stale=min(time, r.stale or time)) for r in records))


def _units_billed(
    connection: sa.Connection, month: int, project_id: str, series: SeriesKey
) -> list[str]:
    query = (
        sa.select(LINES.c.unit)
        .join_from(ROWS, LINES, ROWS.c.line_id == LINES.c.id)
        .where(ROWS.c.period == str(Period.MONTH), ROWS.c.start == month)
        .where(LINES.c.project_id == project_id, LINES.c.meter == series.meter)
    )
    if series.resource_id:
        query = query.where(LINES.c.resource_id == series.resource_id)
    return sorted(connection.scalars(query.distinct()))
