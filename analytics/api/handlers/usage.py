"""Usage, its corrections, and the closing of months."""

from collections.abc import Callable
from itertools import chain

from flask import Response

from analytics.api import schemas
from analytics.api.permissions import Permission, visible_project
from analytics.api.routes import ApiRequest, Endpoint, Handler, endpoint
from analytics.profile_sources.charges import parse_fraction
from analytics.service import replies
from analytics.service.results import Json, Page, Paging
from analytics.usage.ledger.corrections import Corrections
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.policy import Selector

_ASKED = {
    "begin": schemas.TEXT | {"description": "a time, date or month; by default this month"},
    "end": schemas.TEXT | {"description": "a time that is left out; by default a month later"},
    "groupby": schemas.TEXTS,
    "filters": schemas.TEXTS | {"items": schemas.TEXT | {"maxLength": 4096}},
}
_WRITTEN = {
    "format": schemas.one_of(("json", "csv", "focus")) | {"default": "json"},
    # A page of JSON has a default size, and CSV has none.
    "limit": schemas.integer(1, 100_000),
    "offset": schemas.PAGING["offset"],
}
_MONTH = {"month": schemas.TEXT}
_SERIES = {"resource_id": schemas.TEXT | {"maxLength": 2048}, "meter": schemas.TEXT}
_EVIDENCE = {
    **_SERIES,
    **{name: _ASKED[name] for name in ("begin", "end")},
    "only": schemas.one_of(["doubts"]) | {"description": "what is marked or left out, and events"},
}


@endpoint(
    "GET", "/v1/usage", Permission.READ_USAGE, _ASKED | _WRITTEN, reply=Page[replies.UsageTotal]
)
def list_usage(call: ApiRequest) -> Json | Response:
    """Total the usage of the caller's project, or of all with all_usage:read."""
    usage, given = call.service.usage, call.given
    asked = {name: given[name] for name in _ASKED if name in given}
    query = usage.query(project=visible_project(call.caller), **asked)
    if given["format"] == "json":
        paging = Paging(given.get("limit", Paging.limit), given["offset"])
        return vars(usage.page(query, paging)) | vars(paging)
    pieces = usage.csv(query, given["offset"], given.get("limit"), given["format"] == "focus")
    # Up to the first piece, a failure can still be told as one.
    response = Response(chain([next(pieces)], pieces), mimetype="text/csv")
    response.call_on_close(pieces.close)
    response.headers["Content-Disposition"] = 'attachment; filename="usage.csv"'
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


@endpoint("GET", "/v1/usage/status", Permission.READ_ALL_USAGE, reply=replies.LedgerProgress)
def show_usage_status(call: ApiRequest) -> Json:
    """Read every project's usage, and how far the ledger has got."""
    return call.service.usage.status()


@endpoint(
    "GET",
    "/v1/usage/set-aside",
    Permission.READ_ALL_USAGE,
    {"month": schemas.TEXT | {"description": "only what may be of this month"}} | schemas.PAGING,
    reply=Page[replies.SetAsideMessage],
)
def list_set_aside(call: ApiRequest) -> Page[Json]:
    """List the messages and samples that the ledger could not take."""
    return call.service.usage.set_aside(call.paging, call.given.get("month"))


@endpoint("POST", "/v1/usage/set-aside/retry", Permission.CORRECT_USAGE, reply=replies.Retried)
def retry_set_aside(call: ApiRequest) -> Json:
    """Read again what was set aside."""
    tried, refused = call.service.usage.charges.intake().retry()
    return {"tried": tried, "still_set_aside": refused}


@endpoint(
    "GET",
    "/v1/usage/evidence",
    Permission.READ_USAGE,
    _EVIDENCE | schemas.PAGING,
    required=("resource_id", "meter"),
    reply=Page[replies.ListedEvidence],
)
def list_evidence(call: ApiRequest) -> Page[Json]:
    """List the samples and events behind a series' usage, and why each was used or left out."""
    given = call.given
    return call.service.usage.evidence(
        SeriesKey(given["resource_id"], given["meter"]),
        call.paging,
        project=visible_project(call.caller),
        begin=given.get("begin"),
        end=given.get("end"),
        doubted=given.get("only") == "doubts",
    )


@endpoint(
    "POST",
    "/v1/usage/rating",
    Permission.CORRECT_USAGE,
    body=schemas.only(
        dict.fromkeys(("begin", "end", "meter", "project_id"), schemas.TEXT)
        | {"groupby": schemas.TEXTS},
        *("begin", "end", "meter"),
    ),
    reply=replies.RatedHour,
)
def rate_usage(call: ApiRequest) -> Json:
    """Give CloudKitty an hour's quantities, with what has changed in those that it has rated."""
    asked: Json = {"project_id": None, "groupby": ()} | call.body
    return call.service.usage.rate(**asked)


@endpoint(
    "GET",
    "/v1/usage/months",
    Permission.READ_ALL_USAGE,
    schemas.PAGING,
    reply=Page[replies.ListedClosing],
)
def list_closings(call: ApiRequest) -> Page[Json]:
    """List the months that have been closed."""
    return call.service.usage.closings(call.paging)


