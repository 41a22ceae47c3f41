"""The tiers of a plan."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Page


@endpoint(
    "GET",
    "/v1/tiers",
    Rule.READ_TIERS,
    {"plan": schemas.PLAN} | schemas.PAGING,
    reply=replies.page(replies.TIER),
)
def list_tiers(call: ApiRequest) -> Page:
    """List a plan's tiers, with their schedules."""
    return call.paging.of(call.service.series.tiers(call.plan))
