"""How a request fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ceilometer_tiered.core import TieredError

KEYSTONE = "Keystone"

_BUSY = (408, 429, 502, 503, 504)
_LONGEST_QUOTE = 200
_REMEDIES = {
    401: "Check the credentials",
    403: "Use an account that may read every project",
    404: "Check the address",
    **dict.fromkeys(range(300, 400), "Give the address that it redirects to"),
    **dict.fromkeys(_BUSY, "Check its load, and try again"),
}


class HttpError(TieredError):
    """A request got no usable reply. If the fault is transient, a later try may get one."""

    def __init__(self, cause: str, remedy: str, transient: bool = False) -> None:
        super().__init__(cause, remedy)
        self.transient = transient


class UnreachableError(HttpError):
    """The connection to the server itself, and not to Keystone, failed, broke or timed out."""


class StatusError(HttpError):
    """A reply whose status is not success. `document` is its JSON, if it has any."""

    def __init__(self, cause: str, status: int, document: Any) -> None:
        remedy = _REMEDIES.get(status, "See its log")
        super().__init__(cause, remedy, status in _BUSY or status >= 500)
        self.status = status
        self.document = document


class RefusedError(StatusError):
    """The server would not or could not answer this one request, and may answer others."""


def status_error(server: str, status: int, reason: str, document: Any) -> StatusError:
    said = isinstance(document, dict) and (document.get("description") or document.get("error"))
    said = said.get("message", said) if isinstance(said, dict) else said
    quote = "".join(filter(str.isprintable, " ".join(str(said or reason).split())))
    cause = f"{server} answered with HTTP {status}"
    kind = StatusError if status < 400 or status in (401, *_BUSY) else RefusedError
    return kind(f"{cause} ({quote[:_LONGEST_QUOTE]})" if quote else cause, status, document)


@contextmanager
def reaching(server: str) -> Iterator[None]:
    """Turns the libraries' errors into ours. Any request may first ask Keystone for a token."""
    from keystoneauth1 import exceptions
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (OSError, HTTPError, exceptions.ConnectionError) as error:
        raise _connection_error(server, error) from None
    except exceptions.ClientException as error:
        away = isinstance(error, exceptions.DiscoveryFailure | exceptions.HttpServerError)
        remedy = "Check its address and its log" if away else "Check the credentials"
        raise HttpError(f"Keystone gave no token: {str(error).rstrip('.')}", remedy, away) from None


def _connection_error(server: str, error: BaseException) -> HttpError:
    """Libraries wrap a failure many times over, and only the innermost says it plainly."""
    while (inner := error.__cause__ or error.__context__) and not isinstance(inner, TieredError):
        error = inner
    failure = HttpError if server == KEYSTONE else UnreachableError
    if isinstance(error, TimeoutError):
        remedy = "Check its load, or allow a longer timeout"
        return failure(f"{server} timed out", remedy, transient=True)
    # The libraries' own messages repeat the URL, whose query may hold a key.
    kind = type(error)
    reason = getattr(error, "strerror", None) or (error if kind is OSError else kind.__name__)
    if "SSL" in kind.__name__:
        return HttpError(
            f"there is no secure connection to {server}: {reason}",
            "Check the URL's scheme, and that its certificate authority is trusted",
        )
    remedy = "Check the address, and that it is running"
    return failure(f"{server} cannot be reached: {reason}", remedy, transient=True)
