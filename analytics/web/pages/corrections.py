"""A series' evidence, and a clerk's corrections and closings."""

from collections.abc import Callable

from flask import Blueprint, abort, request
from werkzeug import Response

from analytics.api.handlers.usage import (
    accept_mark,
    close_month,
    dismiss_set_aside,
    end_resource,
    enter_credit,
    enter_debit,
    list_corrections,
    list_evidence,
    list_marks,
    list_usage,
    retry_set_aside,
    rework_month,
    show_month,
    undo_correction,
    void_sample,
)
from analytics.api.routes import Endpoint
from analytics.service.results import Json, NotFound, Page
from analytics.usage.calendar import BillingCalendar
from analytics.web.errors import problem_of
from analytics.web.formats import PeriodNames
from analytics.web.request import asked_for, console_request, paging, render, see
from ceilometer_tiered.core import TieredError

pages = Blueprint("corrections", __name__, url_prefix="/usage")

_SERIES = ("resource_id", "meter")
_ENTRY = ("month", "project_id", "meter", "quantity", "unit", "resource_id")
# Each correction's endpoint, and the fields of its form.
_FORMS: dict[str, tuple[Endpoint, tuple[str, ...]]] = {
    "void": (void_sample, (*_SERIES, "time")),
    "end": (end_resource, ("resource_id", "time")),
    "credit": (enter_credit, _ENTRY),
    "debit": (enter_debit, _ENTRY),
    "rework": (rework_month, ("month", "resource", "meter")),
    "accept": (accept_mark, ("month", *_SERIES, "mark")),
    "dismiss": (dismiss_set_aside, ("set_aside",)),
    "undo": (undo_correction, ("correction",)),
}


def _calendar() -> BillingCalendar:
    return console_request().check(list_usage).service.usage.ledger.calendar


@pages.get("/evidence")
def show_evidence() -> Response:
    console, calendar = console_request(), _calendar()
    given = asked_for("resource", "meter", "begin", "end", "only")
    series = {"resource_id": given.pop("resource"), "meter": given.pop("meter")}
    usage = console.check(list_evidence, **series, **given).service.usage
    problem, page = None, Page[Json]([], 0)
    try:
        page = console.ask(list_evidence, **series, **given, **paging())
    except NotFound as error:
        problem = problem_of(error)
    filters = [f"{key}:{value}" for key, value in series.items()]
    span = {"begin": given["begin"], "end": given["end"]}
    totals = console.ask(list_usage, groupby="project,resource", filters=filters, **span)
    begin = usage.query(project=None, **span).begin
    month = calendar.name_of_month(begin)
    marks = console.ask_if_allowed(list_marks, month=month, **series)
    return render(
        "usage_evidence",
        names=PeriodNames(calendar),
        zone=calendar.zone.key,
        series=series,
        month=month,
        totals=totals["items"],
        marks=marks.items if marks else [],
        page=page,
        problem=problem,
    )


@pages.get("/corrections")
def show_all() -> Response:
    page = console_request().ask(list_corrections, **paging())
    return render("usage_corrections", names=PeriodNames(_calendar()), page=page)


@pages.route("/corrections/<kind>", methods=["GET", "POST"])
def correct(kind: str) -> Response:
    """A correction's form, which a link fills in, and its making."""
    endpoint, fields = _FORMS.get(kind) or abort(404)
    console_request().require(endpoint)
    given = request.form if request.method == "POST" else request.args
    typed = {name: given.get(name, "") for name in (*fields, "reason")}

    def make() -> Response:
        made = console_request().ask(endpoint, _body(kind, typed))
        if request.args.get("series"):
            # It came from a series' evidence, which now shows the effect.
            back = asked_for("begin", "end", "only", "meter")
            return see("corrections.show_evidence", resource=request.args["series"], **back)
        if kind in ("accept", "dismiss") and (month := request.args.get("month")):
            return see("usage.show_month", month=month)
        return see("corrections.show_all", made=made["id"])

    return _form("usage_correct", make, kind=kind, typed=typed, zone=_calendar().zone.key)


@pages.post("/set-aside/retry")
def retry() -> Response:
    result = console_request().ask(retry_set_aside)
    tried, left = result["tried"], result["still_set_aside"]
    return see("usage.show_month", month=request.form["month"], tried=tried, left=left)


@pages.route("/months/<month>/close", methods=["GET", "POST"])
def close(month: str) -> Response:
    console, calendar = console_request(), _calendar()
    console.require(close_month)
    standing = console.ask(show_month, month=month)

    def make() -> Response:
        console.ask(close_month, {"force": "force" in request.form}, month=month)
        return see("usage.show_month", month=month)

    if standing["closed"]:
        return see("usage.show_month", month=month)
    return _form("usage_close", make, names=PeriodNames(calendar), month=month, standing=standing)


def _form(template: str, make: Callable[[], Response], **values: object) -> Response:
    """Show a form, or act on it. What is refused comes back with the reason."""
    if request.method != "POST":
        return render(template, problem=None, **values)
    try:
        return make()
    except TieredError as error:
        if (problem := problem_of(error)).status not in (400, 409):
            raise
        return render(template, problem.status, problem=problem, **values)


def _body(kind: str, typed: dict[str, str]) -> Json:
    body: Json = {name: text for name, text in typed.items() if text.strip()}
    if kind == "rework":
        body |= {name: [body[name].strip()] for name in ("resource", "meter") if name in body}
    if body.get("correction", "").isdecimal():
        body["correction"] = int(body["correction"][:19])
    return body
