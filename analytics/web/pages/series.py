"""Finding a series, and why it is polled as it is."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.api.handlers.series import explain_series, list_series, resolve_names
from analytics.service.results import Json
from analytics.web import endpoints
from analytics.web.charts import chart_samples, week_of
from analytics.web.errors import Problem
from analytics.web.request import asked_for, console_request, paging, render, see
from ceilometer_tiered.core import TieredError, owner_of

pages = Blueprint("series", __name__, url_prefix="/series")

_SIBLINGS_SHOWN = 12


@pages.get("")
def search() -> Response:
    console = console_request()
    text, given = request.args.get("q", ""), asked_for("plan", "tier", "project")
    # The list of tiers also offers those with none, by a name that no learned tier has.
    filters = given | {"tier": "", "sampling": "full"} if given["tier"] == "-" else given
    if len(projects := _ids_named("project", given["project"], given["plan"])) > 1:
        return see("series.search", q=given["project"], plan=given["plan"])
    filters = filters | {"project": projects[0] if projects else given["project"]}
    words, problem = text.split(), None
    if len(words) > endpoints.MOST_WORDS:
        cause = f"only the first {endpoints.MOST_WORDS} words were searched for"
        words, problem = words[: endpoints.MOST_WORDS], Problem(200, cause, "Use fewer")
    found = console.ask_of_plan(endpoints.search_series, words=words, **filters, **paging())
    if found is None:
        return render("no_plan", title="Series")
    summary = console.ask_if_allowed(endpoints.summarise_tiers, plan=found["id"])
    return render("series", found=found, text=text, given=given, summary=summary, problem=problem)


@pages.get("/explain")
def explain() -> Response:
    console, given = console_request(), asked_for("resource", "meter", "plan")
    series = console.ask_of_plan(explain_series, **given)
    if series is None:
        return render("no_plan", title="Series")
    if series["devices"]:
        words = f"{series['resource_id']} {given['meter']}"
        return see("series.search", q=words, plan=given["plan"])
    if not series["reason"] and (ids := _ids_named("resource", given["resource"], given["plan"])):
        if len(ids) == 1:
            return see("series.explain", **given | {"resource": ids[0]})
        return see("series.search", q=f"{given['resource']} {given['meter']}", plan=given["plan"])
    tier = (series["assignment"] or {}).get("tier", "")
    summary = tier and console.ask_if_allowed(endpoints.describe_tiers, plan=series["plan"])
    siblings = console.ask(
        list_series,
        plan=series["plan"],
        resource=owner_of(series["resource_id"]),
        limit=_SIBLINGS_SHOWN,
    )
    is_active = bool(console.state and console.state["plan"] == series["plan"])
    return render(
        "explain",
        series=series,
        is_active=is_active,
        owner=owner_of(series["resource_id"]),
        siblings=siblings,
        head=summary and summary["head"],
        week=summary and week_of(summary["head"], tier),
        words=summary and next(t["in_words"] for t in summary["tiers"] if t["name"] == tier),
        **(_samples(series) if is_active and series["reason"] else {}),
    )


def _samples(series: Json) -> Json:
    asked = {"resource": series["resource_id"], "meter": series["meter"]}
    asked["type"] = (series["assignment"] or {}).get("type")
    try:
        found = console_request().ask(endpoints.list_samples, **asked)
    except TieredError as error:
        return {"chart": None, "problem": error}
    chart = found["points"] and chart_samples(found["points"], found["step"])
    return {"samples": found, "chart": chart, "problem": None}


def _ids_named(kind: str, text: str, plan: str) -> list[str]:
    """The ids of the resources or projects with this name, unless it is an id itself."""
    if not text:
        return []
    [found] = console_request().ask(resolve_names, plan=plan, **{kind: text})["names"]
    return list(found["ids"]) if found["is_name"] else []
