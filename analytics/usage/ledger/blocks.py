"""Readings in the database, packed by series and UTC day."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import sqlalchemy as sa

from analytics.store import Values
from analytics.store.tables import hash_of
from analytics.store.usage_tables import BLOCKS, SERIES
from analytics.usage.amounts import SECOND
from analytics.usage.ledger.database import State
from analytics.usage.ledger.events import load_events
from analytics.usage.rules.periods import Timeline
from analytics.usage.rules.readings import (
    Reading,
    decode_readings,
    encode_readings,
    pack,
    unpack,
)
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import DAY, HOUR

# The readings this close to a period are nearly always all that bear on it.
MARGIN = 15 * DAY
# They are, if there are this many of them on each side.
_ENOUGH = 100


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
    connection: sa.Connection, state: State, series: SeriesKey, begin: int, end: int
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
