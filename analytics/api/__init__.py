"""The HTTP API. Servers load `analytics.api.wsgi:application`."""

from analytics.api.app import create_api
from analytics.api.auth import Authenticator
from analytics.api.caller import Caller, visible_project
from analytics.api.errors import LARGEST_BODY, Forbidden, Throttled, Unauthenticated, respond_to
from analytics.api.options import API_OPTIONS
from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, Endpoint, endpoint
from analytics.api.validation import read_body, read_parameters

__all__ = [
    "API_OPTIONS",
    "LARGEST_BODY",
    "ApiRequest",
    "Authenticator",
    "Caller",
    "Endpoint",
    "Forbidden",
    "Permission",
    "Throttled",
    "Unauthenticated",
    "create_api",
    "endpoint",
    "read_body",
    "read_parameters",
    "respond_to",
    "visible_project",
]
