"""A site's ledger, fed as the consumer feeds it."""

from datetime import UTC, datetime
from fractions import Fraction

import pytest

from analytics.profile_sources.answer import Charge
from analytics.service.results import Paging
from analytics.service.usage.maintenance import LedgerMaintenance
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY
from tests.support.service.site import Site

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


def notified(time, event_type, value, meter, resource="vm", **metadata):
    """A sample that a notification made, with the event's type in its metadata."""
    made = sample(time, value, meter, resource)
    return made | {"resource_metadata": {"event_type": event_type, **metadata}}


def event(time, event_type, resource, **traits):
    """As Ceilometer's notifier publisher sends it."""
    generated = time if isinstance(time, str) else sample(time, 0)["timestamp"]
    listed = [[name, 1, value] for name, value in {"resource_id": resource, **traits}.items()]
    return {"event_type": event_type, "generated": generated, "traits": listed, "raw": {}}


def configured(folder, profiles, metrics=None):
    """A ledger that reads these profiles or CloudKitty's metrics, and what its sync failed on."""
    (folder / "profiles.yaml").write_text(f"profiles:\n{profiles}")
    (folder / "metrics.yml").write_text(f"metrics:\n  {metrics}\n")
    (folder / "tiered.conf").write_text(
        f"[database]\nconnection = sqlite:///{folder}/tiered.db\n"
        f"[profiles]\nsources = {'cloudkitty' if metrics else 'files'}\n"
        f"[profiles_files]\npaths = {folder}/profiles.yaml\n"
        f"[profiles_cloudkitty]\npath = {folder}/metrics.yml\n"
    )
    books = Books(Site(f"sqlite:///{folder}/tiered.db", config_files=[folder / "tiered.conf"]))
    [source] = books.site.sync()["result"]["sources"]
    return books, source["error"]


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
