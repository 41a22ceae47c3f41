"""Correcting usage by hand, and undoing that. Each is recorded with who did it, and why."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, NamedTuple

import sqlalchemy as sa

from analytics.store.database import upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, CORRECTIONS, EVENTS, SERIES, SET_ASIDE
from analytics.usage.amounts import LARGEST, ONE, SECOND, as_decimal
from analytics.usage.calendar import Period
from analytics.usage.ledger.balances import Balances
from analytics.usage.ledger.blocks import add_events, blocks_of, load_readings
from analytics.usage.ledger.database import Ledger, LedgerState
from analytics.usage.ledger.doubts import (
    ACCEPT,
    DISMISS,
    describe_set_aside,
    dismissals,
    marked_hours,
    marked_series,
)
from analytics.usage.ledger.folding import refresh
from analytics.usage.ledger.reworking import REWORK, UNDO, selector_in
from analytics.usage.ledger.rows import (
    LedgerRows,
    Slot,
    build_index,
    load_records,
    mark_stale,
    save_records,
)
from analytics.usage.marks import AdjustmentCause, parse_marks
from analytics.usage.query import UsageQuery
from analytics.usage.rules.calculations import CREDIT, DEBIT, ENTERED
from analytics.usage.rules.events import Event, EventKind
from analytics.usage.rules.periods import UsageAggregate
from analytics.usage.rules.readings import ChargeMethod, Reading, ReadingLabels, RowLabels
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY, format_time, parse_time

_Details = Mapping[str, Any]


class Corrections(NamedTuple):
    """The corrections that one person can make, for one reason. Each returns its id."""

    ledger: Ledger
    by: str
    reason: str

    def void(self, series: SeriesKey, time: int) -> int:
        """Take out a series' samples of one second, even if they are delivered again."""
        with self._making() as work:
            details = {"time": format_time(time), "values": work.void(series, time)}
            return work.record("void", series._asdict() | details)

    def end(self, resource_id: str, time: int) -> int:
        """Say when a resource was deleted, since its event was lost."""
        with self._making() as work:
            work.add_event(resource_id, Event(time * SECOND, EventKind.DELETED, f"#{work.number}"))
            return work.record("end", {"resource_id": resource_id, "time": format_time(time)})

    def credit(
        self, month: int, project_id: str, series: SeriesKey, quantity: Fraction, unit: str | None
    ) -> int:
        """Book a negative quantity: in that month if it is open, and else in the first that is."""
        return self._enter(CREDIT, _Entry(month, project_id, series, unit), quantity)

    def debit(
        self, month: int, project_id: str, series: SeriesKey, quantity: Fraction, unit: str | None
    ) -> int:
        """Book usage that the samples do not show."""
        return self._enter(DEBIT, _Entry(month, project_id, series, unit), quantity)

    def rework(self, month: int, selector: Selector) -> int:
        """Have the next fold charge these series as the profiles then say, from a month on."""
        with self._making() as work:
            name = work.require_open(month, "Name an open month, or enter a credit or a debit")
            if not (count := work.rework(month, selector)):
                raise TieredError(f"no such series has usage in {name}", "Check the selectors")
            chosen = {"meter": list(selector.meter), "resource": list(selector.resource)}
            return work.record(REWORK, {"month": name, **chosen, "series": count})

    def accept(self, month: int, series: SeriesKey, mark: str) -> int:
        """Let a month close with a series' mark, as it is now."""
        parse_marks([mark])
        with self._making() as work:
            name = work.require_open(month, "Its marks no longer stand in the way of anything")
            details = {"month": name, **series._asdict(), "mark": mark}
            return work.record(ACCEPT, details | {"hours": work.hours_marked(month, series, mark)})

    def dismiss(self, set_aside: str) -> int:
        """Let months close without a message that was set aside."""
        with self._making() as work:
            return work.record(DISMISS, work.set_aside(set_aside))

    def undo(self, number: int) -> int:
        """Take a correction back. A closed month that it changed gets an adjustment."""
        with self._making() as work:
            return work.record(UNDO, {"correction": number, "undid": work.undo(number)})

    def _enter(self, kind: str, entry: "_Entry", quantity: Fraction) -> int:
        if not 0 < quantity < LARGEST:
            raise TieredError(f"a {kind}'s quantity must be above 0", "Give it without a sign")
        with self._making() as work:
            entry = entry._replace(unit=work.unit_of(kind, entry))
            if kind == CREDIT:
                work.require_usage(entry, quantity)
            work.book(kind, entry, -quantity if kind == CREDIT else quantity)
            name = self.ledger.calendar.name_of_month(entry.month)
            details = {"month": name, "project_id": entry.project_id, **entry.series._asdict()}
            return work.record(
                kind, details | {"unit": entry.unit, "quantity": as_decimal(quantity)}
            )

    @contextmanager
    def _making(self) -> Iterator["_Work"]:
        if not self.reason.strip():
            raise TieredError("a correction needs a reason", "Say why, for the record")
        build_index(self.ledger)
        with self.ledger.changing() as (connection, state):
            yield _Work(self, connection, state)
        refresh(self.ledger)


