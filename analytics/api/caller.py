"""Who makes a request, and what the policy lets them do."""

from dataclasses import dataclass

from oslo_context.context import RequestContext
from oslo_policy import policy

from analytics.api.errors import Forbidden
from analytics.api.permissions import Permission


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
