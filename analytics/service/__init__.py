"""The analytics service: what its API offers, and the workers that run its jobs."""

from analytics.service import replies
from analytics.service.audit import AuditAction
from analytics.service.context import Context, register_options
from analytics.service.health.pollers import AGENT_STATES
from analytics.service.health.problems import Link
from analytics.service.jobs.queue import JobQueue, JobState
from analytics.service.jobs.worker import Worker
from analytics.service.options import CREDENTIALS, NO_BUS, OPTIONS
from analytics.service.overview import brief_status, status, status_and_fleet
from analytics.service.plans.names import KINDS as NAMED_KINDS
from analytics.service.plans.plans import NoActivePlan, PlansSuspended
from analytics.service.plans.samples import recent_samples
from analytics.service.results import Conflict, Json, NotFound, Page, Paging
from analytics.service.rollout.keys import rotate_key
from analytics.service.rollout.modes import Mode
from analytics.service.rollout.savings import SAVED, saved_since, savings_by_day
from analytics.service.service import Service
from analytics.service.steps import checklist
from analytics.service.usage.consumer import LedgerWorker
from analytics.service.usage.maintenance import LedgerMaintenance
from analytics.service.usage.queries import Usage

__all__ = [
    "AGENT_STATES",
    "CREDENTIALS",
    "NAMED_KINDS",
    "NO_BUS",
    "OPTIONS",
    "SAVED",
    "AuditAction",
    "Conflict",
    "Context",
    "JobQueue",
    "JobState",
    "Json",
    "LedgerMaintenance",
    "LedgerWorker",
    "Link",
    "Mode",
    "NoActivePlan",
    "NotFound",
    "Page",
    "Paging",
    "PlansSuspended",
    "Service",
    "Usage",
    "Worker",
    "brief_status",
    "checklist",
    "recent_samples",
    "register_options",
    "replies",
    "rotate_key",
    "saved_since",
    "savings_by_day",
    "status",
    "status_and_fleet",
]