class _Entry(NamedTuple):
    """What a credit or a debit is for. With no resource, it is for the project as a whole."""

    month: int
    project_id: str
    series: SeriesKey
    unit: str | None


class _Work:
    """One correction, under the ledger's lock."""

    def __init__(self, author: Corrections, connection: sa.Connection, state: LedgerState) -> None:
        self._author = author
        self._connection = connection
        self._state = state
        self._calendar = author.ledger.calendar
        self.number = (connection.scalar(sa.select(sa.func.max(CORRECTIONS.c.id))) or 0) + 1

    def record(self, kind: str, details: _Details) -> int:
        ledger, by, reason = self._author
        who = {"made": ledger.now(), "made_by": by, "reason": reason}
        self._connection.execute(
            sa.insert(CORRECTIONS).values(id=self.number, kind=kind, details=details, **who)
        )
        return self.number

    def require_open(self, month: int, remedy: str) -> str:
        name = self._calendar.name_of_month(month)
        if month < self._state.closed_until:
            raise TieredError(f"{name} is closed", remedy)
        return name

    def void(self, series: SeriesKey, time: int) -> list[float]:
        def voided(labels: ReadingLabels) -> ReadingLabels:
            is_new = labels.voided is None
            return labels._replace(voided=self._state.closed_until) if is_new else labels

        if not (changed := self._relabel(series, time, voided)):
            raise TieredError(
                f"{series} has no sample to void at {format_time(time)}",
                "Find the wrong one, and its time, with 'tierctl usage evidence'",
            )
        return [reading.value for reading in changed]

    def add_event(self, resource_id: str, event: Event) -> None:
        self._require_adjustable(event.time // SECOND)
        owned = load_records(
            self._connection, SERIES.c.owner_hash == hash_of(owner_of(resource_id))
        )
        records = [r for r in owned if resource_id in (r.resource_id, owner_of(r.resource_id))]
        if not records:
            raise TieredError(f"the ledger has no samples of {resource_id}", "Check the id")
        add_events(self._connection, {resource_id: [event]}, self._state.closed_until)
        mark_stale(self._connection, records, event.time // SECOND)

    def unit_of(self, kind: str, entry: _Entry) -> str:
        units = self._balances(entry).units()
        if entry.unit in units or (kind == DEBIT and entry.unit and not units):
            return entry.unit or ""
        if len(units) == 1 and not entry.unit:
            return units[0]
        if units:
            raise TieredError(f"the {kind}'s unit is unclear", f"Give one of: {', '.join(units)}")
        name = self._calendar.name_of_month(entry.month)
        raise TieredError(
            f"project {entry.project_id} has no such usage of {entry.series.meter} in {name}",
            "See 'tierctl usage show --groupby project,resource'"
            + ", or give the debit's unit" * (kind == DEBIT),
        )

    def require_usage(self, entry: _Entry, quantity: Fraction) -> None:
        """Refuse a credit that is larger than what is left of the resource's or project's usage."""
        total = {"meter": entry.series.meter, "unit": entry.unit, "calculation": CREDIT}
        wholes = (entry, entry._replace(series=SeriesKey("", entry.series.meter)))
        left = min(self._balances(each).of(total).new_total for each in wholes)
        if quantity > left:
            raise TieredError(
                f"the credit is larger than the usage, of which {as_decimal(left)} "
                f"{entry.unit} is left",
                "Credit at most that",
            )

    def book(self, kind: str, entry: _Entry, quantity: Fraction) -> None:
        if entry.month > self._author.ledger.now():
            name = self._calendar.name_of_month(entry.month)
            raise TieredError(f"{name} has not begun", "Check the month")
        slot = Slot(Period.MONTH, max(entry.month, self._state.closed_until), entry.month)
        rows = LedgerRows(
            self._connection, [entry.series], {Period.MONTH: [entry.month, slot.start]}
        )
        # With its usage's flavor and metadata, it gets the same price.
        billed = rows.of(entry.series)[Slot(Period.MONTH, entry.month)]
        own = [e for e in billed if (e.project_id, e.method.unit) == (entry.project_id, entry.unit)]
        line = RowLabels(entry.project_id, "", "", False, ChargeMethod(kind, entry.unit or ""))
        if len({(each.flavor, each.metadata) for each in own}) == 1:
            line = line._replace(flavor=own[0].flavor, metadata=own[0].metadata)
        held = dict(rows.of(entry.series)[slot])
        line = next((e for e in held if (e.project_id, e.method) == (line[0], line.method)), line)
        if amount := (held.pop(line, UsageAggregate()).amount or 0) + round(quantity * ONE):
            held[line] = UsageAggregate(amount=amount, marks=int(AdjustmentCause.CORRECTION))
        rows.replace(entry.series, slot, lambda _: True, held)
        rows.save()

    def rework(self, month: int, selector: Selector) -> int:
        records = [
            record._replace(rework=min(month, record.rework or month))
            for record in load_records(self._connection, SERIES.c.until > month)
            if selector.matches(Facts(record.key), owner_of(record.resource_id))
        ]
        save_records(self._connection, records)
        return len(records)

    def hours_marked(self, month: int, series: SeriesKey, mark: str) -> list[str]:
        """The spans of hours that have a mark that is not accepted yet."""
        marked = marked_series(self._connection, self._calendar, month)
        if not (own := [each for each in marked if each[1:4] == (*series, mark)]):
            name = self._calendar.name_of_month(month)
            raise TieredError(
                f"{series} is not marked {mark} in {name}", f"See 'tierctl usage marks {name}'"
            )
        if number := own[0].accepted:
            raise TieredError(
                f"correction {number} has accepted that mark", "Nothing more is needed"
            )
        spans: list[list[int]] = []
        for hour in marked_hours(self._connection, self._calendar, month, series, mark):
            if not spans or spans[-1][1] != hour:
                spans.append([hour, hour])
            spans[-1][1] = self._calendar.end(Period.HOUR, hour)
        return ["/".join(map(format_time, span)) for span in spans]

    def set_aside(self, key: str) -> _Details:
        row = self._connection.execute(sa.select(SET_ASIDE).filter_by(content_hash=key)).first()
        if row is None:
            cause = f"nothing that is set aside has the id {key!r}"
            raise TieredError(cause, "See 'tierctl usage set-aside'")
        if number := dismissals(self._connection).get(key):
            raise TieredError(f"correction {number} has dismissed it", "Nothing more is needed")
        told = describe_set_aside(row)
        names = ("project_id", "resource_id", "meter", "time")
        return {"set_aside": key, "because": row.reason} | {name: told[name] for name in names}

    def undo(self, number: int) -> str:
        """Returns the correction's kind."""
        made = self._connection.execute(sa.select(CORRECTIONS).filter_by(id=number)).first()
        if made is None:
            raise TieredError(f"there is no correction {number}", "See 'tierctl usage corrections'")
        if made.undone_by:
            cause = f"correction {number} was undone already, by correction {made.undone_by}"
            raise TieredError(cause, "To have it back, make it again")
        if made.kind == UNDO:
            cause = f"correction {number} is itself an undo"
            raise TieredError(cause, f"Make correction {made.details['correction']} again")
        if made.kind in ENTERED:
            self._undo_entry(made.kind, made.details)
        elif made.kind == "void":
            self._undo_void(made.details)
        elif made.kind == "end":
            self._undo_end(number, made.details)
        elif made.kind == REWORK:
            self._undo_rework(made.details)
        elif made.kind == ACCEPT:
            month = self._calendar.parse_month(made.details["month"])
            self.require_open(month, "Correct its usage instead")
        self._connection.execute(
            sa.update(CORRECTIONS).filter_by(id=number).values(undone_by=self.number)
        )
        return str(made.kind)

    def _undo_entry(self, kind: str, details: _Details) -> None:
        series = SeriesKey(details["resource_id"], details["meter"])
        month, quantity = (
            self._calendar.parse_month(details["month"]),
            Fraction(details["quantity"]),
        )
        entry = _Entry(month, details["project_id"], series, details["unit"])
        self.book(kind, entry, quantity if kind == CREDIT else -quantity)

    def _undo_void(self, details: _Details) -> None:
        def unvoided(labels: ReadingLabels) -> ReadingLabels:
            if labels.voided is None:
                return labels
            span = labels.voided, self._state.closed_until
            return labels._replace(voided=None, unvoided=(*labels.unvoided, span))

        series = SeriesKey(details["resource_id"], details["meter"])
        self._relabel(series, parse_time(details["time"]), unvoided)

    def _undo_end(self, number: int, details: _Details) -> None:
        resource_id, time = details["resource_id"], parse_time(details["time"]) * SECOND
        own = sa.select(EVENTS.c.state).filter_by(owner_hash=hash_of(resource_id), time=time)
        # Release 0.2.0 did not number a correction's event.
        state = self._connection.scalar(own.filter_by(state=f"#{number}")) or ""
        self.add_event(resource_id, Event(time, EventKind.UNDONE, state))

    def _undo_rework(self, details: _Details) -> None:
        if load_records(self._connection, SERIES.c.rework.is_not(None), 1):
            raise TieredError("a rework is still waiting", "Undo this one after the next fold")
        self.rework(self._calendar.parse_month(details["month"]), selector_in(details))

    def _relabel(
        self, series: SeriesKey, time: int, change: Callable[[ReadingLabels], ReadingLabels]
    ) -> list[Reading]:
        """Change the labels of a series' readings of one second. Returns those that changed."""
        self._require_adjustable(time)
        key, day = hash_of(*series), time // DAY * DAY
        readings = load_readings(self._connection, [key], day, day + DAY)[key]
        kept = [
            r._replace(labels=change(r.labels)) if r.time // SECOND == time else r for r in readings
        ]
        upsert(self._connection, BLOCKS, list(blocks_of(key, kept, {day})))
        records = load_records(self._connection, SERIES.c.series_hash == key)
        mark_stale(self._connection, records, time)
        return [new for new, old in zip(kept, readings, strict=True) if new != old]

    def _balances(self, entry: _Entry) -> Balances:
        filters = {"project_id": [entry.project_id], "meter": [entry.series.meter]}
        if entry.series.resource_id:
            filters["resource_id"] = [entry.series.resource_id]
        query = UsageQuery(0, 0, ("meter",), None, filters, None)
        return Balances(self._connection, self._state, self._calendar, query, entry.month)

    def _require_adjustable(self, time: int) -> None:
        if time > self._author.ledger.now() + DAY:
            raise TieredError(f"{format_time(time)} is in the future", "Check the time")
        if time < self._state.sealed_until:
            name = self._calendar.name_of_month(time)
            cause = f"the samples of {name} are no longer kept"
            raise TieredError(cause, "Enter a credit or a debit instead")
