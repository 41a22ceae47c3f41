"""Usage, and the closing of months."""

from itertools import chain

from flask import Response

from analytics.api import _replies as replies
from analytics.api import schemas
from analytics.api._caller import visible_project
from analytics.api._endpoint import ApiRequest, endpoint
from analytics.api._policies import Rule
from analytics.service import Json, Page, Paging

_ASKED = {
    "begin": schemas.TEXT | {"description": "a time, date or month; by default this month"},
    "end": schemas.TEXT | {"description": "a time that is left out; by default the month's end"},
    "groupby": schemas.TEXTS,
    "filters": schemas.TEXTS | {"items": schemas.TEXT | {"maxLength": 4096}},
}
_WRITTEN = {
    "format": schemas.one_of(("json", "csv")) | {"default": "json"},
    # A page of JSON has a default size, and CSV has none.
    "limit": schemas.integer(1, 100_000),
    "offset": schemas.PAGING["offset"],
}
_MONTH = {"month": schemas.TEXT}


@endpoint("GET", "/v1/usage", Rule.READ_USAGE, _ASKED | _WRITTEN, reply=replies.page(replies.TOTAL))
def list_usage(call: ApiRequest) -> Json | Response:
    """Total the usage of the caller's project, or of all with all_usage:read."""
    usage, given = call.service.usage, call.given
    asked = {name: given[name] for name in _ASKED if name in given}
    query = usage.query(project=visible_project(call.caller), **asked)
    if given["format"] == "json":
        paging = Paging(given.get("limit", Paging.limit), given["offset"])
        return vars(usage.page(query, paging)) | vars(paging)
    pieces = usage.csv(query, given["offset"], given.get("limit"))
    # Up to the first piece, a failure can still be told as one.
    response = Response(chain([next(pieces)], pieces), mimetype="text/csv")
    response.call_on_close(pieces.close)
    response.headers["Content-Disposition"] = 'attachment; filename="usage.csv"'
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


@endpoint("GET", "/v1/usage/status", Rule.READ_ALL_USAGE, reply=replies.USAGE_STATUS)
def show_usage_status(call: ApiRequest) -> Json:
    """Read every project's usage, and how far the ledger has got."""
    return call.service.usage.status()


@endpoint(
    "GET",
    "/v1/usage/set-aside",
    Rule.READ_ALL_USAGE,
    schemas.PAGING,
    reply=replies.page(replies.SET_ASIDE),
)
def list_set_aside(call: ApiRequest) -> Page:
    """List the messages and samples that the ledger could not take."""
    return call.service.usage.set_aside(call.paging)


@endpoint(
    "GET",
    "/v1/usage/months",
    Rule.READ_ALL_USAGE,
    schemas.PAGING,
    reply=replies.page(replies.CLOSING),
)
def list_closings(call: ApiRequest) -> Page:
    """List the months that have been closed."""
    return call.service.usage.closings(call.paging)


@endpoint("GET", "/v1/usage/months/{month}", Rule.READ_ALL_USAGE, _MONTH, reply=replies.MONTH)
def show_month(call: ApiRequest) -> Json:
    """Show a month's coverage, and its closing or what stands in the way."""
    return call.service.usage.month(call.given["month"])


@endpoint(
    "POST",
    "/v1/usage/months/{month}/close",
    Rule.CLOSE_USAGE,
    _MONTH,
    body=schemas.only({"force": schemas.FLAG}),
    reply=replies.MONTH,
)
def close_month(call: ApiRequest) -> Json:
    """Close a month, for good."""
    return call.service.usage.close(call.given["month"], call.caller.name, **call.body)
