"""Savings, and the health of the whole."""

from flask import Blueprint, redirect
from werkzeug import Response

from analytics.charts import GREY, Bar, bar_chart
from analytics.service import Json
from analytics.web import _endpoints as endpoints
from analytics.web._formats import count
from analytics.web._visit import current_visit, link, render

pages = Blueprint("overview", __name__)

_AGENTS_SHOWN = 4
_TIERS_SHOWN = 4


@pages.get("/", strict_slashes=False)
def show() -> Response:
    visit = current_visit()
    if not visit.may(endpoints.show_status):
        return redirect(link(visit.sections[0].view)) if visit.sections else render("nothing", 403)
    status = visit.ask(endpoints.show_status)
    plan = status["plan"]
    tiers = plan and visit.ask_if_allowed(endpoints.survey_tiers, plan=plan)
    return render(
        "overview",
        status=status,
        agents=visit.ask_if_allowed(endpoints.survey_agents, limit=_AGENTS_SHOWN),
        plan=plan and visit.ask_if_allowed(endpoints.show_plan, plan=plan),
        tier_chart=tiers and bar_chart(_bars(tiers), "Series by tier", tiers["series"]),
    )


def _bars(survey: Json) -> list[Bar]:
    tiers = survey["tiers"]
    shown = tiers if len(tiers) <= _TIERS_SHOWN else tiers[: _TIERS_SHOWN - 1]
    sizes = [(tier["name"], tier["series"]) for tier in shown]
    if rest := tiers[len(shown) :]:
        sizes.append((f"{len(rest)} other tiers", sum(tier["series"] for tier in rest)))
    full = Bar("full sampling", survey["untiered"], count(survey["untiered"]), GREY)
    return [*(Bar(name, size, count(size)) for name, size in sizes), full]
