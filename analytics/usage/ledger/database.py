"""The ledger's database, calendar and clock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from analytics.store.database import Database
from analytics.store.usage_tables import LEDGER
from analytics.usage.calendar import BillingCalendar
from analytics.usage.rules.periods import Edition
from ceilometer_tiered.core import TieredError

LedgerState = sa.Row[Any]

# The other kinds are labels of usage, such as project_id, and keys of metadata.
# This one lists the charges that some sample has matched.
MATCHED = "matched charge"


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
