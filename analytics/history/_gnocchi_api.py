"""The few calls that reading makes to Gnocchi.

They go through gnocchiclient's adapter and not its managers, which parse each timestamp in Python
and cannot retry a single page.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import requests
from gnocchiclient import exceptions as client_errors
from gnocchiclient.v1.client import Client
from keystoneauth1 import exceptions as auth_errors
from keystoneauth1.http_basic import HTTPBasicAuth
from keystoneauth1.noauth import NoAuth
from keystoneauth1.session import Session

from analytics._session import TIMEOUT
from analytics.history._location import Address, gnocchi_address
from analytics.history._remote import (
    UnavailableError,
    fetch_json,
    misunderstood,
    persistently,
    unreachable,
)
from analytics.history._series import Points
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.times import DAY, format_time

_PAGE = 1000


class GnocchiApi:
    def __init__(self, address: Address | None, open_session: Callable[[], Session]) -> None:
        session = open_session()
        address = address or _find_in_catalog(session)
        self.url = address.url
        self.name = f"Gnocchi at {self.url}"
        self._timeout = session.timeout or TIMEOUT
        auth = session.auth or NoAuth()
        if address.login:
            auth = HTTPBasicAuth(username=address.login[0], password=address.login[1])
        self._adapter = Client(session, {"endpoint_override": self.url, "auth": auth}).api

    def live_resources(self) -> list[dict[str, Any]]:
        live = {"=": {"ended_at": None}}
        return self._list("POST", "v1/search/resource/generic", {"details": "true"}, live)

    def metrics(self) -> list[dict[str, Any]]:
        return self._list("GET", "v1/metric", {})

    def means(self, ids: Sequence[str], size: int, start: int, end: int) -> dict[str, Points]:
        """Several metrics in one call. One that Gnocchi leaves out of its reply is left out."""
        return self._evaluate(_means_of(ids), _range(size, start, end))

    def repeats(self, ids: Sequence[str], size: int, start: int, end: int) -> dict[str, Points]:
        """For each metric and day, how many of its points equal the one before."""
        unchanged = ["==", ["rateofchange", _means_of(ids)], 0]
        return self._evaluate(["resample", "sum", str(DAY), unchanged], _range(size, start, end))

    def mean(self, metric_id: str, size: int, start: int, end: int) -> Points:
        query = _range(size, start, end) | {"aggregation": "mean"}
        reply = self._call("GET", f"v1/metric/{metric_id}/measures", query)
        with self.understanding():
            return _points(reply)

    @contextmanager
    def understanding(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError):
            raise misunderstood(self.name) from None

    def _evaluate(self, operations: list[Any], query: dict[str, str]) -> dict[str, Points]:
        body = {"operations": operations}
        reply = self._call("POST", "v1/aggregates", query | {"fill": "dropna"}, body)
        with self.understanding():
            return {name: _points(by["mean"]) for name, by in reply["measures"].items() if by}

    def _list(
        self, method: str, path: str, query: dict[str, str], body: object = None
    ) -> list[dict[str, Any]]:
        """Pages are followed by marker, as behind a proxy their links can name the wrong host."""
        found: dict[str, dict[str, Any]] = {}
        query = query | {"limit": str(_PAGE), "sort": "id:asc"}
        while page := self._call(method, path, query, body):
            with self.understanding():
                # With details, Gnocchi shuffles neighbouring resources of one type within a page.
                last = max(each["id"] for each in page)
                # A proxy that drops the query would send the first page for ever.
                if last in found:
                    raise misunderstood(self.name)
                found |= {each["id"]: each for each in page}
                query["marker"] = last
        return list(found.values())

    def _call(self, method: str, path: str, query: dict[str, str], body: object = None) -> Any:
        def send() -> requests.Response:
            with _reaching(self.name):
                reply: requests.Response = self._adapter.request(
                    path,
                    method,
                    params=query,
                    json=body,
                    headers={"Accept": "application/json"},
                    timeout=self._timeout,
                    raise_exc=False,
                    # For its debug log, keystoneauth would parse every reply a second time.
                    log=False,
                )
            return reply

        return fetch_json(self.name, send)


def _find_in_catalog(session: Session) -> Address:
    remedy = "Give credentials for a cloud that has it, or write gnocchi:URL"
    if session.auth is None:
        raise TieredError("there are no credentials to find Gnocchi with", remedy)
    try:
        url = persistently(lambda: _endpoint(session))
    except auth_errors.CatalogException:
        url = None
    if not url:
        raise TieredError("the catalog has no 'metric' endpoint for this region", remedy)
    return gnocchi_address(url)


def _endpoint(session: Session) -> str | None:
    with _reaching("Keystone"):
        return session.get_endpoint(service_type="metric")


@contextmanager
def _reaching(server: str) -> Iterator[None]:
    """Any call may first have to ask Keystone for a token."""
    try:
        yield
    except auth_errors.CatalogException:
        raise
    except (client_errors.ClientException, auth_errors.ConnectionError) as error:
        raise unreachable(server, error) from None
    except (auth_errors.DiscoveryFailure, auth_errors.HttpServerError) as error:
        raise UnavailableError(
            f"Keystone gave no token: {str(error).rstrip('.')}", "Check its address and its log"
        ) from None
    except auth_errors.ClientException as error:
        raise TieredError(
            f"Keystone gave no token: {str(error).rstrip('.')}", "Check the credentials"
        ) from None


def _means_of(ids: Sequence[str]) -> list[Any]:
    return ["metric", *([each, "mean"] for each in ids)]


def _range(size: int, start: int, end: int) -> dict[str, str]:
    return {"granularity": str(size), "start": format_time(start), "stop": format_time(end)}


def _points(measures: list[list[Any]]) -> Points:
    stamps = pa.array(map(itemgetter(0), measures), pa.string(), size=len(measures))
    times = stamps.cast(pa.timestamp("s", "UTC")).cast(pa.int64()).to_numpy()
    values = np.array(list(map(itemgetter(2), measures)), np.float64)
    known = np.isfinite(values)
    return Points(times[known], values[known])
