"""What is asked of history: where it is, which part is wanted, and what its files do not say."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Facts, Kind, TieredError
from ceilometer_tiered.core.times import DAY, WEEK

_GNOCCHI = "gnocchi:"
_URL = re.compile(r"https?://", re.IGNORECASE)
_ANY_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):(?://|https?:)", re.IGNORECASE)

# Tells the user of a guess, or of something left out.
Notify = Callable[[str], None]

KINDS = {str(kind): kind for kind in Kind} | {"counter": Kind.CUMULATIVE}

DEFAULT_SPAN = 8 * WEEK
# A backlog arrives hours late, so what is newer than this may still change.
UNSETTLED = DAY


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


@dataclass(frozen=True)
class Dialect:
    zone: ZoneInfo | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    resource: str | None = None
    meter: str | None = None
    # Globs of meters, each with the type of those that state none. The first that fits counts.
    kinds: tuple[tuple[str, Kind], ...] = ()
    # Roles, each with the header or the number of a column.
    columns: tuple[tuple[str, str], ...] = ()
    sheets: tuple[str, ...] = ()


class CellError(TieredError):
    """A bad cell. The file's reader turns its row, counted from 0, into a line."""

    def __init__(self, row: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.row = row

    @classmethod
    def refuse(cls, rows: Any, cause: str, remedy: str) -> None:
        """Raise one for the first row of a mask, if it has any."""
        if rows.any():
            raise cls(int(rows.argmax()), cause, remedy)


class DoubtError(CellError):
    """A cell that could mean two things, unless another settles it."""


@dataclass(frozen=True)
class Request:
    start: int | None
    end: int | None
    now: int
    meters: Sequence[str] = ()
    wanted: Callable[[Facts], bool] | None = None
    granularity: int | None = None
    with_ended: bool = False

    @property
    def span(self) -> tuple[int, int]:
        """What to ask a server for."""
        end = self.now + 1 if self.end is None else min(self.end, self.now + 1)
        return max(0, end - DEFAULT_SPAN) if self.start is None else self.start, end

    def takes_meter(self, meter: str) -> bool:
        return not self.meters or any(fnmatchcase(meter, glob) for glob in self.meters)

    def takes(self, facts: Facts) -> bool:
        return self.takes_meter(facts.key.meter) and (self.wanted is None or self.wanted(facts))
