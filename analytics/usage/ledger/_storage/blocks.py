"""Readings in the database, packed by series and UTC day."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import sqlalchemy as sa

from analytics.store import Values
from analytics.store.usage_tables import BLOCKS
from analytics.usage._aggregate.periods import REACH
from analytics.usage._aggregate.readings import (
    Reading,
    decode_readings,
    encode_readings,
    pack,
    unpack,
)
from analytics.usage._exact import SECOND
from ceilometer_tiered.core.times import DAY

# No reading further than this from a period has any bearing on it.
MARGIN = REACH // SECOND + DAY


def day_of(reading: Reading) -> int:
    return reading.time // (DAY * SECOND) * DAY


def load_readings(
    connection: sa.Connection, hashes: Collection[str], begin: int, end: int
) -> dict[str, list[Reading]]:
    """Each series' readings, in order, on the days that start in this time."""
    found: dict[str, list[Reading]] = defaultdict(list)
    query = sa.select(BLOCKS.c.series_hash, BLOCKS.c.packed).order_by(BLOCKS.c.day)
    days = BLOCKS.c.day.between(begin, end - 1)
    for series_hash, packed in connection.execute(
        query.where(BLOCKS.c.series_hash.in_(hashes), days)
    ):
        found[series_hash] += decode_readings(unpack(packed))
    return found


def load_around(connection: sa.Connection, series_hash: str, begin: int, end: int) -> list[Reading]:
    return load_readings(connection, [series_hash], begin - MARGIN - DAY, end + MARGIN)[series_hash]


def blocks_of(series_hash: str, readings: Sequence[Reading], days: set[int]) -> Iterator[Values]:
    for day, block in groupby(readings, day_of):
        if day in days:
            packed = pack(encode_readings(list(block)))
            yield {"series_hash": series_hash, "day": day, "packed": packed}
