"""The WSGI application: the API, with the console mounted beside it."""

from wsgiref.types import WSGIApplication

from flask import Flask, redirect, request
from werkzeug import Response
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from analytics.api import Authenticator, create_api
from analytics.service import Service
from analytics.web import create_console

_CONSOLE = "/console"


def create_app(service: Service) -> Flask:
    """Build the application. It connects only at its first request, so a fork may follow."""
    authenticator = Authenticator(service.context.conf)
    app = create_api(service, authenticator)
    # The console has its own routes, errors and cookie, so the API accepts nothing new.
    app.before_request(_lead_to_console)
    console: dict[str, WSGIApplication] = {_CONSOLE: create_console(service, authenticator)}
    app.wsgi_app = DispatcherMiddleware(app.wsgi_app, console)  # type: ignore[method-assign]
    return app


def _lead_to_console() -> Response | None:
    is_at_root = request.path == "/" and request.method in ("GET", "HEAD")
    return redirect(f"{request.script_root}{_CONSOLE}/") if is_at_root else None
