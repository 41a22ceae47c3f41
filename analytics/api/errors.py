"""Every failure as JSON, with its cause and remedy."""

import logging

from flask import Response, jsonify, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from analytics.service.results import Conflict, NotFound
from analytics.store.database import DatabaseDown, Unavailable
from ceilometer_tiered.core import TieredError

LOG = logging.getLogger(__name__)

LARGEST_BODY = 1 << 20


class Unauthenticated(TieredError):
    def __init__(self, cause: str, remedy: str, challenge: str) -> None:
        super().__init__(cause, remedy)
        self.challenge = challenge


class Forbidden(TieredError):
    """The caller is known, and may not."""


class Throttled(TieredError):
    """The caller must wait before trying again."""


_STATUSES = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    Throttled: 429,
    Unavailable: 503,
}
_HTTP_ERRORS = {
    404: ("there is no such path", "See /v1/openapi.json"),
    405: ("this path does not take that method", "Use one that the Allow header names"),
    413: (f"the body is larger than {LARGEST_BODY >> 20} MiB", "Send less at a time"),
    415: ("a POST must be JSON", "Send 'Content-Type: application/json', even with no body"),
}


def respond_to(error: Exception) -> Response:
    if isinstance(error, DatabaseDown):
        # Who is asking cannot always be known without the database.
        LOG.warning("%s", error)
        status, cause, remedy = 503, "the database cannot be used", "See the service's log"
    elif isinstance(error, TieredError):
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
        cause, remedy = error.cause, error.remedy
    elif isinstance(error, HTTPException):
        status = error.code or 500
        cause, remedy = _HTTP_ERRORS.get(status, (error.name.lower(), "Check the request"))
    else:
        LOG.error("%s %r failed", request.method, request.path, exc_info=error)
        status, cause, remedy = 500, "the service failed unexpectedly", "See its log"
    response = jsonify(error={"status": status, "cause": cause, "remedy": remedy})
    response.status_code = status
    if isinstance(error, MethodNotAllowed):
        response.allow.update(sorted(error.valid_methods or ()))
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = error.challenge
    return response
