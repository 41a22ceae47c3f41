"""What the service asks of Gnocchi besides history: its add-on, and one series' points."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from analytics.common.http import Client, StatusError, find_endpoint
from analytics.service.context import Context
from analytics.service.options import CREDENTIALS
from analytics.service.results import Json
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.times import format_time, parse_time
from ceilometer_tiered.node.gnocchi import seconds_in

ADD_ON_PROBES = 16

_TIMEOUT = 10


class Gnocchi:
    def __init__(self, context: Context) -> None:
        session = context.session()
        if session.auth is None:
            raise TieredError(
                "the service has no credentials to ask Gnocchi with",
                f"Copy [{CREDENTIALS}] from ceilometer.conf",
            )
        if not (url := find_endpoint(session, "metric")):
            raise TieredError("the catalog has no Gnocchi", f"Check [{CREDENTIALS}] region_name")
        self._client = Client("Gnocchi", url.rstrip("/"), session, timeout=_TIMEOUT)

    def add_on_answers(self) -> list[Json | None]:
        """The add-on's state, or None from a worker without it. Each call may meet another."""
        client = replace(self._client, headers={"Connection": "close"})
        return [_unless_missing(client, "v1/tiered") for _ in range(ADD_ON_PROBES)]

    def has_point(self, key: SeriesKey, time: int) -> bool:
        metric = self._metric(key)
        return bool(metric and self._measures(metric, time, time + 1)[1])

    def points(self, key: SeriesKey, start: int, stop: int, tick: int | None) -> tuple[int, Any]:
        """A granularity and its points by time: the tick's if there are any, or else the finest."""
        if metric := self._metric(key):
            with suppress(StatusError):
                if tick and (found := self._measures(metric, start, stop, tick))[1]:
                    return found
            if (found := self._measures(metric, start, stop))[1]:
                return found
        raise TieredError("Gnocchi has no recent point of it", "Check that an agent polls it")

    def _metric(self, key: SeriesKey) -> Any:
        # Ceilometer's publisher makes this replacement.
        named = {"=": {"original_resource_id": key.resource_id.replace("/", "_")}}
        path, oldest_first = "v1/search/resource/generic", {"sort": "started_at:asc"}
        for each in self._client.request("POST", path, oldest_first, named):
            if key.meter in each["metrics"]:
                return _unless_missing(self._client, f"v1/metric/{each['metrics'][key.meter]}")
        return None

    def _measures(
        self, metric: Json, start: int, stop: int, granularity: int | None = None
    ) -> tuple[int, Any]:
        policy = metric["archive_policy"]
        methods = policy["aggregation_methods"]
        finest = granularity or min(
            seconds_in(each["granularity"]) for each in policy["definition"]
        )
        query = {
            "start": format_time(start),
            "stop": format_time(stop),
            "granularity": finest,
            "aggregation": "mean" if "mean" in methods else min(methods, key=len),
        }
        measures = self._client.request("GET", f"v1/metric/{metric['id']}/measures", query)
        return max(1, int(finest)), {parse_time(at): value for at, _, value in measures}


def _unless_missing(client: Client, path: str) -> Any:
    try:
        return client.request("GET", path)
    except StatusError as error:
        if error.status != 404:
            raise
        return None