@endpoint(
    "GET", "/v1/usage/months/{month}", Permission.READ_ALL_USAGE, _MONTH, reply=replies.UsageMonth
)
def show_month(call: ApiRequest) -> Json:
    """Show a month's coverage, and its closing or what stands in the way."""
    return call.service.usage.month(call.given["month"])


@endpoint(
    "GET",
    "/v1/usage/months/{month}/marks",
    Permission.READ_ALL_USAGE,
    _MONTH | {"project": schemas.TEXT} | _SERIES | schemas.PAGING,
    reply=Page[replies.ListedMark],
)
def list_marks(call: ApiRequest) -> Page[Json]:
    """List each mark of each series in a month, and any correction that accepted it."""
    chosen = call.filters("project", *_SERIES)
    return call.service.usage.marks(call.given["month"], call.paging, **chosen)


@endpoint(
    "POST",
    "/v1/usage/months/{month}/close",
    Permission.CLOSE_USAGE,
    _MONTH,
    body=schemas.only({"force": schemas.FLAG}),
    reply=replies.UsageMonth,
)
def close_month(call: ApiRequest) -> Json:
    """Close a month, for good."""
    return call.service.usage.close(call.given["month"], call.caller.name, **call.body)


@endpoint(
    "GET",
    "/v1/usage/corrections",
    Permission.READ_ALL_USAGE,
    schemas.PAGING,
    reply=Page[replies.ListedCorrection],
)
def list_corrections(call: ApiRequest) -> Page[Json]:
    """List the corrections that were made to usage, newest first."""
    return call.service.usage.corrections(call.paging)


def _correction(kind: str, *required: str, **optional: Json) -> Callable[[Handler], Endpoint]:
    names = (*required, "reason")
    body = schemas.only(dict.fromkeys(names, schemas.TEXT) | optional, *names)
    path = f"/v1/usage/corrections/{kind}"
    return endpoint(
        "POST",
        path,
        Permission.CORRECT_USAGE,
        body=body,
        reply=replies.ListedCorrection,
        status=201,
    )


def _correcting(call: ApiRequest) -> Corrections:
    return call.service.usage.correcting(call.caller.name, call.body["reason"])


@_correction("void", "resource_id", "meter", "time")
def void_sample(call: ApiRequest) -> Json:
    """Correct usage: take a wrong sample out."""
    usage, body = call.service.usage, call.body
    series = SeriesKey(body["resource_id"], body["meter"])
    return usage.correction(
        _correcting(call).void(series, usage.ledger.calendar.parse(body["time"]))
    )


@_correction("end", "resource_id", "time")
def end_resource(call: ApiRequest) -> Json:
    """Say when a resource was deleted, if its event was lost."""
    usage, body = call.service.usage, call.body
    time = usage.ledger.calendar.parse(body["time"])
    return usage.correction(_correcting(call).end(body["resource_id"], time))


_ENTRY = ("month", "project_id", "meter", "quantity")


def _enter(call: ApiRequest, enter: Callable[..., int]) -> Json:
    usage, body = call.service.usage, call.body
    number = enter(
        usage.ledger.calendar.parse_month(body["month"]),
        usage.project_id(body["project_id"]),
        SeriesKey(body.get("resource_id", ""), body["meter"]),
        parse_fraction(body["quantity"]),
        body.get("unit"),
    )
    return usage.correction(number)


@_correction("credit", *_ENTRY, unit=schemas.TEXT, resource_id=schemas.TEXT)
def enter_credit(call: ApiRequest) -> Json:
    """Take a quantity off a project's usage of a meter in a month."""
    return _enter(call, _correcting(call).credit)


@_correction("debit", *_ENTRY, unit=schemas.TEXT, resource_id=schemas.TEXT)
def enter_debit(call: ApiRequest) -> Json:
    """Add a quantity to a project's usage of a meter in a month."""
    return _enter(call, _correcting(call).debit)


@_correction("accept", "month", "resource_id", "meter", "mark")
def accept_mark(call: ApiRequest) -> Json:
    """Let a month close with one of a series' marks."""
    usage, body = call.service.usage, call.body
    month = usage.ledger.calendar.parse_month(body["month"])
    series = SeriesKey(body["resource_id"], body["meter"])
    return usage.correction(_correcting(call).accept(month, series, body["mark"]))


@_correction("dismiss", "set_aside")
def dismiss_set_aside(call: ApiRequest) -> Json:
    """Let months close without a message that was set aside."""
    return call.service.usage.correction(_correcting(call).dismiss(call.body["set_aside"]))


@endpoint(
    "POST",
    "/v1/usage/corrections/undo",
    Permission.CORRECT_USAGE,
    body=schemas.only({"correction": schemas.ID, "reason": schemas.TEXT}, "correction", "reason"),
    reply=replies.ListedCorrection,
    status=201,
)
def undo_correction(call: ApiRequest) -> Json:
    """Take a correction back."""
    return call.service.usage.correction(_correcting(call).undo(call.body["correction"]))


@_correction("rework", "month", resource=schemas.TEXTS, meter=schemas.TEXTS)
def rework_month(call: ApiRequest) -> Json:
    """Have usage worked out again from an open month on, as the profiles are now."""
    usage, body = call.service.usage, call.body
    selector = Selector(tuple(body.get("meter", ())), tuple(body.get("resource", ())))
    month = usage.ledger.calendar.parse_month(body["month"])
    return usage.correction(_correcting(call).rework(month, selector))
