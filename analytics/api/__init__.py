"""The HTTP API. Servers load `analytics.api.wsgi:application`."""

from analytics.api._app import create_api
from analytics.api._auth import Authenticator
from analytics.api._caller import Caller, visible_project
from analytics.api._endpoint import ApiRequest, Endpoint, endpoint
from analytics.api._errors import LARGEST_BODY, Forbidden, Throttled, Unauthenticated, respond_to
from analytics.api._options import API_OPTIONS
from analytics.api._policies import Rule
from analytics.api._validation import read_body, read_parameters

__all__ = [
    "API_OPTIONS",
    "LARGEST_BODY",
    "ApiRequest",
    "Authenticator",
    "Caller",
    "Endpoint",
    "Forbidden",
    "Rule",
    "Throttled",
    "Unauthenticated",
    "create_api",
    "endpoint",
    "read_body",
    "read_parameters",
    "respond_to",
    "visible_project",
]
