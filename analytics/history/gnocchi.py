"""History from Gnocchi: many metrics to a call, and only what the cache lacks."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from keystoneauth1.session import Session

from analytics.common.http import RefusedError
from analytics.history.gnocchi_api import GnocchiApi
from analytics.history.request import DEFAULT_SPAN, UNSETTLED, Address, Request
from analytics.history.series import (
    NO_POINTS,
    RISES_PER_FALL,
    History,
    Points,
    SeriesHistory,
    between,
    overlay,
    rises_and_falls,
)
from analytics.history.servers import SAMPLES_AT_ONCE, Cache, CacheEntry, in_parallel, understanding
from analytics.history.spill import in_batches
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey, flatten_metadata
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK

LOG = logging.getLogger(__name__)

# A call is kept short, since it holds one of the API's workers and must end within the timeout.
_POINTS_A_CALL = 50_000
_METRICS_A_CALL = 100
# Metrics share a call only if they start together, so starts are rounded down.
_START_ROUNDING = 6 * HOUR
# With this many refusals and no answer, the fault is Gnocchi's and not a resource's.
_MOST_REFUSALS = 40
_MOST_NAMED = 10
_PROBES = 5
# Below these names, stock meters are gauges unless STOCK_KINDS says otherwise.
_STOCK_FAMILIES = frozenset(
    {"disk", "hardware", "image", "memory", "power", "radosgw", "storage", "vcpus", "volume"}
)

Document = Mapping[str, Any]

# With no start given, this much fine history is worth more than eight weeks of coarse.
_ENOUGH = 4 * WEEK
_CONTAINER_METERS = ("storage.containers.", "radosgw.containers.")
_BOOKKEEPING = frozenset(
    {"id", "original_resource_id", "type", "metrics", "project_id", "user_id", "creator"}
    | {"created_by_project_id", "created_by_user_id", "started_at", "ended_at"}
    | {"revision_start", "revision_end"}
)
# Ceilometer's gnocchi_resources.yaml, read backwards. Other attributes keep their names.
_SAMPLE_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "instance": {
        "host": ("instance_host",),
        "flavor_id": ("flavor.id",),
        "flavor_name": ("instance_type", "flavor.name"),
        "server_group": ("user_metadata.server_group",),
    },
    "instance_disk": {"name": ("disk_name",)},
    "instance_network_interface": {"name": ("vnic_name",)},
    "host": {"host_name": ("host",)},
}
_DEVICES = ("instance_disk", "instance_network_interface")
_DURATION = re.compile(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")


@dataclass(frozen=True)
class Metric:
    id: str
    facts: Facts
    granularity: int
    # What the archive policy keeps. Only the add-on answers for any other granularity.
    kept: int
    has_rate: bool


@dataclass(frozen=True)
class _Known:
    """What the cache has of a metric. From `start` to `settled`, it is final."""

    metric: Metric
    points: Points
    start: int
    settled: int


@dataclass(frozen=True)
class _Batch:
    members: list[_Known]
    granularity: int
    start: int

    @property
    def ids(self) -> list[str]:
        return [known.metric.id for known in self.members]


def read_gnocchi(
    address: Address | None, session: Callable[[], Session], cache: Path | None, request: Request
) -> Iterator[SeriesHistory]:
    """Each series, some metrics at a time."""
    api = GnocchiApi(address, session)
    metrics = sorted(_metrics_to_read(api, request), key=lambda each: each.facts.key[::-1])
    reader, (start, end) = _GnocchiReader(api, Cache(cache, api.url), request), request.span
    rated = {metric.facts.key.meter for metric in metrics if metric.has_rate}
    kinds = dict(STOCK_KINDS)
    for part in in_batches(((m, (end - start) // m.granularity) for m in metrics), SAMPLES_AT_ONCE):
        history = reader.read(part)
        for meter in (rated & {series.key.meter for series in history}) - kinds.keys():
            kinds[meter] = _kind_of(meter, history)
        yield from (replace(s, kind=kinds.get(s.key.meter, Kind.GAUGE)) for s in history)


def _metrics_to_read(api: GnocchiApi, request: Request) -> list[Metric]:
    resources, metrics = api.live_resources(request.span[0]), api.metrics()
    with understanding(api.name):
        if not request.with_ended:
            # Gnocchi also ends a resource by itself, if it is set to and the metrics are silent.
            if ended := [
                SeriesKey(resource["original_resource_id"], meter)
                for resource in resources
                for meter in resource["metrics"]
                if resource.get("ended_at") and request.takes_meter(meter)
            ]:
                _warn_of(ended, "are left out, as Gnocchi has their resources as ended")
            resources = [resource for resource in resources if not resource.get("ended_at")]
        chosen = choose_metrics(resources, metrics, request)
    return _as_answered(api, chosen, request.span[1])


def _as_answered(api: GnocchiApi, metrics: list[Metric], end: int) -> list[Metric]:
    """The metrics, at their policy's granularity where Gnocchi refuses the one that is wanted.

    A few of each meter are tried, so that a stock Gnocchi is not asked twice for every metric.
    """

    def answers(metric: Metric) -> bool:
        try:
            api.mean(metric.id, metric.granularity, end - metric.granularity, end)
        except RefusedError:
            return False
        return True

    unkept = defaultdict(list)
    for metric in metrics:
        if metric.granularity != metric.kept:
            unkept[metric.facts.key.meter].append(metric)
    refused = {meter for meter, each in unkept.items() if not any(map(answers, each[:_PROBES]))}
    if refused:
        LOG.warning(
            "Gnocchi has no mean every %d s of these, so their archive policy's finest is read: %s",
            metrics[0].granularity,
            ", ".join(sorted(refused)),
        )
    return [replace(m, granularity=m.kept) if m.facts.key.meter in refused else m for m in metrics]


def _warn_of(keys: Collection[SeriesKey], what: str) -> None:
    named = ", ".join(map(str, sorted(keys)[:_MOST_NAMED]))
    more = f" and {len(keys) - _MOST_NAMED} more" if len(keys) > _MOST_NAMED else ""
    LOG.warning("%d series %s: %s%s", len(keys), what, named, more)


class _GnocchiReader:
    def __init__(self, api: GnocchiApi, cache: Cache, request: Request) -> None:
        self._api = api
        self._cache = cache
        self._start, self._end = request.span
        self._oldest_kept = min(self._start, request.now - DEFAULT_SPAN)
        self._refusals: list[tuple[Metric, RefusedError]] = []
        self._answered = False

    def read(self, metrics: list[Metric]) -> History:
        # The add-on has nothing from before it was enabled, so what the policy keeps comes first.
        kept = [replace(m, granularity=m.kept) for m in metrics if m.granularity != m.kept]
        batches = [b for each in (kept, metrics) for b in self._batches(map(self._recall, each))]
        parts = in_parallel(self._read_batch, batches, "reading Gnocchi")
        history = between(list(chain.from_iterable(parts)), self._start, self._end)
        self._cache.prune()
        refused = {metric.facts.key for metric, _ in self._refusals}
        if refused:
            error = self._refusals[0][1]
            if not self._answered:
                raise error
            _warn_of(refused, f"could not be read, and have only what was cached ({error.cause})")
            self._refusals.clear()
        read = {series.key for series in history}
        if empty := {metric.facts.key for metric in metrics} - read - refused:
            _warn_of(empty, "are left out, as Gnocchi gave no points for that time")
        return history

    def _batches(self, members: Iterable[_Known]) -> list[_Batch]:
        groups = defaultdict(list)
        for known in members:
            start = max(known.start, known.settled - known.settled % _START_ROUNDING)
            groups[known.metric.granularity, start].append(known)
        batches = []
        for (granularity, start), group in groups.items():
            fitting = _POINTS_A_CALL * granularity // max(1, self._end - start)
            size = min(_METRICS_A_CALL, fitting) or 1
            for first in range(0, len(group), size):
                batches.append(_Batch(group[first : first + size], granularity, start))
        return batches

    def _recall(self, metric: Metric) -> _Known:
        entry = self._cache.load(metric.id, metric.granularity)
        if entry is None:
            return _Known(metric, NO_POINTS, self._start, self._start)
        start, settled = entry.note
        if not start <= self._start <= settled:
            start = settled = self._start
        return _Known(metric, Points(entry.times, entry.values), start, settled)

    def _read_batch(self, batch: _Batch) -> History:
        if batch.start >= self._end:
            self._answered = True
            return [_series(known.metric, known.points) for known in batch.members]
        try:
            reply = self._api.means(batch.ids, batch.granularity, batch.start, self._end)
            self._answered = True
        except RefusedError:
            reply = {}
        history = []
        for known in batch.members:
            fresh = reply.get(known.metric.id, NO_POINTS)
            # One bad metric can fail or empty a whole call, so each is given a call of its own.
            if not len(fresh.times):
                fresh = self._read_alone(known.metric, batch.start)
            history.append(_series(known.metric, self._remember(known, fresh)))
        return history

    def _read_alone(self, metric: Metric, start: int) -> Points:
        try:
            points = self._api.mean(metric.id, metric.granularity, start, self._end)
        except RefusedError as error:
            if metric.granularity == metric.kept:
                self._refusals.append((metric, error))
            if len(self._refusals) >= _MOST_REFUSALS and not self._answered:
                raise
            return NO_POINTS
        self._answered = True
        return points

    def _remember(self, known: _Known, fresh: Points) -> Points:
        if not len(fresh.times):
            return known.points
        times, values = overlay([known.points, fresh])
        # Counted from the newest point and not from now, so that a backlog is asked for again.
        settled = max(known.settled, int(fresh.times.max()) - UNSETTLED)
        kept = times >= self._oldest_kept
        note = (max(known.start, self._oldest_kept), settled)
        entry = CacheEntry(note, times[kept], values[kept])
        self._cache.save(entry, known.metric.id, known.metric.granularity)
        return Points(times, values)


def _series(metric: Metric, points: Points) -> SeriesHistory:
    return SeriesHistory(metric.facts, Kind.GAUGE, points.times, points.values)


def _kind_of(meter: str, history: History) -> Kind:
    """A policy with rate:mean suggests a counter, but some sites give one policy to every meter."""
    rises, falls = rises_and_falls(each.values for each in history if each.key.meter == meter)
    is_counter = meter.split(".")[0] not in _STOCK_FAMILIES and rises > RISES_PER_FALL * falls
    return Kind.CUMULATIVE if is_counter else Kind.GAUGE


def choose_metrics(
    resources: Sequence[Document], metrics: Sequence[Document], request: Request
) -> list[Metric]:
    policies = {metric["id"]: metric["archive_policy"] for metric in metrics}
    instances = {each["id"]: each for each in resources if each["type"] == "instance"}
    sizes: dict[str, int | None] = {}
    unfit = defaultdict(set)
    chosen = []
    for resource in resources:
        metadata = _metadata(resource)
        if resource["type"] in _DEVICES and (owner := instances.get(resource.get("instance_id"))):
            metadata = _metadata(owner) | metadata
        for meter, metric_id in resource["metrics"].items():
            facts = Facts(_key(resource, meter), resource["project_id"], metadata)
            # A metric can be deleted between the two listings.
            if not (policy := policies.get(metric_id)) or not request.takes(facts):
                continue
            if policy["name"] not in sizes:
                sizes[policy["name"]] = _granularity(policy, request)
            if size := sizes[policy["name"]]:
                has_rate = "rate:mean" in policy["aggregation_methods"]
                chosen.append(Metric(metric_id, facts, request.granularity or size, size, has_rate))
            else:
                unfit[policy["name"]].add(meter)
    for name, meters in sorted(unfit.items()):
        left_out = ", ".join(sorted(meters))
        LOG.warning("archive policy %r keeps no mean, so these are left out: %s", name, left_out)
    return chosen


def _key(resource: Document, meter: str) -> SeriesKey:
    """A metric's series.

    Gnocchi hashes an id that is not a UUID, after the publisher has turned '/' into '_'.
    """
    name = resource["original_resource_id"]
    if meter.startswith(_CONTAINER_METERS):
        project = resource["project_id"]
        if not (project and name.startswith(f"{project}_")):
            project = name.partition("_")[0]
        if name != project:
            name = f"{project}/{name[len(project) + 1 :]}"
    return SeriesKey(name, meter)


def _metadata(resource: Document) -> dict[str, str]:
    names = _SAMPLE_NAMES.get(resource["type"], {})
    return flatten_metadata(
        {
            name: value
            for attribute, value in resource.items()
            if attribute not in _BOOKKEEPING
            for name in names.get(attribute, (attribute,))
        }
    )


def _granularity(policy: Document, request: Request) -> int | None:
    """The one that is asked for, or else the finest.

    Unasked, it is the finest that reaches back to the start, or the one that reaches furthest.
    """
    reaches = {
        int(size): _seconds(item["timespan"]) if item.get("timespan") else math.inf
        for item in policy["definition"]
        if (size := _seconds(item["granularity"])).is_integer()
    }
    if "mean" not in policy["aggregation_methods"] or not reaches:
        return None
    if request.granularity:
        return request.granularity if request.granularity in reaches else min(reaches)
    start, end = request.span
    needed: float = request.now - (end - _ENOUGH if request.start is None else start)
    # "The last 30 days" is a little over 30 days by the time that it is asked for.
    needed = min(0.99 * needed, max(reaches.values()))
    return min(size for size, reach in reaches.items() if reach >= needed)


def _seconds(text: str) -> float:
    """A duration in seconds. Gnocchi writes a duration as Python prints one: '30 days, 0:00:00'."""
    if not (found := _DURATION.fullmatch(text)):
        raise ValueError(text)
    units = (DAY, HOUR, MINUTE, 1)
    return sum(float(part or 0) * unit for part, unit in zip(found.groups(), units, strict=True))
