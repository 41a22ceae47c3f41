"""Savings, and the health of the whole."""

from flask import Blueprint, redirect
from werkzeug import Response

from analytics.charts import GREY, Bar, bar_chart
from analytics.service import Json
from analytics.web import _endpoints as endpoints
from analytics.web._formats import count
from analytics.web._request import console_request, link, render, see

pages = Blueprint("overview", __name__)

_AGENTS_SHOWN = 4
_TIERS_SHOWN = 4


@pages.get("/", strict_slashes=False)
def show() -> Response:
    console = console_request()
    if not console.may(endpoints.show_status):
        return (
            redirect(link(console.sections[0].view)) if console.sections else render("nothing", 403)
        )
    status = console.ask(endpoints.show_status)
    plan = status["plan"]
    tiers = plan and console.ask_if_allowed(endpoints.summarise_tiers, plan=plan)
    return render(
        "overview",
        status=status,
        checks=console.ask(endpoints.show_checklist)["checks"],
        agents=console.ask_if_allowed(endpoints.summarise_agents, limit=_AGENTS_SHOWN),
        plan=plan and console.ask_if_allowed(endpoints.show_plan, plan=plan),
        tier_chart=tiers and bar_chart(_bars(tiers), "Series by tier", tiers["series"]),
    )


@pages.post("/check")
def check() -> Response:
    console_request().ask(endpoints.check_again)
    return see("overview.show", done="check")


def _bars(summary: Json) -> list[Bar]:
    tiers = summary["tiers"]
    shown = tiers if len(tiers) <= _TIERS_SHOWN else tiers[: _TIERS_SHOWN - 1]
    sizes = [(tier["name"], tier["series"]) for tier in shown]
    if rest := tiers[len(shown) :]:
        sizes.append((f"{len(rest)} other tiers", sum(tier["series"] for tier in rest)))
    full = Bar("full sampling", summary["untiered"], count(summary["untiered"]), GREY)
    return [*(Bar(name, size, count(size)) for name, size in sizes), full]
