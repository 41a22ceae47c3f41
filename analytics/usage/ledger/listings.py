"""Telling a resource that is gone from one whose polls are: by whether the others were polled."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import sqlalchemy as sa

from analytics.store.usage_tables import SERIES
from analytics.usage.amounts import SECOND
from analytics.usage.ledger.blocks import add_events, load_readings
from analytics.usage.ledger.database import Ledger
from analytics.usage.ledger.rows import SeriesRecord, load_records, mark_stale, save_records
from analytics.usage.rules.events import Event, EventKind
from analytics.usage.rules.lifetimes import SKEW
from analytics.usage.rules.readings import Reading
from analytics.usage.rules.steps import longest_hold
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY

# So many other series are asked whether a poll worked.
_WITNESSES = 50
# Their samples may be this late.
_PATIENCE = 2 * DAY * SECOND


def unlisted_after(heard: int) -> Event:
    return Event(heard + 1, EventKind.UNLISTED)


def _was_polled_after(heard: int, others: Iterable[Sequence[Reading]], is_device: bool) -> bool:
    """Whether another series has the two polls that were next after this time.

    One could be missing from a series by chance. An instance is polled only while it runs,
    so another's polls say nothing of it.
    """
    for readings in others:
        polls = [
            each
            for each in readings
            if not each.labels.notified and (is_device or not each.labels.on_hypervisor)
        ]
        place = bisect_right(polls, heard + SKEW, key=lambda each: each.time)
        if len(polls) >= place + 2:
            first, second = polls[place : place + 2]
            step = second.time - first.time
            if 2 * (first.time - heard) <= 3 * step and step <= longest_hold(first):
                return True
    return False


def _is_device(series: SeriesKey) -> bool:
    return owner_of(series.resource_id) != series.resource_id


class Listings:
    """The polls of series that are in memory. A device is listed with its instance's others."""

    def __init__(self, readings: Mapping[SeriesKey, Sequence[Reading]]) -> None:
        self._of_owner, self._of_meter = defaultdict(list), defaultdict(list)
        for series, own in readings.items():
            in_order = sorted(own, key=lambda each: each.time)
            self._of_owner[owner_of(series.resource_id)].append(in_order)
            self._of_meter[series.meter].append(in_order)

    def went_on_without(self, series: SeriesKey, heard: int) -> bool:
        if _is_device(series):
            return _was_polled_after(heard, self._of_owner[owner_of(series.resource_id)], True)
        return _was_polled_after(heard, self._of_meter[series.meter], False)


def note_unlisted(ledger: Ledger) -> bool:
    """Add an event for each silent resource that a poll did not list. Returns whether any was."""
    with ledger.reading() as (connection, _):
        silent = load_records(connection, SERIES.c.silent_since.is_not(None))

        # In an outage many fall silent at one time.
        @cache
        def went_on(owner_hash: str | None, meter: str | None, heard: int) -> bool:
            which = SERIES.c.owner_hash == owner_hash if owner_hash else SERIES.c.meter == meter
            time = heard // SECOND
            others = sa.select(SERIES.c.series_hash).where(
                which, SERIES.c.since <= time, SERIES.c.until > time
            )
            # One that is still polled is not due until a while from now.
            likeliest = others.order_by(sa.func.coalesce(SERIES.c.due, SERIES.c.until).desc())
            hashes = list(connection.scalars(likeliest.limit(_WITNESSES)))
            readings = load_readings(connection, hashes, time - DAY, time + 3 * DAY)
            return _was_polled_after(heard, readings.values(), bool(owner_hash))

        def is_gone(record: SeriesRecord) -> bool:
            among = (record.owner_hash, None) if _is_device(record.key) else (None, record.meter)
            return went_on(*among, record.silent_since)

        gone = {each.series_hash: each.silent_since for each in silent if is_gone(each)}
    oldest = ledger.now() * SECOND - _PATIENCE
    if not any(each.series_hash in gone or (each.silent_since or 0) < oldest for each in silent):
        return False
    with ledger.changing() as (connection, state):
        for record in load_records(connection, SERIES.c.silent_since.is_not(None)):
            heard, cleared = record.silent_since or 0, record._replace(silent_since=None)
            if gone.get(record.series_hash) == heard:
                events = {record.resource_id: [unlisted_after(heard)]}
                add_events(connection, events, state.closed_until)
                mark_stale(connection, [cleared], heard // SECOND)
            elif heard < oldest:
                save_records(connection, [cleared])
    return bool(gone)
