"""The ledger's database, calendar and clock."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from analytics.profile_sources.rest import batches
from analytics.store.database import Database, upsert
from analytics.store.tables import hash_of
from analytics.store.usage_tables import LEDGER, NAMES
from analytics.usage.calendar import BillingCalendar
from analytics.usage.rules.periods import Edition
from ceilometer_tiered.core import TieredError

LedgerState = sa.Row[Any]

# The other kinds are labels of usage, such as project_id, and keys of metadata.
# This one lists the charges that some sample has matched.
MATCHED = "matched charge"

_AT_ONCE = 2000


def rules_of(state: LedgerState, month: int) -> Edition:
    if month < state.first_rules_until:
        return Edition.FIRST
    until = state.closed_until if state.second_rules_until is None else state.second_rules_until
    return Edition.SECOND if month < until else Edition.CURRENT


@dataclass(frozen=True)
class Ledger:
    database: Database
    calendar: BillingCalendar
    now: Callable[[], int]

    @contextmanager
    def reading(self) -> Iterator[tuple[sa.Connection, LedgerState]]:
        """The ledger as it is at one moment."""
        with self.database.snapshot() as connection:
            yield connection, self.checked(connection.execute(sa.select(LEDGER)).one())

    @contextmanager
    def changing(self) -> Iterator[tuple[sa.Connection, LedgerState]]:
        """A transaction under the ledger's lock: there is one writer at a time, on any host."""
        with self.database.writing() as connection:
            state = connection.execute(sa.select(LEDGER).with_for_update()).one()
            yield connection, self.checked(state)

    def update(self, connection: sa.Connection, **values: int) -> None:
        connection.execute(sa.update(LEDGER).values(zone=self.calendar.zone.key, **values))

    def checked(self, state: LedgerState) -> LedgerState:
        if state.zone not in (None, self.calendar.zone.key):
            raise TieredError(
                f"the ledger's periods are in {state.zone}, not {self.calendar.zone.key}",
                f"Set [ledger] time_zone = {state.zone}, as it cannot change once there is usage",
            )
        return state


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
