"""The ledger's routine work, with the service's profiles and options."""

from dataclasses import fields

from analytics.service.service import Service
from analytics.usage.ledger.audit import Audit, audit
from analytics.usage.ledger.folding import fold
from analytics.usage.ledger.retention import Retention, expire
from analytics.usage.ledger.reworking import rework_waiting
from analytics.usage.ledger.settling import settle
from analytics.usage.rules.calculations import Calculations
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import DAY


class LedgerMaintenance:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._options = service.context.conf.ledger
        self.ledger = service.usage.ledger
        self.charging = service.usage.charges.charging
        self.intake = service.usage.charges.intake

    def calculations(self) -> Calculations:
        return Calculations(self._service.context.sources.get("usage_classes"))

    def audit(self, month: str, selector: Selector) -> Audit:
        start = self.ledger.calendar.parse_month(month)
        return audit(self.ledger, start, selector, self.calculations())

    def fold(self) -> None:
        fold(self.ledger)
        rework_waiting(self.ledger, self.charging)
        self._service.usage.keep_names()

    def settle(self) -> None:
        settle(self.ledger, self.calculations())

    def expire(self) -> None:
        ages = {each.name: self._options[f"keep_{each.name}"] * DAY for each in fields(Retention)}
        expire(self.ledger, Retention(**ages))
