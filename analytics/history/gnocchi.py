"""History from Gnocchi: many metrics to a call, and only what the cache lacks."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from analytics.common.http import RefusedError
from analytics.common.parallel import in_threads
from analytics.history.gnocchi_api import GnocchiApi
from analytics.history.gnocchi_metrics import Metric, choose_metrics
from analytics.history.request import DEFAULT_SPAN, UNSETTLED, Request
from analytics.history.series import (
    NO_POINTS,
    History,
    Points,
    SeriesHistory,
    between,
    overlay,
    rises_over_falls,
)
from analytics.history.servers import CALLS_AT_ONCE, SAMPLES_AT_ONCE, Cache, understanding
from analytics.history.spill import in_batches
from ceilometer_tiered.core import STOCK_KINDS, Kind, SeriesKey
from ceilometer_tiered.core.times import HOUR

LOG = logging.getLogger(__name__)

# A call is kept short, since it holds one of the API's workers and must end within the timeout.
_POINTS_A_CALL, _METRICS_A_CALL = 50_000, 100
# Metrics share a call only if they start together, so starts are rounded down.
_START_ROUNDING = 6 * HOUR
# With this many refusals and no answer, the fault is Gnocchi's and not a resource's.
_MOST_REFUSALS = 40
_MOST_NAMED, _PROBES = 10, 5
# Below these names, stock meters are gauges unless STOCK_KINDS says otherwise.
_FAMILIES = re.compile(r"(disk|hardware|image|memory|power|radosgw|storage|vcpus|volume)(\.|$)")


class _Known(NamedTuple):
    """What the cache has of a metric. From `start` to `settled`, it is final."""

    metric: Metric
    points: Points
    start: int
    settled: int


class GnocchiReader:
    def __init__(self, api: GnocchiApi, folder: Path | None, request: Request) -> None:
        self._api = api
        self._cache, self._request = Cache(folder, self._api.url), request
        self._start, self._end = request.span
        self._refusals: dict[SeriesKey, RefusedError] = {}
        self._answered = False

    def read(self) -> Iterator[SeriesHistory]:
        """Each series, some metrics at a time."""
        metrics, kinds = self._as_answered(self._metrics()), dict(STOCK_KINDS)
        # A policy with rate:mean suggests a counter, but some sites give one policy to every meter.
        rated = {metric.facts.key.meter for metric in metrics if metric.has_rate}
        sized = ((each, (self._end - self._start) // each.granularity) for each in metrics)
        for history in map(self._read, in_batches(sized, SAMPLES_AT_ONCE)):
            for meter in (rated & {series.key.meter for series in history}) - kinds.keys():
                rises = rises_over_falls(each.values for each in history if each.key.meter == meter)
                is_counter = rises > 0 and not _FAMILIES.match(meter)
                kinds[meter] = Kind.CUMULATIVE if is_counter else Kind.GAUGE
            yield from (replace(s, kind=kinds.get(s.key.meter, Kind.GAUGE)) for s in history)
        self._cache.prune()

    def _metrics(self) -> list[Metric]:
        resources, request = self._api.live_resources(self._start), self._request
        with understanding(self._api.name):
            if not request.with_ended:
                # Gnocchi also ends a resource by itself, if set to and its metrics are silent.
                ended = [
                    SeriesKey(resource["original_resource_id"], meter)
                    for resource in resources
                    for meter in resource["metrics"]
                    if resource.get("ended_at") and request.takes_meter(meter)
                ]
                _warn_of(ended, "are left out, as Gnocchi has their resources as ended")
                resources = [resource for resource in resources if not resource.get("ended_at")]
            chosen = choose_metrics(resources, self._api.metrics(), request)
        return sorted(chosen, key=lambda each: each.facts.key[::-1])

    def _as_answered(self, metrics: list[Metric]) -> list[Metric]:
        """A few of each meter are tried, so that a stock Gnocchi is not asked twice for all."""

        def answers(metric: Metric) -> bool:
            with suppress(RefusedError):
                self._api.mean(metric.id, step, self._end - step, self._end)
                return True
            return False

        step, unkept = self._request.granularity or 0, defaultdict(list)
        for metric in metrics:
            if metric.granularity != metric.kept:
                unkept[metric.facts.key.meter].append(metric)
        if refused := [m for m, each in unkept.items() if not any(map(answers, each[:_PROBES]))]:
            notice = "these have no mean every %d s, so their archive policy's finest is read: %s"
            LOG.warning(notice, step, ", ".join(refused))
        return [each.as_kept() if each.facts.key.meter in refused else each for each in metrics]

    def _read(self, metrics: list[Metric]) -> History:
        # The add-on has nothing from before it was enabled, so what the policy keeps comes first.
        kept = [each.as_kept() for each in metrics if each.granularity != each.kept]
        batches = [*self._batches(kept), *self._batches(metrics)]
        parts = in_threads(self._read_batch, batches, "reading Gnocchi", CALLS_AT_ONCE)
        history = between(list(chain.from_iterable(parts)), self._start, self._end)
        refused, self._refusals = self._refusals, {}
        if error := next(iter(refused.values()), None):
            if not self._answered:
                raise error
            _warn_of(refused, f"could not be read, and have only what was cached ({error.cause})")
        empty = {each.facts.key for each in metrics} - {each.key for each in history} - set(refused)
        _warn_of(empty, "are left out, as Gnocchi gave no points for that time")
        return history

    def _batches(self, metrics: list[Metric]) -> Iterator[tuple[list[_Known], int]]:
        """Metrics that can share a call, and its start."""
        groups = defaultdict(list)
        for metric in metrics:
            span, points = self._cache.load(metric.id, metric.granularity) or ((), NO_POINTS)
            is_covered = span and span[0] <= self._start <= span[1]
            known = _Known(metric, points, *(span if is_covered else (self._start, self._start)))
            start = max(known.start, known.settled - known.settled % _START_ROUNDING)
            groups[metric.granularity, start].append(known)
        for (granularity, start), group in groups.items():
            fitting = _POINTS_A_CALL * granularity // max(1, self._end - start)
            size = min(_METRICS_A_CALL, fitting) or 1
            yield from ((group[at : at + size], start) for at in range(0, len(group), size))

    def _read_batch(self, job: tuple[list[_Known], int]) -> History:
        (batch, start), reply, history = job, {}, []
        with suppress(RefusedError):
            if start < self._end:
                ids, granularity = [each.metric.id for each in batch], batch[0].metric.granularity
                reply = self._api.means(ids, granularity, start, self._end)
            self._answered = True
        for known in batch:
            fresh = reply.get(known.metric.id, NO_POINTS)
            # One bad metric can fail or empty a whole call, so each is given a call of its own.
            if not len(fresh.times) and start < self._end:
                fresh = self._read_alone(known.metric, start)
            points = self._remember(known, fresh) if len(fresh.times) else known.points
            history.append(SeriesHistory(known.metric.facts, Kind.GAUGE, *points))
        return history

    def _read_alone(self, metric: Metric, start: int) -> Points:
        try:
            points = self._api.mean(metric.id, metric.granularity, start, self._end)
        except RefusedError as error:
            if metric.granularity == metric.kept:
                self._refusals[metric.facts.key] = error
            if len(self._refusals) >= _MOST_REFUSALS and not self._answered:
                raise
            return NO_POINTS
        self._answered = True
        return points

    def _remember(self, known: _Known, fresh: Points) -> Points:
        points = overlay([known.points, fresh])
        oldest = min(self._start, self._request.now - DEFAULT_SPAN)
        # Counted from the newest point and not from now, so that a backlog is asked for again.
        note = max(known.start, oldest), max(known.settled, int(fresh.times.max()) - UNSETTLED)
        kept = points.at(points.times >= oldest)
        self._cache.save(note, kept, known.metric.id, known.metric.granularity)
        return points


def _warn_of(keys: Collection[SeriesKey], what: str) -> None:
    more = f" and {len(keys) - _MOST_NAMED} more" if len(keys) > _MOST_NAMED else ""
    if named := ", ".join(map(str, sorted(keys)[:_MOST_NAMED])):
        LOG.warning("%d series %s: %s%s", len(keys), what, named, more)
