"""The WSGI application: the API, with the console mounted beside it."""

import threading
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, redirect, request
from werkzeug import Request, Response
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.wsgi import ClosingIterator

from analytics.api.app import create_api
from analytics.api.auth import Authenticator
from analytics.service.service import Service
from analytics.web import create_console

_CONSOLE = "/console"

# Of the 15 connections that a process may open.
_AT_A_TIME = 6
_LONGEST_WAIT = 60
_BUSY = (
    '{"error": {"status": 503, "cause": "too many downloads are under way", '
    '"remedy": "Try again in a minute"}}'
)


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


class DownloadLimit:
    """WSGI middleware. A download past the limit waits for its turn, and other requests do not."""

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._turns = threading.BoundedSemaphore(_AT_A_TIME)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not _is_download(Request(environ, populate_request=False, shallow=True)):
            return self._application(environ, start_response)
        if not self._turns.acquire(timeout=_LONGEST_WAIT):
            busy = Response(_BUSY, 503, {"Retry-After": "60"}, "application/json")
            return busy(environ, start_response)
        try:
            return ClosingIterator(self._application(environ, start_response), self._turns.release)
        except BaseException:
            self._turns.release()
            raise


def _is_download(request: Request) -> bool:
    query = unquote_to_bytes(request.query_string)
    return request.method in ("GET", "HEAD") and (
        request.path.endswith(".csv") or b"format=csv" in query
    )
