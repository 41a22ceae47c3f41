"""The series and the tiers of a plan."""

from analytics.api import schemas
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service import replies
from analytics.service.plans.names import KINDS as NAMED_KINDS
from analytics.service.results import Page
from ceilometer_tiered.core import SeriesKey

_FILTERS = dict.fromkeys(("resource", "meter", "project", "tier"), schemas.TEXT)
_KEY = dict.fromkeys(("resource", "meter"), schemas.TEXT)


@endpoint(
    "GET",
    "/v1/series",
    Permission.READ_SERIES,
    {"plan": schemas.PLAN} | _FILTERS | schemas.PAGING,
)
def list_series(call: ApiRequest) -> Page[replies.PlannedSeries]:
    """List a plan's series."""
    return call.service.series.page(call.paging, call.plan, **call.filters(*_FILTERS))


@endpoint(
    "GET",
    "/v1/series/explain",
    Permission.READ_SERIES,
    _KEY | {"plan": schemas.PLAN},
    required=tuple(_KEY),
)
def explain_series(call: ApiRequest) -> replies.SeriesExplained:
    """Say why a series is polled as it is."""
    key = SeriesKey(call.given["resource"], call.given["meter"])
    return call.service.series.explain(key, call.plan)


@endpoint(
    "GET",
    "/v1/series/names",
    Permission.READ_SERIES,
    dict.fromkeys(NAMED_KINDS, schemas.TEXTS) | {"plan": schemas.PLAN},
)
def resolve_names(call: ApiRequest) -> replies.NamesFound:
    """Give the ids that some names, ids or globs stand for, or none if no series fits."""
    found = (call.service.names.resolve(k, call.given.get(k, ()), call.plan) for k in NAMED_KINDS)
    return {
        "names": [
            {"kind": each.kind, "text": each.text, "ids": list(each.ids), "is_name": each.is_name}
            for of_kind in found
            for each in of_kind
        ]
    }


@endpoint(
    "GET",
    "/v1/tiers",
    Permission.READ_TIERS,
    {"plan": schemas.PLAN} | schemas.PAGING,
)
def list_tiers(call: ApiRequest) -> Page[replies.PlannedTier]:
    """List a plan's tiers, with their schedules."""
    return call.paging.of(call.service.series.tiers(call.plan))
