"""Agents."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Page

_NAME = {"name": schemas.TEXT} | schemas.WHY


@endpoint("GET", "/v1/agents", Rule.READ_AGENTS, schemas.PAGING, reply=replies.page(replies.AGENT))
def list_agents(call: ApiRequest) -> Page:
    """List agents, with the plan, last contact and account of readings of each."""
    return call.service.agents.page(call.paging)


@endpoint("DELETE", "/v1/agents", Rule.FORGET_AGENT, _NAME, required=("name",), status=204)
def forget_agent(call: ApiRequest) -> None:
    """Forget the agent of a host that was retired."""
    call.service.agents.forget(call.given["name"], call.caller.name, call.reason)
