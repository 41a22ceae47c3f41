"""What is saved, whether readers have everything, and what to do next."""

from flask import Blueprint, redirect
from werkzeug import Response

from analytics.api.handlers.status import show_status
from analytics.web import endpoints
from analytics.web.request import console_request, link, render, see

pages = Blueprint("overview", __name__)


@pages.get("/", strict_slashes=False)
def show() -> Response:
    console = console_request()
    if not console.may(show_status):
        return (
            redirect(link(console.sections[0].view)) if console.sections else render("nothing", 403)
        )
    return render("overview", **console.ask(endpoints.show_overview))


@pages.post("/check")
def check() -> Response:
    console_request().ask(endpoints.check_again)
    return see("overview.show", done="check")
