"""One request to the console: who makes it, and its way to the API's handlers."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Any, cast

from flask import Request, Response, current_app, g, render_template, request

from analytics.api.auth import Authenticator
from analytics.api.errors import Unauthenticated
from analytics.api.handlers.jobs import list_jobs
from analytics.api.handlers.plans import list_plans, suspend
from analytics.api.handlers.status import show_status
from analytics.api.handlers.usage import list_usage
from analytics.api.permissions import Caller
from analytics.api.routes import ApiRequest, Endpoint, read_body, read_parameters
from analytics.service.overview import brief_status
from analytics.service.plans.plans import NoActivePlan
from analytics.service.results import Json
from analytics.service.service import Service
from analytics.store.database import Unavailable
from analytics.web import endpoints
from analytics.web.session import Sessions

ROWS = 50
# To url_for, the others are its own arguments. What was `done` is said only once.
_PLAIN_NAME = re.compile(r"(?!endpoint$|self$|done$)[a-z]+")


@dataclass(frozen=True)
class Section:
    title: str
    view: str
    needs: Endpoint


_SECTIONS = (
    Section("Overview", "overview.show", show_status),
    Section("Agents", "agents.show", endpoints.summarise_agents),
    Section("Tiers", "tiers.show", endpoints.summarise_tiers),
    Section("Series", "series.search", endpoints.search_series),
    Section("Plans", "plans.show_all", list_plans),
    Section("Reclassify", "jobs.show_all", list_jobs),
    Section("Usage", "usage.show", list_usage),
)


class ConsoleRequest:
    """A request to the console. Without `sessions`, there is no authentication."""

    def __init__(
        self, service: Service, authenticator: Authenticator, sessions: Sessions | None
    ) -> None:
        self._service = service
        self._authenticator = authenticator
        self._caller: Caller | None = None
        self.sessions = sessions

    @property
    def known_caller(self) -> Caller | None:
        """The caller if already known, for a page that must be shown without Keystone."""
        return self._caller

    def identify(self, token: str | None = None) -> Caller:
        if self._caller is None:
            if self.sessions and token is None:
                if (session := self.sessions.read(request)) is None:
                    raise Unauthenticated("you are not signed in", "Sign in", "Keystone")
                token = session.token
            self._caller = self._authenticator.identify(request, token)
        return self._caller

    @cached_property
    def now(self) -> int:
        return self._service.context.now()

    @cached_property
    def sections(self) -> list[Section]:
        return [section for section in _SECTIONS if self.may(section.needs)]

    @cached_property
    def state(self) -> Json | None:
        """The brief status, for anyone who may see or change more than usage."""
        operates = (suspend, endpoints.resume, *(s.needs for s in _SECTIONS))
        if self._caller and any(self.may(e) for e in operates if e is not list_usage):
            # The page may be the one that says that the database is down.
            with suppress(Unavailable):
                return brief_status(self._service)
        return None

    def project_name(self, project_id: str) -> str:
        """Its name if Keystone gives one, and otherwise its id."""
        return self._service.series.project_names().get(project_id, project_id)

    @property
    def knows_project_names(self) -> bool:
        return self._service.series.knows_project_names()

    def may(self, endpoint: Endpoint) -> bool:
        return endpoint.rule is None or self.identify().may(endpoint.rule)

    def require(self, endpoint: Endpoint) -> None:
        if endpoint.rule:
            self.identify().require(endpoint.rule)

    def check(self, endpoint: Endpoint, body: Json | None = None, /, **given: object) -> ApiRequest:
        """Authorise and validate as the API would. Blank values count as not given."""
        self.require(endpoint)
        query = {name: value for name, value in given.items() if value not in (None, "")}
        made = Request.from_values(method=endpoint.method, query_string=query, json=body or {})
        asked = cast(Request, made)
        parts = read_parameters(endpoint, asked), read_body(endpoint, asked)
        return ApiRequest(self._service, self.identify(), *parts)

    def ask(self, endpoint: Endpoint, body: Json | None = None, /, **given: object) -> Any:
        return endpoint.handler(self.check(endpoint, body, **given))

    def ask_of_plan(self, endpoint: Endpoint, /, **given: object) -> Any:
        """Ask an endpoint, or give None if it is about the active plan and there is none."""
        try:
            return self.ask(endpoint, **given)
        except NoActivePlan:
            return None

    def ask_if_allowed(self, endpoint: Endpoint, /, **given: object) -> Any:
        """Ask an endpoint, or give None if the policy leaves that part of the page out."""
        return self.ask(endpoint, **given) if self.may(endpoint) else None


def console_request() -> ConsoleRequest:
    console: ConsoleRequest = g.console
    return console


def asked_for(*names: str) -> dict[str, Any]:
    return {name: request.args.get(name, "") for name in names}


def paging() -> dict[str, Any]:
    return {"limit": ROWS, **asked_for("offset")}


def link(view: str = "", /, **changes: Any) -> str:
    """Another view's address, or this one's with its query changed. Blank values are left out."""
    values = changes
    if not view:
        kept = {name: request.args[name] for name in request.args if _PLAIN_NAME.fullmatch(name)}
        values = kept | (request.view_args or {}) | changes
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return current_app.url_for(view or str(request.endpoint), **given)


def see(view: str, **values: Any) -> Response:
    """Where to go after a change, so that reloading the page does not repeat it."""
    return Response(status=HTTPStatus.SEE_OTHER, headers={"Location": link(view, **values)})


def render(template: str, status: int = 200, /, **values: object) -> Response:
    page = render_template(f"{template}.html", console=console_request(), rows=ROWS, **values)
    # A tenant's metadata can hold half a character.
    return Response(page.encode(errors="replace"), status, mimetype="text/html")
