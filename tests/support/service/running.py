"""Agents as the service hears them."""

import json
from collections import Counter
from dataclasses import asdict

from analytics.service.jobs.queue import JobQueue
from analytics.store.database import read_state
from ceilometer_tiered.delivery.envelope import public_key_of, read_content
from ceilometer_tiered.delivery.states import (
    BatchReceipt,
    Counts,
    PipelineState,
    PollerState,
    PublisherState,
    Share,
    SyncRequest,
)

SINK = "meters: gnocchi"
READINGS = 100
_A_POLL = {"ticks": 1, "readings": READINGS, "batches": 1, "batched": READINGS}
_A_POLL |= {"messages": 1, "stock_messages": 20, "bytes": 2_000, "stock_bytes": 100_000}


class Host:
    """A polling agent. `state` has whatever else it says of itself."""

    def __init__(self, site, host="a", run=None, owners=None, **state):
        self.site, self.name, self.run = site, f"{host}/tiered.compute", run or f"run of {host}"
        self.owners, self.counts, self._lease = owners or {}, Counter(), {}
        with site.service.context.database.reading() as connection:
            keys = (public_key_of(read_state(connection).signing_key),)
        usual = {"host": host, "release": "1", "started": site.now, "tick": 300, "keys": keys}
        self.state = usual | {"intervals": {"cpu": 300, "vcpus": 300}} | state

    def poll(self, taken=READINGS, **counts):
        """Send a batch and sync. Return the receipt that a notification agent would make."""
        number = self.counts["batches"]
        self.counts.update(_A_POLL | counts)
        self.sync()
        return BatchReceipt(self.run, number, READINGS, {SINK: Share(READINGS, taken)})

    def sync(self, **request):
        """Return what it is told. As an agent does, it calls again to confirm a change."""
        state = asdict(PollerState(run=self.run, counts=Counts(**self.counts), **self.state))
        held = {name: self._lease.get(name) for name in ("digest", "plan")}
        asked = {"owners": tuple(self.owners), "names": self.owners, "state": state} | held
        answer = self.site.service.agents.sync(SyncRequest(self.name, **asked | request))
        self._lease = json.loads(answer["lease"])
        if answer["content"]:
            self.told = read_content(answer["content"])
        if held != {name: self._lease[name] for name in held}:
            self.sync()
        return self.told


def report(site, *receipts, host="n", publishers=("test://",), **state):
    """As a notification agent. A publisher may be just the URL of one that takes every meter."""
    loaded = tuple(
        PublisherState("sink", each, (("*",),)) if isinstance(each, str) else each
        for each in publishers
    )
    usual = {"release": "1", "started": 0, "interval": 60, "publishers": loaded}
    site.service.notification_agents.report(PipelineState(host, **usual | state), receipts)


def work(site):
    """As a worker does each minute."""
    jobs = site.service.jobs
    jobs.submit("tidy", JobQueue.PROFILES, {}, "service")
    jobs.finish(jobs.claim(JobQueue.PROFILES, "worker"), {})
