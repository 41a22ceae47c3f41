"""A limit on downloads at a time, since each holds a database connection until it is read."""

import threading
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.wsgi import ClosingIterator

# Of the 15 connections that a process may open.
_AT_A_TIME = 6
_LONGEST_WAIT = 60
_BUSY = (
    '{"error": {"status": 503, "cause": "too many downloads are under way", '
    '"remedy": "Try again in a minute"}}'
)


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
