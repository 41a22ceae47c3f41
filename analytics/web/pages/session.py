"""Signing in and out, where callers are checked by Keystone."""

import re
from http import HTTPStatus
from urllib.parse import quote

from flask import Blueprint, current_app, redirect, request
from werkzeug import Response
from werkzeug.exceptions import NotFound

from analytics.api.errors import Unauthenticated
from analytics.web.errors import Problem, problem_of
from analytics.web.keystone import Login
from analytics.web.request import console_request, render, see
from analytics.web.session import Sessions, SessionToken
from ceilometer_tiered.core import TieredError

pages = Blueprint("session", __name__)

# Longer ones would not fit in a cookie.
_TOKEN = re.compile(r"[!-~]{1,2500}")
_PAGE = re.compile(r"[a-z0-9][a-z0-9/-]*(\.csv)?(\?.*)?")


@pages.get("/sign-in")
def ask() -> Response:
    return _form(None) if console_request().sessions else see("overview.show")


@pages.post("/sign-in")
def sign_in() -> Response:
    sessions = _sessions()
    try:
        session = _pasted(sessions) if "token" in request.form else _issued(sessions)
    except TieredError as error:
        return _form(problem_of(error))
    then = request.args.get("then", "")
    page = quote(then, safe="/?&=%+:") if _PAGE.fullmatch(then) else ""
    path, _, query = page.partition("?")
    if path.endswith(".csv"):
        # A browser would save the file, and stay on the form.
        page = f"{_page_offering(path)}?{'&'.join(filter(None, (query, 'done=download')))}"
    response = redirect(f"{request.script_root}/{page}", HTTPStatus.SEE_OTHER)
    sessions.begin(request, response, session)
    return response


@pages.post("/sign-out")
def sign_out() -> Response:
    response = see("session.ask", why="out")
    _sessions().end(request, response)
    return response


def _page_offering(download: str) -> str:
    """The page of the file's own name if there is one, and otherwise the page above it."""
    page = download.removesuffix(".csv")
    return page if current_app.url_map.bind("").test(f"/{page}") else page.rpartition("/")[0]


def _sessions() -> Sessions:
    if sessions := console_request().sessions:
        return sessions
    raise NotFound


def _issued(sessions: Sessions) -> SessionToken:
    user, domain, project = (request.form.get(n, "").strip() for n in ("user", "domain", "project"))
    password = request.form.get("password", "")
    if not (user and password):
        raise TieredError("the user name or the password is missing", "Give both")
    login = Login(user, domain or "Default", project, password)
    with sessions.throttle.attempt(f"{user}@{login.domain}".casefold(), _address()):
        return SessionToken(sessions.keystone.issue(login), is_ours=True)


def _pasted(sessions: Sessions) -> SessionToken:
    token = request.form["token"].strip()
    remedy = "Get a new one with 'openstack token issue -f value -c id'"
    if not _TOKEN.fullmatch(token):
        raise TieredError("that is not a token", remedy)
    try:
        with sessions.throttle.attempt(f"a token from {_address()}", _address()):
            console_request().identify(token)
    except Unauthenticated as error:
        raise Unauthenticated(
            "Keystone did not accept that token", remedy, error.challenge
        ) from None
    return SessionToken(token, is_ours=False)


def _address() -> str:
    return request.remote_addr or "an unknown address"


def _form(problem: Problem | None) -> Response:
    # 401 would need a challenge that browsers know, and then they would ask for a password too.
    status = 200 if problem is None else 403 if problem.status == 401 else problem.status
    return render("sign_in", status, problem=problem, typed=request.form)
