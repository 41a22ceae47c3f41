"""Where history is: in files, in Gnocchi or in Prometheus."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ceilometer_tiered.core import TieredError

_GNOCCHI = "gnocchi:"
_URL = re.compile(r"https?://", re.IGNORECASE)
_ANY_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):(?://|https?:)", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """A server's address. The URL has no user or password in it, so it is safe to show."""

    url: str
    login: tuple[str, str] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class InGnocchi:
    """History in Gnocchi. Without an address, it is found in the catalog."""

    address: Address | None = None


@dataclass(frozen=True)
class InPrometheus:
    address: Address


def parse_location(text: str) -> Path | InGnocchi | InPrometheus:
    if text.lower().startswith(_GNOCCHI):
        url = text[len(_GNOCCHI) :].strip()
        return InGnocchi(gnocchi_address(url) if url else None)
    if _URL.match(text):
        return InPrometheus(_address(text.strip(), "https://HOST:9090", "/api/v1"))
    if scheme := _ANY_SCHEME.match(text):
        raise TieredError(
            f"history cannot be read from a {scheme[1]}: address",
            "Give a file, a folder, gnocchi:, gnocchi:URL or Prometheus' http(s) URL",
        )
    return Path(text)


def gnocchi_address(url: str) -> Address:
    return _address(url, "gnocchi:https://HOST:8041", "/v1")


def _address(url: str, example: str, api_root: str) -> Address:
    # The URL is not quoted, since in a malformed one there is no telling where the password is.
    malformed = TieredError(
        "the address of the history is malformed",
        f"Write it like {example}, with no query, and percent-encode any user and password",
    )
    try:
        parts = urlsplit(url)
        usable = _URL.match(url) and parts.hostname and parts.port != 0
    except ValueError:
        raise malformed from None
    if not usable or parts.query or parts.fragment or "@" in parts.path:
        raise malformed
    path = parts.path.rstrip("/").removesuffix(api_root)
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return Address(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}", login)
