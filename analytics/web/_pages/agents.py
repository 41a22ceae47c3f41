"""Agents."""

from flask import Blueprint, request
from werkzeug import Response

from analytics.web import _endpoints as endpoints
from analytics.web._visit import asked_for, current_visit, paging, render, see

pages = Blueprint("agents", __name__, url_prefix="/agents")


@pages.get("")
def show() -> Response:
    given = asked_for("state")
    survey = current_visit().ask(endpoints.survey_agents, **given, **paging())
    return render("agents", **survey, **given)


@pages.post("/forget")
def forget() -> Response:
    current_visit().ask(endpoints.forget_agent, name=request.form.get("name"))
    return see("agents.show")
