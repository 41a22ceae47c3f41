"""Every failure as a page, with its cause and remedy."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from flask import redirect, request
from werkzeug import Response

from analytics.api.errors import respond_to
from analytics.web.request import console_request, link, render
from analytics.web.session import COOKIE
from ceilometer_tiered.core import TieredError

_TITLES = {
    400: "That is not valid",
    403: "Not allowed",
    404: "Not found",
    409: "That cannot be done now",
    503: "Not available just now",
}


@dataclass(frozen=True)
class Problem:
    status: int
    cause: str
    remedy: str


def problem_of(error: Exception) -> Problem:
    """What the API would say, which also logs a fault."""
    said = respond_to(error).get_json()["error"]
    is_for_programs = "openapi" in said["remedy"] or "Allow header" in said["remedy"]
    remedy = "Check the address, or what you typed" if is_for_programs else said["remedy"]
    return Problem(said["status"], said["cause"], remedy)


def show_error(error: Exception) -> Response:
    problem = problem_of(error)
    if problem.status == HTTPStatus.UNAUTHORIZED:
        return redirect(_sign_in_link(), HTTPStatus.SEE_OTHER)
    if problem.status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
        # No view has asked who this is, and the navigation depends on that.
        with suppress(TieredError):
            console_request().identify()
    title = _TITLES.get(problem.status, "Something went wrong")
    return render("error", problem.status, title=title, problem=problem)


def _sign_in_link() -> str:
    had_signed_in = COOKIE in request.cookies
    here = request.full_path.rstrip("?") if request.method == "GET" else ""
    return link("session.ask", then=here.lstrip("/"), why="expired" if had_signed_in else "")
