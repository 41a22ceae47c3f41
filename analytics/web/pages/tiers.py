"""The tiers of a plan."""

from flask import Blueprint
from werkzeug import Response

from analytics.web import endpoints
from analytics.web.charts import week_of
from analytics.web.request import asked_for, console_request, render

pages = Blueprint("tiers", __name__, url_prefix="/tiers")


@pages.get("")
def show() -> Response:
    plan = console_request().ask_of_plan(endpoints.describe_tiers, count="now", **asked_for("plan"))
    if plan is None:
        return render("no_plan", title="Tiers")
    weeks = {name: week_of(plan["head"], name) for name in plan["head"].tiers}
    return render("tiers", plan=plan, weeks=weeks)
