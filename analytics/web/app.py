"""The console, as an application of its own that the API mounts."""

from flask import Flask, Request, Response, g, request
from jinja2 import StrictUndefined

from analytics.api.auth import Authenticator
from analytics.api.errors import LARGEST_BODY, Forbidden
from analytics.api.handlers import ENDPOINTS
from analytics.service.service import Service
from analytics.web import endpoints
from analytics.web.errors import show_error
from analytics.web.formats import FILTERS
from analytics.web.pages import BLUEPRINTS
from analytics.web.request import ConsoleRequest, link
from analytics.web.session import Sessions

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a browser would also leave its origin out of a form's request.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_console(service: Service, authenticator: Authenticator) -> Flask:
    app = Flask(
        __name__, static_folder="static", static_url_path="/static", template_folder="templates"
    )
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(FILTERS)
    by_name = {each.handler.__name__: each for each in ENDPOINTS} | vars(endpoints)
    app.jinja_env.globals.update(link=link, endpoints=by_name)
    sessions = Sessions(service.context) if service.context.conf.api.auth == "keystone" else None

    @app.before_request
    def begin() -> None:
        g.console = ConsoleRequest(service, authenticator, sessions)
        authenticator.require_reachable(request)
        require_own_origin(request)

    @app.after_request
    def end(response: Response) -> Response:
        return add_security_headers(response, may_keep=request.endpoint == "static")

    app.register_error_handler(Exception, show_error)
    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)
    return app


def require_own_origin(request: Request) -> None:
    """Refuse a change from another site, by headers that no page can set or remove."""
    if request.method in ("GET", "HEAD"):
        return
    # This one holds behind any proxy, but is sent only to HTTPS and loopback.
    if site := request.headers.get("Sec-Fetch-Site"):
        is_own = site == "same-origin"
    else:
        host = (request.origin or "").partition("://")[2]
        is_own = bool(host) and host == request.headers.get("Host")
    if not is_own:
        raise Forbidden(
            "this request did not come from the console's own pages, so nothing was changed",
            "Open the console and try again. Behind a proxy, use HTTPS or pass the Host header on",
        )


def add_security_headers(response: Response, may_keep: bool) -> Response:
    response.headers.update(_HEADERS)
    if not may_keep:
        response.cache_control.no_store = True
    return response
