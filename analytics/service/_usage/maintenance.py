"""The ledger's routine work, with the service's profiles and options."""

import json
from dataclasses import fields

import sqlalchemy as sa

from analytics.profiling import decode_answer
from analytics.service._results import Conflict
from analytics.service._service import Service
from analytics.store.tables import SOURCES
from analytics.usage.ledger import (
    Audit,
    Calculations,
    Charging,
    Retention,
    SampleReceiver,
    audit,
    expire,
    fold,
    rework_waiting,
    settle,
)
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY

_CAN_CHARGE = ("files", "inventory", "metadata")


class LedgerMaintenance:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._options = service.context.conf.ledger
        self.ledger = service.usage.ledger
        self._charging: tuple[object, Charging] | None = None

    def charging(self) -> Charging:
        """What is charged. Refused until that is known, since other samples are thrown away."""
        sources = {n: s for n, s in self._service.context.sources.items() if s.role != "alarms"}
        with self.ledger.database.reading() as connection:
            query = sa.select(SOURCES.c.name, SOURCES.c.answer).where(SOURCES.c.name.in_(sources))
            stored = {name: answer for name, answer in connection.execute(query) if answer}
        for name, source in sources.items():
            if name not in stored and (source.role == "billing" or name in _CAN_CHARGE):
                raise Conflict(
                    f"no usage is taken before the source {name} has synced",
                    "Run 'tierctl profile sync', and mend what it reports",
                )
        if self._charging is None or self._charging[0] != stored:
            answers = [decode_answer(json.loads(answer)) for answer in stored.values()]
            intervals = {**self._options.intervals}
            intervals.setdefault("*", self._options.interval)
            self._charging = stored, Charging(answers, intervals, self._options.metadata)
        return self._charging[1]

    def intake(self) -> SampleReceiver:
        return SampleReceiver(self.ledger, self.charging(), self._options.telemetry_secret)

    def calculations(self) -> Calculations:
        return Calculations(self._service.context.sources.get("usage_classes"))

    def audit(self, month: str, selector: Selector) -> Audit:
        start = self.ledger.calendar.parse_month(month)
        return audit(self.ledger, start, selector, self.calculations())

    def fold(self) -> None:
        fold(self.ledger)
        rework_waiting(self.ledger, self.charging)

    def settle(self) -> None:
        settle(self.ledger, self.calculations())

    def expire(self) -> None:
        ages = {each.name: self._options[f"keep_{each.name}"] * DAY for each in fields(Retention)}
        expire(self.ledger, Retention(**ages))
