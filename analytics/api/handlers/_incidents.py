"""Incidents, opened by people or by Aodh."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json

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
    "POST", "/v1/incidents", Rule.OPEN_INCIDENT, body=_INCIDENT, status=201, reply=replies.OVERRIDE
)
def open_incident(call: ApiRequest) -> Json:
    """Poll resources and their dependents at every tick, for a time."""
    return call.service.overrides.open_incident(by=call.caller.name, **call.body)


@endpoint(
    "POST",
    "/v1/incidents/aodh",
    Rule.CALL_WEBHOOK,
    _WEBHOOK,
    required=("resource",),
    body=_NOTIFICATION,
    secret="webhook_secret",
    reply=replies.ALARM_TAKEN,
)
def take_alarm(call: ApiRequest) -> Json:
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
