"""The service as the API and the worker see it. Importing it brings in no learning code."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict

from oslo_config import cfg

from analytics.learning.revisions import Selection
from analytics.service import replies
from analytics.service.agents import Agents
from analytics.service.audit import AuditTrail
from analytics.service.context import Context
from analytics.service.health.pipelines import NotificationAgents
from analytics.service.jobs.queue import JobQueue, Jobs
from analytics.service.plans.names import Names
from analytics.service.plans.plans import Plans
from analytics.service.plans.series import PlannedSeries
from analytics.service.protection.overrides import Overrides
from analytics.service.protection.profiles import Profiles
from analytics.service.rollout import Modes
from analytics.service.usage.queries import Usage
from ceilometer_tiered.core import TieredError


class Service:
    def __init__(self, conf: cfg.ConfigOpts, clock: Callable[[], float] = time.time) -> None:
        self.context = context = Context(conf, clock)
        self.audit = AuditTrail(context)
        self.profiles = Profiles(context)
        self.agents = Agents(context, self.profiles)
        self.plans = Plans(context, self.profiles)
        self.series = PlannedSeries(context, self.profiles, self.agents)
        self.names = Names(self.series)
        self.overrides = Overrides(context, self.profiles)
        self.notification_agents = NotificationAgents(context)
        self.modes = Modes(context)
        self.jobs = Jobs(context)
        self.usage = Usage(context)

    def request_sync(self, by: str, sources: Sequence[str] = ()) -> replies.ShownJob:
        """Queue a job that asks these sources again, or all of them."""
        self.profiles.require_known(sources)
        names = list(sources or self.context.sources)
        return self.jobs.submit("sync", JobQueue.PROFILES, {"sources": names}, by)

    def request_reclassify(
        self,
        by: str,
        selection: Selection,
        *,
        dry_run: bool = False,
        apply: bool = False,
        fresh: bool = False,
    ) -> replies.ShownJob:
        """Queue a job that makes a plan. A fresh one does not start from the active one."""
        if dry_run and apply:
            raise TieredError("a dry run cannot be applied", "Ask for one of the two")
        if fresh and selection != Selection():
            raise TieredError("a fresh plan covers every series", "Leave out the selectors")
        arguments = {
            "selection": {part: list(globs) for part, globs in asdict(selection).items()},
            "dry_run": dry_run,
            "apply": apply,
            "fresh": fresh,
        }
        return self.jobs.submit("reclassify", JobQueue.LEARNING, arguments, by)
