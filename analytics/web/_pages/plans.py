"""Plans: comparing, applying, going back and suspending. Each change asks first."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.service import Page
from analytics.web import _endpoints as endpoints
from analytics.web._visit import asked_for, current_visit, paging, render, see

pages = Blueprint("plans", __name__, url_prefix="/plans")

_SWITCHES = {"suspend": endpoints.suspend, "resume": endpoints.resume}


@pages.get("")
def show_all() -> Response:
    visit = current_visit()
    return render(
        "plans",
        page=visit.ask(endpoints.list_plans, **paging()),
        active=visit.ask_of_plan(endpoints.show_plan),
        state=visit.ask_if_allowed(endpoints.show_state),
        done="done" in request.args,
    )


@pages.get("/<int:plan>")
def show(plan: int) -> Response:
    visit = current_visit()
    shown, active = (
        visit.ask(endpoints.show_plan, plan=plan),
        visit.ask_of_plan(endpoints.show_plan),
    )
    usual = active and (active["replaced"] if active["id"] == plan else active["id"])
    against = asked_for("against")["against"] or usual
    diff = against and visit.ask(endpoints.compare_plans, plan=plan, against=against, **paging())
    return render(
        "plan",
        plan=shown,
        other=diff and visit.ask(endpoints.show_plan, plan=diff["from"]),
        choices=[each for each in visit.ask(endpoints.list_plans).items if each["id"] != plan],
        diff=diff,
        changes=diff and Page(diff["series"], diff["series_changed"]),
    )


@pages.route("/<int:plan>/apply", methods=["GET", "POST"])
def apply(plan: int) -> Response:
    visit = current_visit()
    if request.method == "POST":
        visit.ask(endpoints.apply_plan, plan=plan)
        return see("plans.show_all", done=1)
    visit.require(endpoints.apply_plan)
    shown, active = (
        visit.ask(endpoints.show_plan, plan=plan),
        visit.ask_of_plan(endpoints.show_plan),
    )
    return render("confirm_apply", plan=shown, active=active)


@pages.route("/<int:plan>/rollback", methods=["GET", "POST"])
def roll_back(plan: int) -> Response:
    visit = current_visit()
    if request.method == "POST":
        visit.ask(endpoints.roll_back, plan=plan)
        return see("plans.show_all", done=1)
    visit.require(endpoints.roll_back)
    return render("confirm_rollback", plan=visit.ask(endpoints.show_plan, plan=plan))


@pages.route("/<any(suspend, resume):switch>", methods=["GET", "POST"])
def switch(switch: str) -> Response:
    visit = current_visit()
    if request.method == "POST":
        visit.ask(_SWITCHES[switch])
        return see("plans.show_all", done=1)
    visit.require(_SWITCHES[switch])
    return render(f"confirm_{switch}")
