"""Who makes a request, and what they may do. Each permission is a rule of policy.yaml."""

from dataclasses import dataclass
from enum import StrEnum

from oslo_context.context import RequestContext
from oslo_policy import policy

from analytics.api.errors import Forbidden


class Permission(StrEnum):
    READ_AGENTS = "agents:read"
    FORGET_AGENT = "agents:forget"
    SET_MODE = "agents:set_mode"
    ROTATE_KEY = "agents:rotate_key"
    READ_AUDIT = "audit:read"
    OPEN_INCIDENT = "incidents:open"
    CALL_WEBHOOK = "incidents:webhook"
    READ_JOBS = "jobs:read"
    RECLASSIFY = "jobs:reclassify"
    CANCEL_JOB = "jobs:cancel"
    READ_METRICS = "metrics:read"
    READ_OVERRIDES = "overrides:read"
    PIN = "overrides:pin"
    REMOVE_OVERRIDE = "overrides:remove"
    READ_PLANS = "plans:read"
    APPLY_PLAN = "plans:apply"
    ROLL_BACK = "plans:rollback"
    SUSPEND = "plans:suspend"
    RESUME = "plans:resume"
    READ_PROFILES = "profiles:read"
    SYNC_PROFILES = "profiles:sync"
    READ_SERIES = "series:read"
    READ_STATUS = "status:read"
    READ_TIERS = "tiers:read"
    READ_USAGE = "usage:read"
    READ_ALL_USAGE = "all_usage:read"
    CLOSE_USAGE = "usage:close"
    CORRECT_USAGE = "usage:correct"


@dataclass(frozen=True)
class Caller:
    """Who makes a request. Changes are recorded under `name`.

    One whom Keystone did not name is granted no rule, unless there is no authentication at all.
    """

    name: str
    context: RequestContext | None = None
    enforcer: policy.Enforcer | None = None
    unrestricted: bool = False

    @property
    def project_id(self) -> str | None:
        return self.context.project_id if self.context else None

    def may(self, rule: Permission, **target: str) -> bool:
        if self.context is None or self.enforcer is None:
            return self.unrestricted
        return bool(self.enforcer.authorize(str(rule), target, self.context))

    def require(self, rule: Permission, **target: str) -> None:
        if not self.may(rule, **target):
            raise Forbidden(
                f"the policy {rule} does not allow this",
                "Use an account with the admin role, or to read, a system reader's",
            )


def visible_project(caller: Caller) -> str | None:
    """The project whose usage the caller may see, or None for all. Every usage query takes it."""
    if caller.may(Permission.READ_ALL_USAGE):
        return None
    if caller.project_id and caller.may(Permission.READ_USAGE):
        return caller.project_id
    raise Forbidden(
        f"the policy {Permission.READ_USAGE} does not allow this",
        "Use a token for a project in which you have the reader role",
    )
