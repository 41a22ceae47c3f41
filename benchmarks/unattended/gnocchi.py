"""A stand-in for Gnocchi's API on loopback, which can fail in part and in whole."""

import json
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
from werkzeug import Request, Response
from werkzeug.serving import make_server

from analytics.common.arrays import Floats, Ints
from benchmarks.unattended.cloud import INTERVAL, Instance, SimulatedSeries
from ceilometer_tiered.core.times import format_time, parse_time


def policy_of(granularity: int) -> dict[str, Any]:
    kept = {"granularity": str(timedelta(seconds=granularity)), "timespan": "30 days, 0:00:00"}
    return {"name": "low", "aggregation_methods": ["mean"], "definition": [kept]}


class SimulatedGnocchi:
    def __init__(self, instances: Callable[[], list[Instance]]) -> None:
        self._instances = instances
        self.is_down = self.refuses_most = self.omits_some = False
        self._server = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Request) -> Response:
        body = request.get_json(silent=True)
        if self.is_down:
            return Response("{}", 404)
        listed = [each for n, each in enumerate(self._instances()) if n % 3 or not self.omits_some]
        series = {_id(each): each for instance in listed for each in instance.series}
        if request.path == "/v1/metric":
            policy = policy_of(INTERVAL)
            return _page(request, [{"id": name, "archive_policy": policy} for name in series])
        if request.path == "/v1/search/resource/generic":
            return _page(request, list(map(_resource, listed)))
        operator, *metrics = body["operations"] if body else ("one", [request.path.split("/")[3]])
        if operator not in ("metric", "one"):
            return Response("{}", 400)
        names = [metric[0] for metric in metrics]
        if self.refuses_most and not set(names) <= set(sorted(series)[::12]):
            return Response("{}", 400)
        if not body:
            return Response(_measures(series[names[0]], request))
        parts = (f'"{name}": {{"mean": {_measures(series[name], request)}}}' for name in names)
        return Response(f'{{"measures": {{{",".join(parts)}}}}}')


def _id(series: SimulatedSeries) -> str:
    return "-".join(series.facts.key)


def _resource(instance: Instance) -> dict[str, Any]:
    metrics = {each.facts.key.meter: _id(each) for each in instance.series}
    names = {"id": instance.id, "original_resource_id": instance.id}
    return names | {"type": "instance", "project_id": "project", "metrics": metrics}


def _page(request: Request, items: list[dict[str, Any]]) -> Response:
    return Response(json.dumps([] if "marker" in request.args else items))


def _measures(series: SimulatedSeries, request: Request) -> str:
    start, stop = (parse_time(request.args[edge]) for edge in ("start", "stop"))
    granularity = int(request.args["granularity"])
    return write_measures(*series.stored(start, stop, granularity), granularity)


def write_measures(times: Ints, values: Floats, granularity: int) -> str:
    """As JSON. Going through lists and an encoder would take most of the simulation's time."""
    points = zip(map(_stamp, times.tolist()), values.astype(np.int64).tolist(), strict=True)
    return f"[{','.join(f'[{stamp},{granularity},{value}]' for stamp, value in points)}]"


@cache
def _stamp(time: int) -> str:
    return f'"{format_time(time)}"'
