"""Judging stored readings again: after a rework or its undoing, and once an id has a name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from analytics.store.database import upsert
from analytics.store.usage_tables import BLOCKS, CORRECTIONS, NAMES, SERIES
from analytics.usage.ledger.blocks import blocks_of, day_of, load_timeline
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.database import Ledger, LedgerState
from analytics.usage.ledger.folding import refresh
from analytics.usage.ledger.names import load_names
from analytics.usage.ledger.rows import SeriesRecord, load_records, mark_stale
from analytics.usage.rules.readings import ChargeTerms, ReadingLabels, Revision, relabelled
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.policy import Selector

REWORK, UNDO = "rework", "undo"

_AT_ONCE = 20


def selector_in(details: Mapping[str, Any]) -> Selector:
    return Selector(tuple(details["meter"]), tuple(details["resource"]))


def rework_waiting(ledger: Ledger, charging: Callable[[], Charging]) -> None:
    """Judge again the readings of the series that wait for that."""
    is_named = sa.exists().where(NAMES.c.kind != "resource_id", NAMES.c.id == SERIES.c.unnamed)
    waiting = SERIES.c.rework.is_not(None) | (SERIES.c.unnamed.is_not(None) & is_named)
    while True:
        with ledger.reading() as (connection, _):
            if not load_records(connection, waiting, 1):
                return
        profiles = charging()
        with ledger.changing() as (connection, state):
            judge = _Judge(ledger, connection, state, profiles)
            for record in load_records(connection, waiting, _AT_ONCE):
                judge.again(record)
        refresh(ledger)


class _Judge:
    def __init__(
        self, ledger: Ledger, connection: sa.Connection, state: LedgerState, charging: Charging
    ) -> None:
        self._connection = connection
        self._state = state
        self._calendar = ledger.calendar
        self._charging = charging
        self._names = load_names(connection, charging.types.named_keys)
        self._named_ids = {named.id for named in self._names}
        self._reworks = connection.execute(sa.select(CORRECTIONS).filter_by(kind=REWORK)).all()

    def again(self, record: SeriesRecord) -> None:
        series, month = record.key, max(record.rework or 0, self._state.closed_until)
        first = month if record.unnamed is None else self._state.closed_until
        readings = load_timeline(
            self._connection, self._state, series, first, record.until
        ).readings
        facts, owner = Facts(series), owner_of(series.resource_id)
        own = [each for each in self._reworks if selector_in(each.details).matches(facts, owner)]
        judged = relabelled(readings, partial(self._named, series))
        if record.rework is not None and own:
            judged = relabelled(judged, partial(self._undone, [e for e in own if e.undone_by]))
            if not (latest := max(own, key=lambda each: each.undone_by or each.id)).undone_by:
                # Readings of release 0.1.0 have no unit of their own.
                unit = next((r.labels.unit for r in reversed(readings) if r.labels.unit), "")
                judged = relabelled(judged, partial(self._reworked, series, month, latest.id, unit))
        days = {day_of(new) for new, old in zip(judged, readings, strict=True) if new != old}
        upsert(self._connection, BLOCKS, list(blocks_of(record.series_hash, judged, days)))
        unnamed = max((each.labels.unnamed for each in judged), default="") or None
        since = max(first, record.since)
        mark_stale(self._connection, [record._replace(rework=None, unnamed=unnamed)], since)

    def _named(self, series: SeriesKey, labels: ReadingLabels) -> ReadingLabels:
        if labels.unnamed not in self._named_ids:
            return labels
        revision = self._charging.revision(series, labels, self._state.closed_until, self._names)
        return labels._replace(unnamed="", revised=(*labels.revised, *filter(None, [revision])))

    def _reworked(
        self, series: SeriesKey, month: int, number: int, unit: str, labels: ReadingLabels
    ) -> ReadingLabels:
        known = labels._replace(unit=labels.unit or unit)
        if (revision := self._charging.revision(series, known, month, self._names)) is None:
            return labels
        return labels._replace(revised=(*labels.revised, revision._replace(correction=number)))

    def _undone(self, undone: Sequence[sa.Row[Any]], labels: ReadingLabels) -> ReadingLabels:
        """The labels without these reworks, but in the months that closed with them."""
        closed_until, numbers = self._state.closed_until, {each.id for each in undone}
        # Release 0.2.0 recorded neither the rework's number nor any metadata.
        months = {self._calendar.parse_month(each.details["month"]) for each in undone}

        def is_undone(each: Revision) -> bool:
            return each.correction in numbers or (each.metadata is None and each.month in months)

        if not any(map(is_undone, labels.revised)):
            return labels
        closed = [
            each._replace(correction=0, metadata=each.metadata or labels.metadata)
            for each in labels.revised
            if each.month < closed_until
        ]
        terms = ChargeTerms(labels.methods, labels.interval, labels.while_running, labels.by_state)
        again = [
            each._replace(month=max(each.month, closed_until))
            for each in (Revision(0, terms, metadata=labels.metadata), *labels.revised)
            if not is_undone(each)
        ]
        return labels._replace(revised=(*closed, *again))
