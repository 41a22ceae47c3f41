"""Finding a series, and why it is polled as it is."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.web import _endpoints as endpoints
from analytics.web._schedules import week_of
from analytics.web._visit import asked_for, current_visit, paging, render
from ceilometer_tiered.core import owner_of

pages = Blueprint("series", __name__, url_prefix="/series")

_SIBLINGS_SHOWN = 12


@pages.get("")
def search() -> Response:
    visit = current_visit()
    text, given = request.args.get("q", ""), asked_for("plan", "tier", "project")
    # The list of tiers also offers full sampling, by a name that no learned tier has.
    filters = given | {"tier": "", "sampling": "full"} if given["tier"] == "-" else given
    found = visit.ask_of_plan(endpoints.search_series, words=text.split(), **filters, **paging())
    if found is None:
        return render("no_plan", title="Series")
    survey = visit.ask_if_allowed(endpoints.survey_tiers, plan=found["id"])
    return render("series", found=found, text=text, given=given, survey=survey)


@pages.get("/explain")
def explain() -> Response:
    visit = current_visit()
    series = visit.ask_of_plan(endpoints.explain_series, **asked_for("resource", "meter"))
    if series is None:
        return render("no_plan", title="Series")
    tier = (series["assignment"] or {}).get("tier", "")
    survey = tier and visit.ask_if_allowed(endpoints.survey_tiers, plan=series["plan"])
    siblings = visit.ask(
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
        head=survey and survey["head"],
        week=survey and week_of(survey["head"], tier),
    )
