"""Asking Gnocchi whether it is up, whether it fills, and whether it has what agents saw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any
from urllib.parse import quote

from gnocchiclient import exceptions
from gnocchiclient.v1.client import Client

from analytics.rollout import add_on_faults
from analytics.service._context import Context
from analytics.service._links.problems import Link, LinkProblem
from analytics.service._links.readings import Comparison, compare, due_readings
from analytics.service._results import Json
from ceilometer_tiered.core.restore import Sink, parse_sink
from ceilometer_tiered.core.times import as_timestamp
from ceilometer_tiered.delivery import RunningPipeline, RunningPublisher, SeenSeries
from ceilometer_tiered.diagnostics import describe, listing


def gnocchi_publishers(pipelines: Sequence[RunningPipeline]) -> list[RunningPublisher]:
    return [each for pipeline in pipelines for each in pipeline.publishers if each.policies]


def unreachable(error: Exception) -> LinkProblem:
    what = f"Gnocchi cannot be read: {describe(error)}"
    return LinkProblem(Link.GNOCCHI, what, "Check its API, and the service's [service_credentials]")


class Gnocchi:
    def __init__(self, context: Context, publishers: Sequence[RunningPublisher]) -> None:
        self._now = context.now
        self._delay = context.conf.agents.longest_delay
        self._client = Client(session=context.session())
        self._sinks = [(each, parse_sink(each.url)) for each in publishers]

    def archive_policies(self) -> list[Json]:
        return list(self._client.archive_policy.list())

    def add_on_problems(self) -> Iterator[LinkProblem]:
        if any(sink.fill for _, sink in self._sinks):
            for each in add_on_faults(self._client, self._now()):
                yield LinkProblem(Link.ADD_ON, each.what, each.remedy)

    def compare(self, seen: Sequence[SeenSeries]) -> Json:
        """The counts of one agent's readings, and the meters of those that are at fault."""
        found = [(each.meter, self._compare(each)) for each in seen]
        counts = {k: sum(getattr(each, k) for _, each in found) for k in asdict(Comparison())}
        return counts | {"meters": [meter for meter, each in found if each.missing or each.wrong]}

    def _compare(self, series: SeenSeries) -> Comparison:
        sink = self._sink_of(series)
        if not sink or not (due := due_readings(series, sink, self._now() - self._delay)):
            return Comparison()
        points = self._points(series, due[0].time - series.interval, due[-1].time + series.interval)
        if not points:
            return Comparison(len(due), len(due))
        finest = min(granularity for _, granularity, _ in points)
        means = {
            datetime.fromisoformat(start).timestamp(): mean
            for start, granularity, mean in points
            if granularity == finest
        }
        with_values = not sink.fast and sink.restores(series.meter)
        return compare(due, series.interval, finest, means, with_values)

    def _sink_of(self, series: SeenSeries) -> Sink | None:
        for publisher, sink in self._sinks:
            is_filtered = series.project_id and series.project_id == publisher.filtered_project
            if series.meter in publisher.policies and not is_filtered:
                return sink
        return None

    def _points(self, series: SeenSeries, start: float, stop: float) -> list[Any]:
        resource = quote(series.resource_id.replace("/", "_"), safe="")
        path = f"v1/resource/generic/{resource}/metric/{quote(series.meter, safe='')}/measures"
        query = {"start": as_timestamp(max(0, start)), "stop": as_timestamp(stop)}
        try:
            return list(self._client.api.get(path, params=query).json())
        except exceptions.NotFound:
            return []


def reading_problems(by_agent: Mapping[str, Json]) -> Iterator[LinkProblem]:
    faulty = {name: each for name, each in by_agent.items() if each["meters"]}
    if faulty:
        compared, missing, wrong = (
            sum(each[name] for each in by_agent.values()) for name in asdict(Comparison())
        )
        meters = listing(meter for each in faulty.values() for meter in each["meters"])
        yield LinkProblem(
            Link.READINGS,
            f"of {compared} readings that agents took, Gnocchi lacks {missing} and has {wrong} "
            f"wrong: {meters}, from {listing(faulty)}",
            "Mend any other problem first. Then see the notification agents' queue and logs, "
            "and 'gnocchi status' for metricd's backlog",
        )
