"""The few calls that reading makes to Gnocchi.

They do not go through gnocchiclient's managers, which parse each timestamp in Python
and cannot retry a single page.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from analytics.common.arrays import Ints
from analytics.common.http import Client, find_endpoint, paged
from analytics.history.request import Address, gnocchi_address
from analytics.history.series import Points
from analytics.history.servers import understanding
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time

if TYPE_CHECKING:
    from keystoneauth1.session import Session

_PAGE = 1000
_NO_FILL = {"fill": "dropna"}


class GnocchiApi:
    def __init__(self, address: Address | None, open_session: Callable[[], Session]) -> None:
        session = open_session()
        address = address or _find_in_catalog(session)
        self.url = address.url
        self.name = f"Gnocchi at {self.url}"
        self._client = Client(
            self.name, self.url, session, login=address.login, authenticated=not address.login
        )

    def live_resources(self, since: int | None = None) -> list[dict[str, Any]]:
        """Those that have not ended or, given a time, that had not ended by then."""
        live: dict[str, Any] = {"=": {"ended_at": None}}
        if since is not None:
            live = {"or": [live, {">=": {"ended_at": format_time(since)}}]}
        return self._list("POST", "v1/search/resource/generic", {"details": "true"}, live)

    def metrics(self) -> list[dict[str, Any]]:
        return self._list("GET", "v1/metric", {})

    def means(self, ids: Sequence[str], size: int, start: int, end: int) -> dict[str, Points]:
        """Several metrics in one call. One that Gnocchi leaves out of its reply is left out."""
        body = {"operations": ["metric", *([each, "mean"] for each in ids)]}
        reply = self._call("POST", "v1/aggregates", _range(size, start, end) | _NO_FILL, body)
        with understanding(self.name):
            return {name: _points(by["mean"]) for name, by in reply["measures"].items() if by}

    def mean(self, metric_id: str, size: int, start: int, end: int) -> Points:
        query = _range(size, start, end) | {"aggregation": "mean"}
        reply = self._call("GET", f"v1/metric/{metric_id}/measures", query)
        with understanding(self.name):
            return _points(reply)

    def _list(
        self, method: str, path: str, query: dict[str, str], body: object = None
    ) -> list[dict[str, Any]]:
        def page(marker: str | None) -> tuple[list[tuple[str, dict[str, Any]]], str | None]:
            paging = {"limit": _PAGE, "sort": "id:asc", "marker": marker}
            reply = self._call(method, path, query | paging, body)
            with understanding(self.name):
                by_id = {each["id"]: each for each in reply}
                # With details, Gnocchi shuffles neighbouring resources of one type within a page.
                return list(by_id.items()), max(by_id, default=None)

        return list(dict(paged(self.name, page)).values())

    def _call(self, method: str, path: str, query: dict[str, Any], body: object = None) -> Any:
        # These POSTs only read.
        return self._client.request(method, path, query, body, retry=True)


def _find_in_catalog(session: Session) -> Address:
    remedy = "Give credentials for a cloud that has it, or write gnocchi:URL"
    if session.auth is None:
        raise TieredError("there are no credentials to find Gnocchi with", remedy)
    if not (url := find_endpoint(session, "metric")):
        raise TieredError("the catalog has no 'metric' endpoint for this region", remedy)
    return gnocchi_address(url)


def _range(size: int, start: int, end: int) -> dict[str, str]:
    return {"granularity": str(size), "start": format_time(start), "stop": format_time(end)}


def _points(measures: list[list[Any]]) -> Points:
    times = _times(measures[:1] + measures[-1:])
    size = measures[0][1] if measures else 0
    # Points come in order and on their grid, so if none is missing the ends give all the times.
    if size and size == int(size) and times[1] - times[0] == size * (len(measures) - 1):
        times = np.arange(times[0], times[1] + 1, int(size))
    else:
        times = _times(measures)
    values = np.fromiter(map(itemgetter(2), measures), np.float64, len(measures))
    known = np.isfinite(values)
    return Points(times[known], values[known])


def _times(measures: list[list[Any]]) -> Ints:
    stamps = pa.array(map(itemgetter(0), measures), pa.string(), size=len(measures))
    return np.asarray(stamps.cast(pa.timestamp("s", "UTC")).cast(pa.int64()).to_numpy())
