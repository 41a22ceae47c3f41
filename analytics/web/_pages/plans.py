"""Plans: comparing, applying, going back and suspending. Each change asks first."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.service import Json, Page
from analytics.web import _endpoints as endpoints
from analytics.web._request import asked_for, console_request, paging, render, see

pages = Blueprint("plans", __name__, url_prefix="/plans")

_CHANGES_SHOWN = 10
_SWITCHES = {"suspend": endpoints.suspend, "resume": endpoints.resume}


@pages.get("")
def show_all() -> Response:
    console = console_request()
    return render(
        "plans",
        page=console.ask(endpoints.list_plans, **paging()),
        active=console.ask_of_plan(endpoints.show_plan),
        state=console.ask_if_allowed(endpoints.show_state),
        audit=console.ask_if_allowed(endpoints.list_audit, limit=_CHANGES_SHOWN),
        done="done" in request.args,
    )


@pages.get("/<int:plan>")
def show(plan: int) -> Response:
    console = console_request()
    shown, active = (
        console.ask(endpoints.show_plan, plan=plan),
        console.ask_of_plan(endpoints.show_plan),
    )
    usual = active and (active["replaced"] if active["id"] == plan else active["id"])
    against = asked_for("against")["against"] or usual
    diff = against and console.ask(endpoints.compare_plans, plan=plan, against=against, **paging())
    return render(
        "plan",
        plan=shown,
        other=diff and console.ask(endpoints.show_plan, plan=diff["from"]),
        choices=[each for each in console.ask(endpoints.list_plans).items if each["id"] != plan],
        diff=diff,
        changes=diff and Page(diff["series"], diff["series_changed"]),
    )


@pages.route("/<int:plan>/apply", methods=["GET", "POST"])
def apply(plan: int) -> Response:
    console = console_request()
    if request.method == "POST":
        console.ask(endpoints.apply_plan, _why(), plan=plan)
        return see("plans.show_all", done=1)
    console.require(endpoints.apply_plan)
    shown, active = (
        console.ask(endpoints.show_plan, plan=plan),
        console.ask_of_plan(endpoints.show_plan),
    )
    return render(
        "confirm_apply",
        plan=shown,
        active=active,
        state=console.ask_if_allowed(endpoints.show_state),
    )


@pages.route("/<int:plan>/rollback", methods=["GET", "POST"])
def roll_back(plan: int) -> Response:
    console = console_request()
    if request.method == "POST":
        console.ask(endpoints.roll_back, _why(), plan=plan)
        return see("plans.show_all", done=1)
    console.require(endpoints.roll_back)
    return render("confirm_rollback", plan=console.ask(endpoints.show_plan, plan=plan))


@pages.route("/<any(suspend, resume):switch>", methods=["GET", "POST"])
def switch(switch: str) -> Response:
    console = console_request()
    if request.method == "POST":
        console.ask(_SWITCHES[switch], _why())
        return see("plans.show_all", done=1)
    console.require(_SWITCHES[switch])
    return render(f"confirm_{switch}")


def _why() -> Json:
    return {"reason": request.form.get("reason", "").strip()}
