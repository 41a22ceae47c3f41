"""Agents."""

from contextlib import suppress

from flask import Blueprint, request
from werkzeug import Response

from analytics.service.results import Conflict, NotFound
from analytics.web import endpoints
from analytics.web.request import asked_for, console_request, paging, render, see

pages = Blueprint("agents", __name__, url_prefix="/agents")


@pages.get("")
def show() -> Response:
    given = asked_for("state")
    summary = console_request().ask(endpoints.summarise_agents, **given, **paging())
    return render("agents", **summary, **given)


@pages.post("/forget")
def forget() -> Response:
    try:
        # After a double click it is gone already.
        with suppress(NotFound):
            console_request().ask(endpoints.forget_agent, name=request.form.get("name"))
    except Conflict:
        return see("agents.show", done="came-back")
    return see("agents.show", done="forget")
