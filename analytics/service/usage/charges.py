"""What the service's profile sources charge, and taking samples in by that."""

import json
from contextlib import suppress

import sqlalchemy as sa

from analytics.profiling import decode_answer
from analytics.service.context import Context
from analytics.service.results import Conflict
from analytics.store.tables import SOURCES
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.database import Ledger
from analytics.usage.ledger.intake import SampleReceiver
from analytics.usage.ledger.names import MATCHED, Named, load_names
from analytics.usage.resource_types import ResourceTypes

_CAN_CHARGE = ("files", "inventory", "metadata")


class Charges:
    def __init__(self, context: Context, ledger: Ledger, types: ResourceTypes) -> None:
        self._context = context
        self._ledger = ledger
        self._types = types
        self._latest: tuple[object, Charging, SampleReceiver] | None = None

    def charging(self) -> Charging:
        """What is charged. Refused until that is known, since other samples are thrown away."""
        with self._ledger.database.reading() as connection:
            return self._current(connection)[0]

    def intake(self) -> SampleReceiver:
        with self._ledger.database.reading() as connection:
            return self._current(connection)[1]

    def unmatched(self, connection: sa.Connection) -> list[str]:
        """The names of the charged profiles that no sample has matched."""
        with suppress(Conflict):
            profiles, matched = (
                self._current(connection)[0].profiles,
                load_names(connection, [MATCHED]),
            )
            return sorted(
                name for key, name in profiles.items() if Named(MATCHED, key) not in matched
            )
        return []

    def _current(self, connection: sa.Connection) -> tuple[Charging, SampleReceiver]:
        sources = {n: s for n, s in self._context.sources.items() if s.role != "alarms"}
        query = sa.select(SOURCES.c.name, SOURCES.c.answer).where(SOURCES.c.name.in_(sources))
        stored = {name: answer for name, answer in connection.execute(query) if answer}
        for name, source in sources.items():
            if name not in stored and (source.role == "billing" or name in _CAN_CHARGE):
                raise Conflict(
                    f"no usage is taken before the source {name} has synced",
                    "Run 'tierctl profile sync', and mend what it reports",
                )
        options = self._context.conf.ledger
        intervals = {**options.intervals}
        intervals.setdefault("*", options.interval)
        given = stored, intervals, options.metadata, options.telemetry_secret
        if (latest := self._latest) is None or latest[0] != given:
            answers = [decode_answer(json.loads(answer)) for answer in stored.values()]
            charging = Charging(answers, intervals, options.metadata, self._types)
            receiver = SampleReceiver(self._ledger, charging, options.telemetry_secret)
            self._latest = latest = given, charging, receiver
        return latest[1:]
