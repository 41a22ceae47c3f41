"""The tiers of a plan."""

from analytics.api import _replies as replies
from analytics.api import _schemas as schemas
from analytics.api._endpoint import Call, endpoint
from analytics.api._policies import Rule
from analytics.service._results import Page


@endpoint(
    "GET",
    "/v1/tiers",
    Rule.READ_TIERS,
    {"plan": schemas.PLAN} | schemas.PAGING,
    reply=replies.page(replies.TIER),
)
def list_tiers(call: Call) -> Page:
    """List a plan's tiers, with their schedules."""
    return call.paging.of(call.service.series.tiers(call.plan))
