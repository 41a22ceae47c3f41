"""How sources ask a service in Keystone's catalog, or a URL, and read its JSON."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

from keystoneauth1.session import Session
from oslo_config import cfg

from analytics.common.http import Client, HttpError, find_endpoint, paged
from analytics.profile_sources.source import Source, shown
from ceilometer_tiered.core import Field, FieldError, TieredError

_T = TypeVar("_T")

_MOST_MIB = 64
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


class NotInCatalogError(HttpError):
    """The cloud has no such service."""


class CatalogService:
    """A service in the catalog. It follows no links, so Keystone's token goes nowhere else."""

    def __init__(self, name: str, service_type: str, source: Source, version: str = "") -> None:
        """`version` is a last part of the URL that the catalog may or may not give."""
        self.name = name
        self._version = version
        self._service_type = service_type
        self._source = source

    def ask(
        self,
        path: str,
        params: Mapping[str, Any] | None = None,
        body: object = None,
        *,
        retry: bool = False,
    ) -> Field:
        options, session = self._source.options, self._source.session()
        wanted = {"interface": options.interfaces, "region_name": options.region_name}
        if not (url := find_endpoint(session, self._service_type, **wanted)):
            cause = f"Keystone's catalog has no endpoint for {self.name}"
            raise NotInCatalogError(cause, "Check the options interfaces and region_name")
        if self._version:
            url = url.rstrip("/").removesuffix(self._version) + self._version
        client = Client(self.name, url, session, timeout=options.timeout, most_mib=_MOST_MIB)
        method = "GET" if body is None else "POST"
        return Field(client.request(method, path, params, body, retry=retry), strict=False)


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
    session = Session(verify=options.ca_file or True, timeout=options.timeout)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client = Client(name_of(url), url, session, most_mib=_MOST_MIB, headers=headers)
    method = "GET" if body is None else "POST"
    with closing(session.session):
        return Field(client.request(method, "", params, body), strict=False)


def name_of(url: str) -> str:
    return url.partition("?")[0]


def listed(value: Field) -> list[Field]:
    """A list that must be there: an error page in JSON does not mean 'none'."""
    if not value:
        value.fail("a list is missing", "Send one, even if it is empty")
    return value.items()


def listing(server: str, ask: Callable[[str | None], list[Field]], key: str) -> Iterator[Field]:
    """Every item of a listing. It ends at an empty page, since a server may cap page sizes."""

    def page(marker: str | None) -> tuple[list[Field], str | None]:
        items = ask(marker)
        return items, items[-1][key].text() if items else None

    return paged(server, page)


def batches(items: Sequence[_T], size: int) -> Iterator[Sequence[_T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@contextmanager
def reply_of(server: str) -> Iterator[None]:
    """Says whose reply a bad value was in, and where."""
    try:
        yield
    except FieldError as error:
        where = "/".join(map(str, error.location)) or "the top"
        cause = f"the reply of {server} is wrong at {shown(where)}: {error.cause}"
        raise TieredError(cause, error.remedy) from None
