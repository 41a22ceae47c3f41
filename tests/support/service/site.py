"""The real service on a real database, with a clock that the test turns."""

from dataclasses import dataclass, field

import pytest
from oslo_config import cfg

from analytics.profile_sources.answer import Answer
from analytics.service.context import register_options
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.worker import Worker
from analytics.service.service import Service
from analytics.store.plans import save_plan
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery.envelope import read_content
from ceilometer_tiered.delivery.states import SyncRequest

NOON = 1_704_110_400


@dataclass
class ScriptedSource:
    role: str = "other"
    interval: int = 60
    answer: Answer | None = field(default_factory=Answer)

    def fetch(self):
        if self.answer is None:
            raise TieredError("it is down", "Start it")
        return self.answer


class Site:
    def __init__(self, database_url, clock=None, config_files=()):
        self.now = NOON
        self.conf = cfg.ConfigOpts()
        register_options(self.conf)
        self.conf([], default_config_files=list(map(str, config_files)), default_config_dirs=[])
        self.set("database", connection=database_url)
        self.set("profiles", absent=["alarms", "billing"])
        self.service = Service(self.conf, clock or (lambda: self.now))
        self.service.context.database.upgrade()

    def set(self, group, **options):
        for name, value in options.items():
            self.conf.set_override(name, value, group)

    def add_source(self, name, role="other", **answer):
        source = self.service.context.sources[name] = ScriptedSource(role, answer=Answer(**answer))
        return source

    def sync(self):
        job = self.service.request_sync("test")
        return self.finish(job)

    def finish(self, job):
        for queue in JobQueue:
            Worker(self.service, [], serves_agents=False).run_jobs(queue)
        return self.service.jobs.show(job["id"])

    def store(self, plan, relearned=(), facts=None):
        with self.service.context.database.writing() as connection:
            now = self.service.context.now()
            return save_plan(connection, plan, facts or {}, relearned, created=now, origin="test")

    def apply(self, plan, **options):
        return self.service.plans.apply(self.store(plan, **options), "admin")["id"]

    def told(self, *owners, **request):
        """What an agent with these owners is told."""
        answer = self.service.agents.sync(SyncRequest("node-1", owners=owners, **request))
        return read_content(answer["content"])


@pytest.fixture
def site(tmp_path):
    site = Site(f"sqlite:///{tmp_path}/tiered.db")
    yield site
    site.service.context.database.close()
