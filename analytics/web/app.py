"""The console, as an application of its own that the API mounts."""

from flask import Flask, Response, g, request
from jinja2 import StrictUndefined

from analytics.api import LARGEST_BODY, Authenticator
from analytics.service import Service
from analytics.web import endpoints
from analytics.web.errors import show_error
from analytics.web.formats import FILTERS
from analytics.web.pages import BLUEPRINTS
from analytics.web.request import ConsoleRequest, link
from analytics.web.security import add_security_headers, require_own_origin
from analytics.web.session import Sessions


def create_console(service: Service, authenticator: Authenticator) -> Flask:
    app = Flask(
        __name__, static_folder="static", static_url_path="/static", template_folder="templates"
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
