"""Plans: comparing, applying, going back and suspending. Each change asks first."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.api.handlers.plans import list_plans, show_plan, suspend
from analytics.api.handlers.status import list_audit, show_checklist, show_status
from analytics.service.plans.plans import PlansSuspended
from analytics.service.results import Json, Page
from analytics.web import endpoints
from analytics.web.charts import Week, week_of
from analytics.web.request import asked_for, console_request, paging, render, see

pages = Blueprint("plans", __name__, url_prefix="/plans")

_CHANGES_SHOWN = 10
_SWITCHES = {"suspend": suspend, "resume": endpoints.resume}


@pages.get("")
def show_all() -> Response:
    console = console_request()
    page = console.ask(list_plans, **paging())
    return render(
        "plans",
        page=page,
        active=console.ask_of_plan(show_plan),
        learning=not page.total and _learning_job(),
        audit=console.ask_if_allowed(list_audit, limit=_CHANGES_SHOWN),
    )


@pages.get("/<int:plan>")
def show(plan: int) -> Response:
    console = console_request()
    shown, active = (
        console.ask(show_plan, plan=plan),
        console.ask_of_plan(show_plan),
    )
    usual = active and (active["replaced"] if active["id"] == plan else active["id"])
    against = asked_for("against")["against"] or usual
    diff = against and console.ask(endpoints.compare_plans, plan=plan, against=against, **paging())
    return render(
        "plan",
        plan=shown,
        other=diff and console.ask(show_plan, plan=diff["from"]),
        choices=[each for each in console.ask(list_plans).items if each["id"] != plan],
        diff=diff,
        changes=diff and Page(diff["series"], diff["series_changed"]),
        rescheduled=_rescheduled(diff) if diff else {},
    )


@pages.route("/<int:plan>/apply", methods=["GET", "POST"])
def apply(plan: int) -> Response:
    console, problem = console_request(), None
    if request.method == "POST":
        try:
            ended = console.ask(endpoints.apply_plan, _why(), plan=plan, **_seen())
            done = "apply-and-resume" if ended["ended_suspension"] else "apply"
            return see("plans.show_all", done=done)
        except PlansSuspended as error:
            problem = error
    console.require(endpoints.apply_plan)
    shown, active = (
        console.ask(show_plan, plan=plan),
        console.ask_of_plan(show_plan),
    )
    return render(
        "confirm_apply",
        409 if problem else 200,
        problem=problem,
        refusal=console.ask(endpoints.refusal_of_plan, plan=plan)["refusal"],
        plan=shown,
        active=active,
        checks=_checks(),
    )


@pages.route("/<int:plan>/rollback", methods=["GET", "POST"])
def roll_back(plan: int) -> Response:
    console = console_request()
    if request.method == "POST":
        console.ask(endpoints.roll_back, _why(), plan=plan)
        return see("plans.show_all", done="rollback")
    console.require(endpoints.roll_back)
    return render("confirm_rollback", plan=console.ask(show_plan, plan=plan))


@pages.route("/<any(suspend, resume):switch>", methods=["GET", "POST"])
def switch(switch: str) -> Response:
    console = console_request()
    if request.method == "POST":
        console.ask(_SWITCHES[switch], _why(), **(_seen() if switch == "resume" else {}))
        return see("plans.show_all", done=switch)
    console.require(_SWITCHES[switch])
    return render(f"confirm_{switch}")


def _checks() -> list[Json]:
    """What must be known before any detail is given up. Nothing, unless the admin has chosen to."""
    found = console_request().ask_if_allowed(show_checklist)
    return [each for each in found["checks"] if each["required"]] if found else []


def _learning_job() -> int | None:
    status = console_request().ask_if_allowed(show_status)
    return status["learning"]["job"] if status else None


def _rescheduled(diff: Json) -> dict[str, list[Week]]:
    """Each rescheduled tier's week, before and after."""
    console = console_request()
    if not (diff["tiers_rescheduled"] and console.may(endpoints.summarise_tiers)):
        return {}
    heads = [console.ask(endpoints.summarise_tiers, plan=diff[s])["head"] for s in ("from", "to")]
    return {name: [week_of(head, name) for head in heads] for name in diff["tiers_rescheduled"]}


def _seen() -> Json:
    return {"seen": request.form.get("seen")}


def _why() -> Json:
    return {"reason": request.form.get("reason", "").strip()}
