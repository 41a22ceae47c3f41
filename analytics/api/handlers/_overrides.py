"""Overrides, and pins among them."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json, Page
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


@endpoint(
    "GET",
    "/v1/overrides",
    Rule.READ_OVERRIDES,
    _FILTERS | schemas.PAGING,
    reply=replies.page(replies.OVERRIDE),
)
def list_overrides(call: ApiRequest) -> Page:
    """List the overrides in force."""
    return call.service.overrides.page(call.paging, **call.filters(*_FILTERS))


@endpoint(
    "POST",
    "/v1/overrides",
    Rule.PIN,
    body=schemas.only(_SELECTORS | _TERMS),
    status=201,
    reply=replies.OVERRIDE,
)
def pin(call: ApiRequest) -> Json:
    """Pin series to a tier or an interval."""
    meter, resource, project = (tuple(call.body.get(part, ())) for part in _SELECTORS)
    terms = {name: call.body[name] for name in _TERMS if name in call.body}
    return call.service.overrides.pin(Selector(meter, resource, project), call.caller.name, **terms)


@endpoint(
    "DELETE",
    "/v1/overrides/{id}",
    Rule.REMOVE_OVERRIDE,
    {"id": schemas.ID} | schemas.WHY,
    status=204,
)
def remove_override(call: ApiRequest) -> None:
    """Remove a pin, or end an incident."""
    call.service.overrides.remove(call.given["id"], call.caller.name, call.reason)
