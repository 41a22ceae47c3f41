"""The series of a plan."""

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json, Page
from ceilometer_tiered.core import SeriesKey

_FILTERS = dict.fromkeys(("resource", "meter", "project", "tier"), schemas.TEXT)
_KEY = dict.fromkeys(("resource", "meter"), schemas.TEXT)


@endpoint(
    "GET",
    "/v1/series",
    Rule.READ_SERIES,
    {"plan": schemas.PLAN} | _FILTERS | schemas.PAGING,
    reply=replies.page(replies.SERIES),
)
def list_series(call: ApiRequest) -> Page:
    """List a plan's series."""
    return call.service.series.page(call.paging, call.plan, **call.filters(*_FILTERS))


@endpoint(
    "GET",
    "/v1/series/explain",
    Rule.READ_SERIES,
    _KEY,
    required=tuple(_KEY),
    reply=replies.EXPLANATION,
)
def explain_series(call: ApiRequest) -> Json:
    """Say why a series is polled as it is."""
    return call.service.series.explain(SeriesKey(call.given["resource"], call.given["meter"]))
