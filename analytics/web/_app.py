"""The console, as an application of its own that the API mounts."""

from flask import Flask, Response, g, request
from jinja2 import StrictUndefined

from analytics.api import LARGEST_BODY, Authenticator
from analytics.service import Service
from analytics.web import _endpoints as endpoints
from analytics.web._errors import show_error
from analytics.web._formats import FILTERS
from analytics.web._pages import BLUEPRINTS
from analytics.web._request import ConsoleRequest, link
from analytics.web._security import add_security_headers, require_own_origin
from analytics.web._session import Sessions


def create_console(service: Service, authenticator: Authenticator) -> Flask:
    app = Flask(
        __name__, static_folder="_static", static_url_path="/static", template_folder="_templates"
    )
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(FILTERS)
    app.jinja_env.globals.update(link=link, endpoints=endpoints)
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
