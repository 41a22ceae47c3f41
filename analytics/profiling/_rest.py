"""JSON over HTTP, within a time and a size. Redirects are refused: they would carry a token."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import urllib3
from keystoneauth1 import exceptions
from oslo_config import cfg

from analytics.profiling._source import Source
from analytics.profiling._text import shown
from ceilometer_tiered._core.errors import FieldError, TieredError
from ceilometer_tiered._core.fields import Field

_T = TypeVar("_T")

MOST_PAGES = 10_000
_LARGEST = 64 << 20
_HEADERS = {"Accept": "application/json"}
_TIMEOUT = cfg.IntOpt("timeout", default=30, min=1, help="Seconds to wait for each reply.")

URL_OPTS = (
    _TIMEOUT,
    cfg.StrOpt("token", secret=True, help="A bearer token to send. Keystone's is never sent."),
    cfg.StrOpt("ca_file", help="The authorities to trust for HTTPS, instead of the usual ones."),
)
CATALOG_OPTS = (
    _TIMEOUT,
    cfg.ListOpt(
        "interfaces",
        default=["internal", "public"],
        help="The kinds of endpoint to take from Keystone's catalog, in order of preference.",
    ),
    cfg.StrOpt("region_name", help="The region to take from Keystone's catalog."),
)


class StatusError(TieredError):
    """A server's reply other than 200."""

    def __init__(self, server: str, status: int) -> None:
        remedy = "Look in its log"
        if status in (401, 403):
            remedy = "Check the credentials, and that they may read every project"
        elif 300 <= status < 400:
            remedy = "Give the address that it redirects to"
        super().__init__(f"{server} answered with HTTP {status}", remedy)
        self.status = status


class NotInCatalogError(TieredError):
    """The cloud has no such service."""


class CatalogService:
    """Takes paths and never links from replies, so Keystone's token goes to the catalog's URL."""

    def __init__(self, name: str, service_type: str, source: Source) -> None:
        self.name = name
        self._service_type = service_type
        self._source = source

    def ask(self, path: str, params: Mapping[str, Any] | None = None, body: object = None) -> Field:
        options = self._source.options
        endpoint = {
            "service_type": self._service_type,
            "interface": options.interfaces,
            "region_name": options.region_name,
        }
        return _receive(
            self.name,
            options.timeout,
            lambda: self._source.session().request(
                path,
                "GET" if body is None else "POST",
                json=body,
                params=params,
                headers=dict(_HEADERS),
                endpoint_filter=endpoint,
                timeout=options.timeout,
                stream=True,
                redirect=False,
                raise_exc=False,
                # Logging would read the whole body, whatever its size.
                log=False,
            ),
        )


def ask_url(
    url: str, source: Source, params: Mapping[str, str] | None = None, body: Any = None
) -> Field:
    options = source.options
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise TieredError(
            f"[{source.group}] has a URL that is not plain HTTP or HTTPS",
            "Write it as https://HOST/PATH, and put any secret in the option 'token'",
        )
    token = options.token or ""
    if not (token.isascii() and token.isprintable()):
        raise TieredError(f"[{source.group}] token is not one line of ASCII", "Copy it again")
    return _receive(
        name_of(url),
        options.timeout,
        lambda: requests.request(
            "GET" if body is None else "POST",
            url,
            json=body,
            params=params,
            headers=_HEADERS | ({"Authorization": f"Bearer {token}"} if token else {}),
            verify=options.ca_file or True,
            timeout=options.timeout,
            stream=True,
            allow_redirects=False,
        ),
    )


def name_of(url: str) -> str:
    return url.partition("?")[0]


def listed(value: Field) -> list[Field]:
    """A list that must be there: an error page in JSON does not mean 'none'."""
    if not value:
        value.fail("a list is missing", "Send one, even if it is empty")
    return value.items()


def paged(server: str, ask: Callable[[str | None], list[Field]], key: str) -> Iterator[Field]:
    """Asks until a page is empty, since a server may cap pages below the size asked for."""
    marker = None
    seen: set[str] = set()
    while page := ask(marker):
        yield from page
        marker = page[-1][key].text()
        if marker in seen or len(seen) >= MOST_PAGES:
            raise endless(server)
        seen.add(marker)


def batches(items: Sequence[_T], size: int) -> Iterator[Sequence[_T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def endless(server: str) -> TieredError:
    return TieredError(f"the pages of {server} never end", "Check that it obeys 'marker'")


@contextmanager
def reply_of(server: str) -> Iterator[None]:
    """Says whose reply a bad value was in, and where."""
    try:
        yield
    except FieldError as error:
        where = "/".join(map(str, error.location)) or "the top"
        cause = f"the reply of {server} is wrong at {shown(where)}: {error.cause}"
        raise TieredError(cause, error.remedy) from None


def _receive(server: str, timeout: int, send: Callable[[], requests.Response]) -> Field:
    deadline = time.monotonic() + timeout
    body = bytearray()
    try:
        with closing(send()) as response:
            if response.status_code != 200:
                raise StatusError(server, response.status_code)
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                body += chunk
                if len(body) > _LARGEST:
                    cause = f"{server} sent more than {_LARGEST >> 20} MiB"
                    raise TieredError(cause, "Check the address, or have it send smaller pages")
                if time.monotonic() > deadline:
                    raise TimeoutError
    except exceptions.EndpointNotFound:
        cause = f"Keystone's catalog has no endpoint for {server}"
        raise NotInCatalogError(cause, "Check the options interfaces and region_name") from None
    except (OSError, urllib3.exceptions.HTTPError, exceptions.ClientException) as error:
        # The messages of requests repeat the URL, whose query may hold a key.
        detail = error if isinstance(error, exceptions.ClientException) else type(error).__name__
        cause = f"{server} could not be asked: {detail}"
        raise TieredError(cause, "Check that it is up, and its address and credentials") from None
    try:
        return Field(json.loads(body), strict=False)
    except (ValueError, RecursionError):
        raise TieredError(f"the reply of {server} is not JSON", "Check the address") from None
