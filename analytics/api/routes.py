"""An endpoint is declared once. Its route, checks, policy and OpenAPI entry follow from that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_type_hints

from analytics.api.caller import Caller
from analytics.api.permissions import Permission
from analytics.api.schemas import NOTHING
from analytics.service import Json, Paging, Service


@dataclass(frozen=True)
class ApiRequest:
    """A request that is authorised and valid. `given` has the path's and the query's values."""

    service: Service
    caller: Caller
    given: Json
    body: Json

    @property
    def paging(self) -> Paging:
        return Paging(self.given["limit"], self.given["offset"])

    @property
    def plan(self) -> int | None:
        """The id of the plan asked for, or None for the active one."""
        plan = self.given.get("plan")
        return plan if isinstance(plan, int) else None

    @property
    def reason(self) -> str:
        """Why the caller makes this change, for the audit trail."""
        return str((self.given | self.body).get("reason", ""))

    def filters(self, *names: str) -> dict[str, Any]:
        return {name: self.given.get(name) for name in names}


Handler = Callable[[ApiRequest], object]


@dataclass(frozen=True)
class Endpoint:
    """A route with its policy rule and schemas.

    With no rule it is open to all. `secret` names an [api] option that stands in for a token.
    """

    method: str
    path: str
    rule: Permission | None
    handler: Handler
    parameters: Json = field(default_factory=dict)
    required: tuple[str, ...] = ()
    body: Json = field(default_factory=lambda: NOTHING)
    # Only where the handler's return type does not say it.
    declared_reply: Any = None
    status: int = 200
    secret: str | None = None
    media_type: str = "application/json"

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def reply(self) -> Any:
        """Its type, which is NoneType for a reply that has no content."""
        return self.declared_reply or get_type_hints(self.handler)["return"]

    @property
    def summary(self) -> str:
        return self.handler.__doc__ or self.name

    def is_in_path(self, parameter: str) -> bool:
        return f"{{{parameter}}}" in self.path


def endpoint(
    method: str,
    path: str,
    rule: Permission | None,
    parameters: Json | None = None,
    reply: Any = None,
    **more: Any,
) -> Callable[[Handler], Endpoint]:
    return lambda handler: Endpoint(
        method, path, rule, handler, parameters or {}, declared_reply=reply, **more
    )
