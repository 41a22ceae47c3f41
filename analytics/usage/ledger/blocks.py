"""Readings and events in the database. Readings are packed by series and UTC day."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

import sqlalchemy as sa

from analytics.profile_sources.rest import batches
from analytics.store.database import Values, upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, EVENTS, SERIES
from analytics.usage.amounts import SECOND
from analytics.usage.ledger.database import LedgerState
from analytics.usage.rules.events import Event, EventKind, State, identified
from analytics.usage.rules.lifetimes import LONGEST_START
from analytics.usage.rules.periods import Timeline
from analytics.usage.rules.readings import (
    Reading,
    decode_readings,
    encode_readings,
    pack,
    unpack,
)
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY, HOUR

# The readings this close to a period are nearly always all that bear on it.
MARGIN = 15 * DAY
# They are, if there are this many of them on each side.
_ENOUGH = 100

_AT_ONCE = 500
_NEVER = 1 << 62
_RARE = [str(kind) for kind in EventKind if kind != EventKind.EXISTS]


def day_of(reading: Reading) -> int:
    return reading.time // (DAY * SECOND) * DAY


def load_readings(
    connection: sa.Connection, hashes: Collection[str], begin: int, end: int | None
) -> dict[str, list[Reading]]:
    """Each series' readings, in order, on the days that start in this time."""
    found: dict[str, list[Reading]] = defaultdict(list)
    query = sa.select(BLOCKS.c.series_hash, BLOCKS.c.packed).order_by(BLOCKS.c.day)
    days = BLOCKS.c.day >= begin if end is None else BLOCKS.c.day.between(begin, end - 1)
    for series_hash, packed in connection.execute(
        query.where(BLOCKS.c.series_hash.in_(hashes), days)
    ):
        found[series_hash] += decode_readings(unpack(packed))
    return found


def load_timeline(
    connection: sa.Connection, state: LedgerState, series: SeriesKey, begin: int, end: int
) -> Timeline:
    """All that bears on a series' rows in this time."""
    key = hash_of(*series)

    def load(first: int, last: int | None) -> list[Reading]:
        return load_readings(connection, [key], first, last)[key]

    readings = load(begin - MARGIN, end + MARGIN)
    if len(readings) < _ENOUGH or readings[_ENOUGH - 1].time >= begin * SECOND:
        readings = load(0, begin - MARGIN) + readings
    if len(readings) < _ENOUGH or readings[-_ENOUGH].time < end * SECOND:
        readings += load(end + MARGIN, None)
    since = (readings[0].time if readings else 0) - HOUR * SECOND
    horizon = connection.scalar(sa.select(SERIES.c.horizon).filter_by(series_hash=key)) or 0
    events = load_events(connection, [series], since)[series]
    return Timeline(series, readings, events, max(horizon, state.closed_until))


def blocks_of(series_hash: str, readings: Sequence[Reading], days: set[int]) -> Iterator[Values]:
    for day, block in groupby(readings, day_of):
        if day in days:
            packed = pack(encode_readings(list(block)))
            yield {"series_hash": series_hash, "day": day, "packed": packed}


def add_events(
    connection: sa.Connection, arrivals: Mapping[str, Collection[Event]], closed_until: int
) -> dict[str, int]:
    """Store the events that are new. Returns the earliest of them for each resource's id."""
    earliest: dict[str, int] = {}
    found: dict[str, set[Event]] = defaultdict(set)
    for some in batches(list(arrivals), _AT_ONCE):
        reports = (e.time for key in some for e in arrivals[key] if e.kind == EventKind.EXISTS)
        oldest = min(reports, default=_NEVER)
        stored, rows = _load(connection, set(map(hash_of, some)), oldest), []
        for resource_id in some:
            own = stored[hash_of(resource_id)]
            known = {event[:3] for event in own}
            # Of two that are the same, the one that names its notification is kept.
            by_name = sorted(arrivals[resource_id], key=lambda event: event.name or "")
            if new := {event[:3]: event for event in by_name if event[:3] not in known}.values():
                earliest[resource_id] = min(map(_bears_on, new))
                stamp = {"owner_hash": hash_of(resource_id), "closed_until": closed_until}
                rows += [event._asdict() | stamp for event in new]
                for key, events in identified([*own, *new]).items():
                    found[key] |= events
        upsert(connection, EVENTS, rows)
    for key, time in add_events(connection, found, closed_until).items() if found else ():
        earliest[key] = min(time, earliest.get(key, time))
    return earliest


def _bears_on(event: Event) -> int:
    """The earliest time on which an event bears."""
    looks_back = event.kind == EventKind.STARTED or event.state == State.BINNED
    return event.time - (LONGEST_START if looks_back else SECOND)


def load_events(
    connection: sa.Connection, series: Collection[SeriesKey], since: int
) -> dict[SeriesKey, list[Event]]:
    """The events of each series' resource and its owner, less routine reports before a time."""
    hashes = {key: {hash_of(key[0]), hash_of(owner_of(key[0]))} for key in series}
    stored = _load(connection, set().union(*hashes.values()), since)
    return {key: [event for each in hashes[key] for event in stored[each]] for key in series}


def _load(connection: sa.Connection, hashes: set[str], since: int) -> dict[str, list[Event]]:
    query = sa.select(EVENTS.c.owner_hash, *(EVENTS.c[name] for name in Event._fields))
    query = query.where(EVENTS.c.owner_hash.in_(hashes))
    found = defaultdict(list)
    for owner_hash, *event in connection.execute(
        query.where(EVENTS.c.kind.in_(_RARE)).union_all(
            query.where(EVENTS.c.kind == str(EventKind.EXISTS), EVENTS.c.time >= since)
        )
    ):
        found[owner_hash].append(Event(*event))
    return found
