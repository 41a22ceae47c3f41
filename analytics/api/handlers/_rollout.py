"""Hosts' modes, savings by day, and the signing key."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json, Mode, Page, rotate_key, saved_since, savings_by_day
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR

_MODE = {"mode": schemas.one_of(Mode), "hosts": schemas.TEXTS, "groups": schemas.TEXTS}


@endpoint(
    "GET", "/v1/modes", Rule.READ_AGENTS, schemas.PAGING, reply=replies.page(replies.MODE_RULE)
)
def list_modes(call: ApiRequest) -> Page:
    """List the rules that give hosts their modes. The last that matches wins."""
    return call.paging.of(call.service.modes.rules())


@endpoint(
    "POST",
    "/v1/modes",
    Rule.SET_MODE,
    body=schemas.only(_MODE | schemas.WHY, "mode"),
    reply=replies.MODE_SET,
)
def set_mode(call: ApiRequest) -> Json:
    """Put hosts or groups of hosts, by glob, in shadow mode or live."""
    hosts, groups = call.body.get("hosts", ()), call.body.get("groups", ())
    if not (hosts or groups):
        raise TieredError("no host is named", "Name hosts or groups, or '*' for every host")
    mode = Mode(call.body["mode"])
    return call.service.modes.set(mode, hosts, groups, call.caller.name, call.reason)


@endpoint(
    "GET",
    "/v1/savings",
    Rule.READ_STATUS,
    schemas.PAGING,
    reply=replies.page(replies.DAY_OF_SAVINGS),
)
def list_savings(call: ApiRequest) -> Page:
    """List what was saved on each UTC day, and what would have been in shadow mode."""
    return savings_by_day(call.service.context, call.paging)


@endpoint(
    "GET",
    "/v1/savings/total",
    Rule.READ_STATUS,
    {"hours": schemas.integer(1, 1_000_000, default=24)},
    reply=replies.SAVED,
)
def sum_savings(call: ApiRequest) -> Json:
    """Sum what was saved, and the control group's spikes, over these hours' UTC days."""
    context = call.service.context
    with context.database.reading() as connection:
        return saved_since(connection, context.now() - call.given["hours"] * HOUR)


@endpoint(
    "POST",
    "/v1/key/rotate",
    Rule.ROTATE_KEY,
    body=schemas.only(schemas.WHY),
    reply=replies.KEY,
)
def rotate(call: ApiRequest) -> Json:
    """Replace the key that signs plans. Agents follow by themselves."""
    return rotate_key(call.service.context, call.caller.name, call.reason)
