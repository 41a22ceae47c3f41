"""Finding a series, and why it is polled as it is."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.web import _endpoints as endpoints
from analytics.web._request import asked_for, console_request, paging, render
from analytics.web._schedules import week_of
from ceilometer_tiered.core import owner_of

pages = Blueprint("series", __name__, url_prefix="/series")

_SIBLINGS_SHOWN = 12


@pages.get("")
def search() -> Response:
    console = console_request()
    text, given = request.args.get("q", ""), asked_for("plan", "tier", "project")
    # The list of tiers also offers full sampling, by a name that no learned tier has.
    filters = given | {"tier": "", "sampling": "full"} if given["tier"] == "-" else given
    found = console.ask_of_plan(endpoints.search_series, words=text.split(), **filters, **paging())
    if found is None:
        return render("no_plan", title="Series")
    summary = console.ask_if_allowed(endpoints.summarise_tiers, plan=found["id"])
    return render("series", found=found, text=text, given=given, summary=summary)


@pages.get("/explain")
def explain() -> Response:
    console = console_request()
    series = console.ask_of_plan(endpoints.explain_series, **asked_for("resource", "meter"))
    if series is None:
        return render("no_plan", title="Series")
    tier = (series["assignment"] or {}).get("tier", "")
    summary = tier and console.ask_if_allowed(endpoints.summarise_tiers, plan=series["plan"])
    siblings = console.ask(
        endpoints.list_series,
        plan=series["plan"],
        resource=owner_of(series["resource_id"]),
        limit=_SIBLINGS_SHOWN,
    )
    return render(
        "explain",
        series=series,
        owner=owner_of(series["resource_id"]),
        siblings=siblings,
        head=summary and summary["head"],
        week=summary and week_of(summary["head"], tier),
    )
