"""The one HTTP client, and the keystoneauth sessions that it runs on.

Libraries are imported where they are used, so that `tierctl --help` stays quick.
"""

from analytics.http.client import Client, find_endpoint, paged
from analytics.http.errors import HttpError, RefusedError, StatusError, UnreachableError
from analytics.http.loopback import is_loopback
from analytics.http.session import (
    TIMEOUT,
    add_auth_arguments,
    auth_options,
    register_auth_options,
    session_from_args,
    session_from_conf,
)

__all__ = [
    "TIMEOUT",
    "Client",
    "HttpError",
    "RefusedError",
    "StatusError",
    "UnreachableError",
    "add_auth_arguments",
    "auth_options",
    "find_endpoint",
    "is_loopback",
    "paged",
    "register_auth_options",
    "session_from_args",
    "session_from_conf",
]
