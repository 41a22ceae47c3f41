"""Gnocchi's answers, for the stand-in server."""

import time

from keystoneauth1.session import Session

from analytics.history.sources import HistorySource
from ceilometer_tiered.core.times import DAY, HOUR, format_time, parse_time

NOW = int(time.time()) // DAY * DAY
OLD, NEW = NOW - 5 * DAY, NOW - HOUR
FIVE_MINUTES = {"granularity": "0:05:00", "timespan": "30 days, 0:00:00"}
LOW = {"name": "low", "aggregation_methods": ["mean"], "definition": [FIVE_MINUTES]}


class Gnocchi:
    """Each metric is the only one of a resource, and both have the same id."""

    def __init__(self, server, cache):
        self.server, self.cache = server, cache
        self.points = {"a": {OLD: 1, NEW: 2}, "b": {OLD: 3}}
        self.policy, self.meter = LOW, "memory.usage"
        self.fault = lambda call: None
        server.answer = lambda call: self.fault(call) or self.answer(call)

    def answer(self, call):
        ids = [name for name in sorted(self.points) if name > call.query.get("marker", "")][:1]
        if call.path == "/v1/metric":
            return [{"id": name, "archive_policy": self.policy} for name in ids]
        if call.path == "/v1/search/resource/generic":
            common = {"type": "generic", "project_id": "p"}
            return [
                {"id": name, "original_resource_id": name, "metrics": {self.meter: name}} | common
                for name in ids
            ]
        if call.path != "/v1/aggregates":
            return self.measures(call.path.split("/")[3], call)
        operator, *metrics = call.body["operations"]
        if operator != "metric":
            return 400, {"description": "no such operation"}
        return {"measures": {name: {"mean": self.measures(name, call)} for name, _ in metrics}}

    def measures(self, name, call):
        start, stop = (parse_time(call.query[edge]) for edge in ("start", "stop"))
        points = sorted(self.points[name].items())
        return [[format_time(t), 300.0, value] for t, value in points if start - 300 < t < stop]

    def history(self, start=None, url=None, **options):
        location = f"gnocchi:{url or self.server.url}"
        source = HistorySource(
            [location], session=lambda: Session(timeout=0.5), cache=self.cache, **options
        )
        self.server.calls.clear()
        return source.read(start, None)

    def read(self, *arguments, **options):
        return {
            series.key.resource_id: dict(zip(series.times.tolist(), series.values, strict=True))
            for series in self.history(*arguments, **options)
        }

    def asked(self, name):
        return {call.query[name] for call in self.server.calls if name in call.query}
