"""The analytics service: what its API offers, and the workers that run its jobs."""

from analytics.service._audit import AuditAction
from analytics.service._checklist import checklist
from analytics.service._context import Context, register_options
from analytics.service._jobs.queue import JobQueue, JobState
from analytics.service._jobs.worker import Worker
from analytics.service._links.pollers import AGENT_STATES
from analytics.service._links.problems import Link
from analytics.service._options import CREDENTIALS, NO_BUS, OPTIONS
from analytics.service._plans.names import KINDS as NAMED_KINDS
from analytics.service._plans.plans import NoActivePlan, PlansSuspended
from analytics.service._plans.samples import recent_samples
from analytics.service._results import Conflict, Json, NotFound, Page, Paging
from analytics.service._rollout.keys import rotate_key
from analytics.service._rollout.modes import Mode
from analytics.service._rollout.savings import SAVED, saved_since, savings_by_day
from analytics.service._service import Service
from analytics.service._status import WATCH_STATES, brief_status, status, status_and_fleet
from analytics.service._usage.consumer import LedgerWorker
from analytics.service._usage.maintenance import LedgerMaintenance
from analytics.service._usage.queries import Usage

__all__ = [
    "AGENT_STATES",
    "CREDENTIALS",
    "NAMED_KINDS",
    "NO_BUS",
    "OPTIONS",
    "SAVED",
    "WATCH_STATES",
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
    "rotate_key",
    "saved_since",
    "savings_by_day",
    "status",
    "status_and_fleet",
]
