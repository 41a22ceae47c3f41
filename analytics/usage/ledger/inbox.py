"""Samples between their acknowledgement and their fold, and those that are set aside."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from analytics.store.database import upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import INBOX, SET_ASIDE
from analytics.usage.amounts import SECOND
from analytics.usage.rules.events import Event, EventKind
from analytics.usage.rules.readings import (
    Reading,
    decode_readings,
    encode_readings,
    pack,
    unpack,
)
from ceilometer_tiered.core import SeriesKey

# A fold takes one shard, so the longer the backlog, the more of each series it does at once.
SHARDS = 16
_EVENTS = -1
_NEVER = 1 << 62
_MOST_SAMPLES = 50_000
_MOST_ROWS = 5000

Arrivals = Mapping[SeriesKey, Sequence[Reading]]


class Refusal(NamedTuple):
    """Something that is set aside, with its project and time if it tells them."""

    reason: str
    content: object
    project_id: str | None
    time: int | None


@lru_cache(maxsize=1 << 18)
def _shard_of(series: SeriesKey) -> int:
    return int(hash_of(*series)[:8], 16) % SHARDS


def append(
    connection: sa.Connection,
    arrivals: Arrivals,
    events: Mapping[str, Collection[Event]] | None = None,
) -> None:
    shards: dict[int, list[SeriesKey]] = defaultdict(list)
    for series in arrivals:
        shards[_shard_of(series)].append(series)
    rows = []
    for shard, keys in shards.items():
        readings = [reading for key in keys for reading in arrivals[key]]
        packed = pack([[(*key, len(arrivals[key])) for key in keys], encode_readings(readings)])
        oldest = min(reading.time for reading in readings) // SECOND
        rows.append({"shard": shard, "samples": len(readings), "oldest": oldest, "packed": packed})
    if listed := [(key, *event) for key, each in (events or {}).items() for event in each]:
        # Theirs is the first shard, so that the readings that come with them are folded once.
        # A date of creation comes with every notification, and is seldom news.
        times = [time for _, time, kind, *_ in listed if kind != EventKind.DATED]
        oldest = min(times, default=_NEVER) // SECOND
        rows.append(
            {"shard": _EVENTS, "samples": len(listed), "oldest": oldest, "packed": pack(listed)}
        )
    if rows:
        connection.execute(sa.insert(INBOX), rows)


def take(
    connection: sa.Connection, shard: int, last: int
) -> tuple[dict[SeriesKey, list[Reading]], dict[str, set[Event]]]:
    """Remove a shard's oldest readings or events, from the rows up to the last, and return them."""
    waiting = sa.select(INBOX.c.id, INBOX.c.samples).filter_by(shard=shard).order_by(INBOX.c.id)
    ids, samples = [], 0
    for row in connection.execute(waiting.where(INBOX.c.id <= last).limit(_MOST_ROWS)).all():
        if samples < _MOST_SAMPLES:
            ids.append(row.id)
            samples += row.samples
    arrivals: dict[SeriesKey, list[Reading]] = defaultdict(list)
    events: dict[str, set[Event]] = defaultdict(set)
    # By id and not by range, since a consumer may commit an earlier id at any moment.
    chosen = INBOX.c.id.in_(ids)
    for packed in connection.scalars(sa.select(INBOX.c.packed).where(chosen).order_by(INBOX.c.id)):
        if shard == _EVENTS:
            for resource_id, *event in unpack(packed):
                events[resource_id].add(Event(*event))
            continue
        keys, encoded = unpack(packed)
        readings, place = decode_readings(encoded), 0
        for resource_id, meter, count in keys:
            arrivals[SeriesKey(resource_id, meter)] += readings[place : place + count]
            place += count
    connection.execute(sa.delete(INBOX).where(chosen))
    return arrivals, events


def set_aside(connection: sa.Connection, refused: Iterable[Refusal], now: int) -> None:
    rows = {}
    for refusal in refused:
        content = json.dumps(refusal.content, default=repr)
        key = hash_of(content)
        rows[key] = refusal._asdict() | {"content_hash": key, "received": now, "content": content}
    # In one order, so that two consumers cannot deadlock.
    upsert(connection, SET_ASIDE, [rows[key] for key in sorted(rows)])
