"""The tiers of a plan."""

from flask import Blueprint
from werkzeug import Response

from analytics.web import _endpoints as endpoints
from analytics.web._schedules import week_of
from analytics.web._visit import asked_for, current_visit, render

pages = Blueprint("tiers", __name__, url_prefix="/tiers")


@pages.get("")
def show() -> Response:
    plan = current_visit().ask_of_plan(endpoints.survey_tiers, **asked_for("plan"))
    if plan is None:
        return render("no_plan", title="Tiers")
    weeks = {name: week_of(plan["head"], name) for name in plan["head"].tiers}
    return render("tiers", plan=plan, weeks=weeks)
