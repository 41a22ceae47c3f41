"""Names by id, kept for as long as usage is, since what they name may be deleted first."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from analytics.profile_sources.rest import batches
from analytics.store.database import upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import NAMES

_AT_ONCE = 2000


class Named(NamedTuple):
    kind: str
    id: str


def save_names(connection: sa.Connection, names: Mapping[Named, str]) -> None:
    rows = [
        named._asdict() | {"id_hash": hash_of(named.id), "name": name}
        for named, name in names.items()
    ]
    # In one order, so that two consumers cannot deadlock.
    upsert(connection, NAMES, sorted(rows, key=lambda row: (row["kind"], row["id_hash"])))


def load_names(connection: sa.Connection, kinds: Collection[str]) -> dict[Named, str]:
    query = sa.select(NAMES.c.kind, NAMES.c.id, NAMES.c.name).where(NAMES.c.kind.in_(kinds))
    return {Named(kind, key): name for kind, key, name in connection.execute(query)}


def names_of(connection: sa.Connection, kind: str, ids: Collection[str]) -> dict[str, str]:
    query = sa.select(NAMES.c.id, NAMES.c.name).filter_by(kind=kind)
    return {
        key: name
        for some in batches(list(map(hash_of, ids)), _AT_ONCE)
        for key, name in connection.execute(query.where(NAMES.c.id_hash.in_(some)))
    }
