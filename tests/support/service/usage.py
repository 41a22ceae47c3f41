"""A site's ledger, fed as the consumer feeds it."""

from datetime import UTC, datetime
from fractions import Fraction

import pytest

from analytics.profiling import Charge
from analytics.service import LedgerMaintenance, Paging
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY

JANUARY = 1_704_067_200
FEBRUARY = JANUARY + 31 * DAY
MARCH = FEBRUARY + 29 * DAY
APRIL = MARCH + 31 * DAY


def sample(time, value, meter="m", resource="vm", project="p", kind="gauge", **metadata):
    return {
        "counter_name": meter,
        "counter_type": kind,
        "counter_unit": "B",
        "counter_volume": value,
        "resource_id": resource,
        "project_id": project,
        "user_id": "u",
        "timestamp": datetime.fromtimestamp(time, UTC).replace(tzinfo=None).isoformat(),
        "resource_metadata": {"instance_host": "a", "flavor": {"name": "small"}} | metadata,
    }


def series(start, values, step=300, **more):
    return [sample(start + step * index, value, **more) for index, value in enumerate(values)]


class Books:
    def __init__(self, site):
        self.site = site
        self.usage = site.service.usage
        site.now = FEBRUARY + 2 * DAY

    @property
    def maintenance(self):
        return LedgerMaintenance(self.site.service)

    def charge(self, *calculations, unit="", factor=None, evidence=(), meter="m*"):
        profiles = [Profile("all", Selector((meter,)), {"charged": True})]
        profiles += [
            Profile("e", Selector(resource=(r,)), {"raw_evidence": True}) for r in evidence
        ]
        charges = [Charge(Selector((meter,)), each, unit, factor) for each in calculations]
        self.site.add_source("prices", "billing", profiles=tuple(profiles), charges=tuple(charges))
        self.site.service.profiles.sync("prices")

    def receive(self, samples):
        self.maintenance.intake().take([{"event_type": "metering", "payload": list(samples)}])

    def feed(self, samples):
        self.receive(samples)
        self.maintenance.fold()
        self.maintenance.settle()

    def totals(self, begin="2024-01", end=None, *groupby, filters=(), project=None):
        asked = {"begin": begin, "end": end, "groupby": groupby, "filters": filters}
        query = self.usage.query(project=project, **asked)
        return self.usage.page(query, Paging(100_000)).items

    def quantities(self, *arguments, **options):
        return [t["exact"] and Fraction(t["exact"]) for t in self.totals(*arguments, **options)]

    def audit(self, month="2024-01"):
        return self.maintenance.audit(month, Selector())


@pytest.fixture
def books(site):
    return Books(site)
