"""Agents: their state, modes and savings, and the key that they trust."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.results import Page
from analytics.service.rollout import Mode, rotate_key
from analytics.service.savings import saved_since, savings_by_day
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR

_NAME = {"name": schemas.TEXT} | schemas.WHY
_MODE = {"mode": schemas.one_of(Mode), "hosts": schemas.TEXTS, "groups": schemas.TEXTS}


@endpoint("GET", "/v1/agents", Permission.READ_AGENTS, schemas.PAGING)
def list_agents(call: ApiRequest) -> Page[replies.ListedAgent]:
    """List agents, with the plan, last contact and account of readings of each."""
    return call.service.agents.page(call.paging)


@endpoint("DELETE", "/v1/agents", Permission.FORGET_AGENT, _NAME, required=("name",), status=204)
def forget_agent(call: ApiRequest) -> None:
    """Forget the agent of a host that was retired."""
    call.service.agents.forget(call.given["name"], call.caller.name, call.reason)


@endpoint("GET", "/v1/modes", Permission.READ_AGENTS, schemas.PAGING)
def list_modes(call: ApiRequest) -> Page[replies.ModeRule]:
    """List the rules that give hosts their modes. The last that matches wins."""
    return call.paging.of(call.service.modes.rules())


@endpoint(
    "POST",
    "/v1/modes",
    Permission.SET_MODE,
    body=schemas.only(_MODE | schemas.WHY, "mode"),
)
def set_mode(call: ApiRequest) -> replies.ModeSet:
    """Put hosts or groups of hosts, by glob, in shadow mode or live."""
    hosts, groups = call.body.get("hosts", ()), call.body.get("groups", ())
    if not (hosts or groups):
        raise TieredError("no host is named", "Name hosts or groups, or '*' for every host")
    mode = Mode(call.body["mode"])
    return call.service.modes.set(mode, hosts, groups, call.caller.name, call.reason)


@endpoint(
    "GET",
    "/v1/savings",
    Permission.READ_STATUS,
    schemas.PAGING,
)
def list_savings(call: ApiRequest) -> Page[replies.DayOfSavings]:
    """List what was saved on each UTC day, and what would have been in shadow mode."""
    return savings_by_day(call.service.context, call.paging)


@endpoint(
    "GET",
    "/v1/savings/total",
    Permission.READ_STATUS,
    {"hours": schemas.integer(1, 1_000_000, default=24)},
)
def sum_savings(call: ApiRequest) -> replies.Saved:
    """Sum what was saved, and the control group's spikes, over these hours' UTC days."""
    context = call.service.context
    with context.database.reading() as connection:
        return saved_since(connection, context.now() - call.given["hours"] * HOUR)


@endpoint(
    "POST",
    "/v1/key/rotate",
    Permission.ROTATE_KEY,
    body=schemas.only(schemas.WHY),
)
def rotate(call: ApiRequest) -> replies.ServiceKey:
    """Replace the key that signs plans. Agents follow by themselves."""
    return rotate_key(call.service.context, call.caller.name, call.reason)
