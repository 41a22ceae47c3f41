"""History from Gnocchi: many metrics to a call, and only what the cache lacks."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from keystoneauth1.session import Session

from analytics.history._files.collector import RISES_PER_FALL
from analytics.history._location import Address
from analytics.history._servers.asking import in_parallel, understanding
from analytics.history._servers.cache import Cache, CacheEntry
from analytics.history._servers.gnocchi.api import GnocchiApi
from analytics.history._servers.gnocchi.metrics import Metric, choose_metrics
from analytics.history._servers.gnocchi.sparse import SparseGnocchiApi
from analytics.history._servers.gnocchi.steady import (
    Span,
    may_save,
    spans_around,
    steady_spans,
    with_steady,
)
from analytics.history._servers.request import DEFAULT_SPAN, UNSETTLED, Request
from analytics.history.series import NO_POINTS, History, Points, SeriesHistory, between, overlay
from analytics.http import RefusedError
from ceilometer_tiered.core import STOCK_KINDS, Kind, SeriesKey
from ceilometer_tiered.core.times import HOUR
from gnocchi_tiered import HEARTBEAT_METRIC

LOG = logging.getLogger(__name__)

# A call is kept short, since it holds one of the API's workers and must end within the timeout.
_POINTS_A_CALL = 50_000
_POINTS_A_COUNT = 500_000
_METRICS_A_CALL = 100
# Metrics share a call only if they start together, so starts are rounded down.
_START_ROUNDING = 6 * HOUR
# With this many refusals and no answer, the fault is Gnocchi's and not a resource's.
_MOST_REFUSALS = 40
_MOST_NAMED = 10
# Below these names, stock meters are gauges unless STOCK_KINDS says otherwise.
_STOCK_FAMILIES = frozenset(
    {"disk", "hardware", "image", "memory", "power", "radosgw", "storage", "vcpus", "volume"}
)


@dataclass(frozen=True)
class _Known:
    """What the cache has of a metric. From `start` to `settled`, it is final."""

    metric: Metric
    points: Points
    start: int
    settled: int
    steady: tuple[Span, ...] = ()


@dataclass(frozen=True)
class _Batch:
    members: list[_Known]
    granularity: int
    start: int
    spans: list[Span]

    @property
    def ids(self) -> list[str]:
        return [known.metric.id for known in self.members]


def read_gnocchi(
    address: Address | None, session: Callable[[], Session], cache: Path | None, request: Request
) -> History:
    api, chosen = open_gnocchi(address, session, request)
    history = GnocchiReader(api, Cache(cache, api.url), request).read(chosen)
    return with_counters(history, {m.facts.key.meter for m in chosen if m.has_rate})


def open_gnocchi(
    address: Address | None, session: Callable[[], Session], request: Request
) -> tuple[GnocchiApi, list[Metric]]:
    """A client, and the metrics to read with it."""
    api = SparseGnocchiApi(address, session)
    resources, metrics = api.live_resources(request.span[0]), api.metrics()
    with understanding(api.name):
        real = [r for r in resources if not r["original_resource_id"].startswith(HEARTBEAT_METRIC)]
        api.is_sparse = len(real) < len(resources)
        if request.with_ended:
            return api, choose_metrics(real, metrics, request)
        # Gnocchi also ends a resource by itself, if it is set to and the metrics are silent.
        if ended := [
            SeriesKey(resource["original_resource_id"], meter)
            for resource in real
            for meter in resource["metrics"]
            if resource.get("ended_at") and request.takes_meter(meter)
        ]:
            _warn_of(ended, "are left out, as Gnocchi has their resources as ended")
        live = [resource for resource in real if not resource.get("ended_at")]
        return api, choose_metrics(live, metrics, request)


def _warn_of(keys: Collection[SeriesKey], what: str) -> None:
    named = ", ".join(map(str, sorted(keys)[:_MOST_NAMED]))
    more = f" and {len(keys) - _MOST_NAMED} more" if len(keys) > _MOST_NAMED else ""
    LOG.warning("%d series %s: %s%s", len(keys), what, named, more)


class GnocchiReader:
    def __init__(self, api: GnocchiApi, cache: Cache, request: Request) -> None:
        self._api = api
        self._cache = cache
        self._start, self._end = request.span
        self._oldest_kept = min(self._start, request.now - DEFAULT_SPAN)
        self._refusals: list[tuple[Metric, RefusedError]] = []
        self._answered = False

    def read(self, metrics: list[Metric]) -> History:
        batches = self._batches(map(self._recall, metrics), _POINTS_A_COUNT)
        counted = in_parallel(self._find_steady, batches, "finding steady stretches")
        batches = self._batches(chain.from_iterable(counted), _POINTS_A_CALL)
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

    def _batches(self, members: Iterable[_Known], points_a_call: int) -> list[_Batch]:
        groups = defaultdict(list)
        for known in members:
            start = max(known.start, known.settled - known.settled % _START_ROUNDING)
            groups[known.metric.granularity, start, known.steady].append(known)
        batches = []
        for (granularity, start, steady), group in groups.items():
            spans = spans_around(steady, start, self._end)
            longest = max((last - first for first, last in spans), default=0)
            size = min(_METRICS_A_CALL, points_a_call * granularity // max(1, longest)) or 1
            for first in range(0, len(group), size):
                batches.append(_Batch(group[first : first + size], granularity, start, spans))
        return batches

    def _find_steady(self, batch: _Batch) -> list[_Known]:
        if not may_save(batch.granularity, batch.start, self._end):
            return batch.members
        try:
            repeats = self._api.repeats(batch.ids, batch.granularity, batch.start, self._end)
        except RefusedError:
            return batch.members
        return [
            replace(known, steady=steady_spans(counts, batch.granularity, self._end))
            for known in batch.members
            for counts in [repeats.get(known.metric.id, NO_POINTS)]
        ]

    def _recall(self, metric: Metric) -> _Known:
        entry = self._cache.load(metric.id, metric.granularity)
        if entry is None:
            return _Known(metric, NO_POINTS, self._start, self._start)
        start, settled = entry.note
        if not start <= self._start <= settled:
            start = settled = self._start
        return _Known(metric, Points(entry.times, entry.values), start, settled)

    def _read_batch(self, batch: _Batch) -> History:
        if not batch.spans:
            self._answered = True
            return [_series(known.metric, known.points) for known in batch.members]
        try:
            replies = [self._api.means(batch.ids, batch.granularity, *span) for span in batch.spans]
            self._answered = True
        except RefusedError:
            replies = [{}]
        history = []
        for known in batch.members:
            parts = [reply.get(known.metric.id, NO_POINTS) for reply in replies]
            fresh = None
            if len(parts) > 1 and not len(parts[-1].times):
                parts[-1] = self._read_alone(known.metric, batch.spans[-1][0])
            if len(parts[0].times):
                fresh = with_steady(overlay(parts), known.steady, batch.granularity)
            # One bad metric can fail or empty a whole call, so each is given a call of its own.
            fresh = fresh or self._read_alone(known.metric, batch.start)
            history.append(_series(known.metric, self._remember(known, fresh)))
        return history

    def _read_alone(self, metric: Metric, start: int) -> Points:
        try:
            points = self._api.mean(metric.id, metric.granularity, start, self._end)
        except RefusedError as error:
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
    kind = STOCK_KINDS.get(metric.facts.key.meter, Kind.GAUGE)
    return SeriesHistory(metric.facts, kind, points.times, points.values)


def with_counters(history: History, rated: set[str]) -> History:
    """A policy with rate:mean suggests a counter, but some sites give one policy to every meter."""
    unknown = {m for m in rated - STOCK_KINDS.keys() if m.split(".")[0] not in _STOCK_FAMILIES}
    rises: Counter[str] = Counter()
    falls: Counter[str] = Counter()
    for series in history:
        if series.key.meter in unknown:
            steps = np.diff(series.values)
            rises[series.key.meter] += int((steps > 0).sum())
            falls[series.key.meter] += int((steps < 0).sum())
    counters = {meter for meter, count in rises.items() if count > RISES_PER_FALL * falls[meter]}
    return [replace(s, kind=Kind.CUMULATIVE) if s.key.meter in counters else s for s in history]
