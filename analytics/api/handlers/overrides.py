"""Overrides: pins, and incidents that people or Aodh open."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.results import Page
from ceilometer_tiered.core.plan import OverrideKind
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.times import WEEK

_FILTERS = {"ground": schemas.one_of(OverrideKind)}
_SELECTORS = dict.fromkeys(("meter", "resource", "project"), schemas.TEXTS)
_TERMS = {
    "tier": schemas.TEXT,
    "interval": schemas.integer(1, WEEK, description="seconds"),
    "duration": schemas.DURATION,
    "reason": schemas.REASON,
}
_INCIDENT = schemas.only(
    {"resources": schemas.SOME_TEXTS, "duration": schemas.DURATION, "reason": schemas.REASON},
    "resources",
)
# Aodh sends more than is read here, and a later release may add to that.
_NOTIFICATION = {
    "type": "object",
    "properties": {"alarm_id": schemas.TEXT, "current": schemas.TEXT},
    "required": ["alarm_id", "current"],
}
_WEBHOOK = {
    "resource": schemas.SOME_TEXTS,
    "duration": schemas.DURATION,
    "aodh-alarm-ssl-verify": schemas.TEXT | {"description": "Aodh's own option, which is ignored"},
}


@endpoint(
    "GET",
    "/v1/overrides",
    Permission.READ_OVERRIDES,
    _FILTERS | schemas.PAGING,
)
def list_overrides(call: ApiRequest) -> Page[replies.ListedOverride]:
    """List the overrides in force."""
    return call.service.overrides.page(call.paging, **call.filters(*_FILTERS))


@endpoint(
    "POST",
    "/v1/overrides",
    Permission.PIN,
    body=schemas.only(_SELECTORS | _TERMS),
    status=201,
)
def pin(call: ApiRequest) -> replies.ListedOverride:
    """Pin series to a tier or an interval."""
    meter, resource, project = (tuple(call.body.get(part, ())) for part in _SELECTORS)
    terms = {name: call.body[name] for name in _TERMS if name in call.body}
    return call.service.overrides.pin(Selector(meter, resource, project), call.caller.name, **terms)


@endpoint(
    "DELETE",
    "/v1/overrides/{id}",
    Permission.REMOVE_OVERRIDE,
    {"id": schemas.ID} | schemas.WHY,
    status=204,
)
def remove_override(call: ApiRequest) -> None:
    """Remove a pin, or end an incident."""
    call.service.overrides.remove(call.given["id"], call.caller.name, call.reason)


@endpoint("POST", "/v1/incidents", Permission.OPEN_INCIDENT, body=_INCIDENT, status=201)
def open_incident(call: ApiRequest) -> replies.ListedOverride:
    """Poll resources and their dependents at every tick, for a time."""
    return call.service.overrides.open_incident(by=call.caller.name, **call.body)


@endpoint(
    "POST",
    "/v1/incidents/aodh",
    Permission.CALL_WEBHOOK,
    _WEBHOOK,
    required=("resource",),
    body=_NOTIFICATION,
    secret="webhook_secret",
)
def take_alarm(call: ApiRequest) -> replies.AlarmTaken:
    """Open an incident when Aodh says that an alarm went off."""
    if call.body["current"] != "alarm":
        return {"incident": None}
    # Not its name, which can change: a repeated call must prolong the same incident.
    reason = f"alarm {call.body['alarm_id']}"
    resources, duration = call.given["resource"], call.given.get("duration")
    return {
        "incident": call.service.overrides.open_incident(
            resources, call.caller.name, duration, reason
        )
    }
