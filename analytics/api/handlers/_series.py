"""The series of a plan."""

from dataclasses import asdict

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import NAMED_KINDS, Json, Page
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
    _KEY | {"plan": schemas.PLAN},
    required=tuple(_KEY),
    reply=replies.EXPLANATION,
)
def explain_series(call: ApiRequest) -> Json:
    """Say why a series is polled as it is."""
    key = SeriesKey(call.given["resource"], call.given["meter"])
    return call.service.series.explain(key, call.plan)


@endpoint(
    "GET",
    "/v1/series/names",
    Rule.READ_SERIES,
    dict.fromkeys(NAMED_KINDS, schemas.TEXTS) | {"plan": schemas.PLAN},
    reply=replies.NAMES,
)
def resolve_names(call: ApiRequest) -> Json:
    """Give the ids that some names, ids or globs stand for, or none if no series fits."""
    found = (call.service.names.resolve(k, call.given.get(k, ()), call.plan) for k in NAMED_KINDS)
    return {"names": [asdict(each) for of_kind in found for each in of_kind]}
