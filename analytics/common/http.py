"""JSON over HTTP, within a time and a size, with retries and pages."""

from __future__ import annotations

import ipaddress
import json
import random
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import KW_ONLY, dataclass, field
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from analytics.common.keystone import TIMEOUT
from ceilometer_tiered.core import TieredError

if TYPE_CHECKING:
    from keystoneauth1.session import Session
    from requests import PreparedRequest, Response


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

_T = TypeVar("_T")
_Marker = TypeVar("_Marker", bound=Hashable)
_Query = Mapping[str, Any] | None

_WAITS = (0.5, 1, 2)
_MOST_PAGES = 10_000
_CHUNK = 1 << 16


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


def is_loopback(host: str | None) -> bool:
    """Whether a host is this one.

    No name is looked up, since whoever owns a name can point it anywhere.
    """
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@dataclass(frozen=True, repr=False)
class Client:
    """One server. Messages call it `name`, since its URL may hold a secret.

    `timeout` is for a whole reply, and is the session's by default. `login` is a user and password
    for basic authentication. Unless `authenticated` is false, the session's token is sent too.
    `redirects` are followed only if no token or `headers` would go with them.
    """

    name: str
    url: str
    session: Session
    _: KW_ONLY
    timeout: float | None = None
    most_mib: int = 512
    login: tuple[str, str] | None = None
    authenticated: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
    redirects: bool = False

    def request(
        self,
        method: str,
        path: str = "",
        query: _Query = None,
        body: object = None,
        *,
        retry: bool = False,
    ) -> Any:
        """The reply's JSON. Only a GET is sent again after a transient fault, unless `retry`."""
        retry = retry or method == "GET"

        def once() -> Any:
            response, deadline = self._send(method, path, query, body, retry, "application/json")
            content = self._read(response, deadline)
            try:
                return None if response.status_code == 204 else json.loads(content)
            except (ValueError, RecursionError):
                cause = f"the reply of {self.name} is not JSON"
                raise HttpError(cause, "Check the address, and any proxy between", True) from None

        return _retried(once) if retry else once()

    def download(self, path: str, query: _Query = None) -> Iterator[bytes]:
        """A body of any size, in pieces. The timeout is for each piece."""
        response, _ = _retried(lambda: self._send("GET", path, query, None, True, "*/*"))
        with closing(response):
            try:
                yield from response.iter_content(_CHUNK)
            except OSError:
                raise HttpError(f"the reply of {self.name} was cut short", "See its log") from None

    def _send(
        self, method: str, path: str, query: _Query, body: object, retry: bool, accept: str
    ) -> tuple[Response, float]:
        """A successful reply whose body is still to be read, and the deadline for that."""
        if authenticated := self.authenticated and self.session.auth is not None:
            # Asked for apart, so that the server is not blamed for Keystone's faults.
            with reaching(KEYSTONE):
                self.session.get_auth_headers()
        timeout = self.timeout or self.session.timeout or TIMEOUT
        deadline = monotonic() + timeout
        host = urlsplit(self.url).hostname
        with reaching(self.name):
            response = self.session.request(
                f"{self.url.rstrip('/')}/{path.lstrip('/')}" if path else self.url,
                method,
                params=query,
                json=body,
                headers={"Accept": accept, **self.headers},
                authenticated=authenticated,
                allow_reauth=retry,
                requests_auth=self._log_in,  # type: ignore[arg-type]
                redirect=5 if self.redirects and not (authenticated or self.headers) else False,
                # requests would read a redirect's body whole, whatever its size.
                hooks={"response": lambda reply, **_: reply.close() if reply.is_redirect else None},
                proxies={"no_proxy": host} if is_loopback(host) else {},
                timeout=timeout,
                connect_retries=0,
                raise_exc=False,
                stream=True,
                # Logging would read the whole body too.
                log=False,
            )
        status = response.status_code
        if status == 200 or (method != "GET" and status in (201, 202, 204)):
            return response, deadline
        document = None
        # An error page may echo the request, with its key or token.
        with closing(response), suppress(HttpError, ValueError, RecursionError):
            if not (self.headers or "?" in self.url):
                document = json.loads(self._read(response, deadline))
        raise status_error(self.name, status, response.reason, document)

    def _log_in(self, request: PreparedRequest) -> PreparedRequest:
        """Given no such hook, requests would send a login from ~/.netrc."""
        from requests.auth import HTTPBasicAuth

        elsewhere = self.session.session.should_strip_auth(self.url, request.url or "")
        if self.login and not elsewhere:
            # The bytes let a password be UTF-8.
            HTTPBasicAuth(*(part.encode() for part in self.login))(request)
        return request

    def _read(self, response: Response, deadline: float) -> bytearray:
        chunks: Iterator[bytes] = response.iter_content(_CHUNK)
        # It returns what has come, so a slow drip meets the deadline. A node's urllib3 may lack it.
        if hasattr(response.raw, "read1"):
            chunks = iter(lambda: response.raw.read1(_CHUNK, decode_content=True), b"")
        content = bytearray()
        with closing(response), reaching(self.name):
            for chunk in chunks:
                content += chunk
                if len(content) > self.most_mib << 20:
                    cause = f"{self.name} sent more than {self.most_mib} MiB"
                    raise HttpError(cause, "Check the address, or have it send smaller pages")
                if monotonic() > deadline:
                    raise TimeoutError
        return content


def find_endpoint(session: Session, service_type: str, **wanted: Any) -> str | None:
    """A service's URL in Keystone's catalog, if it has one."""
    from keystoneauth1.exceptions import CatalogException

    def once() -> str | None:
        with reaching(KEYSTONE), suppress(CatalogException):
            return session.get_endpoint(service_type=service_type, **wanted)
        return None

    return _retried(once)


def paged(
    server: str, ask: Callable[[_Marker | None], tuple[Iterable[_T], _Marker | None]]
) -> Iterator[_T]:
    """The items of every page. `ask` gives a page and the next one's marker, or None at the end.

    Links are not followed: behind a proxy they can name the wrong host, which would get the token.
    """
    marker = None
    seen: set[_Marker | None] = set()
    while marker not in seen and len(seen) < _MOST_PAGES:
        seen.add(marker)
        items, marker = ask(marker)
        yield from items
        if marker is None:
            return
    raise HttpError(
        f"the pages of {server} never end", "Check that it obeys the query, and any proxy between"
    )


def _retried(call: Callable[[], _T]) -> _T:
    for wait in _WAITS:
        try:
            return call()
        except HttpError as error:
            if not error.transient:
                raise
        sleep(wait + random.uniform(0, 0.25))
    return call()
