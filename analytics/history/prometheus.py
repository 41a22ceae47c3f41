"""History from Prometheus' range API, as Ceilometer's exporter and sg-core label it."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from keystoneauth1.session import Session

from analytics.common.http import Client
from analytics.history.labels import (
    DEFAULT_STEP,
    Labels,
    as_one_series,
    metadata_of,
)
from analytics.history.request import UNSETTLED, Address, Request
from analytics.history.series import NO_POINTS, Points, SeriesHistory, between, overlay
from analytics.history.servers import SAMPLES_AT_ONCE, Cache, CacheEntry, in_parallel, understanding
from analytics.history.spill import in_batches
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey
from ceilometer_tiered.core.times import DAY

LOG = logging.getLogger(__name__)

_Chunk = list[tuple[Labels, Points]]

# Prometheus refuses a query of more than 11,000 steps.
_MOST_STEPS = 10_000
# A reply has a day of one meter. This holds the 50 million samples that Prometheus allows a query.
_MOST_MIB = 2048
_CEILOMETER = '__name__=~"ceilometer_.+",resource!=""'


def read_prometheus(
    address: Address, timeout: float, cache: Path | None, request: Request
) -> Iterator[SeriesHistory]:
    """Each series, some days at a time."""
    client = Client(
        f"Prometheus at {address.url}",
        f"{address.url}/api/v1",
        Session(timeout=timeout),
        most_mib=_MOST_MIB,
        login=address.login,
        redirects=True,
    )
    # Behind a proxy, each user may see a different tenant's series.
    user = address.login[0] if address.login else ""
    with closing(client.session.session):
        yield from _PrometheusReader(client, Cache(cache, f"{user}@{address.url}"), request).read()


class _PrometheusReader:
    def __init__(self, client: Client, cache: Cache, request: Request) -> None:
        self._client = client
        self._cache = cache
        self._request = request
        self._step = request.granularity or DEFAULT_STEP
        # Chunks are pinned to absolute time, so that the next read finds the same ones cached.
        self._length = self._step * max(1, min(_MOST_STEPS, DAY // self._step))
        self._warnings: set[str] = set()

    def read(self) -> Iterator[SeriesHistory]:
        start, end = self._request.span
        with understanding(self._client.name):
            query = {"match[]": f"{{{_CEILOMETER}}}", "start": start, "end": end}
            names = self._client.request("GET", "label/counter/values", query)["data"]
            meters = [name for name in names or () if self._request.takes_meter(name)]
            jobs = list(product(meters, range(start - start % self._length, end, self._length)))
            chunks = in_parallel(self._chunk, jobs, "reading Prometheus")
            sized = ((chunk, sum(len(points.times) for _, points in chunk)) for chunk in chunks)
            for batch in in_batches(sized, SAMPLES_AT_ONCE):
                yield from between(list(self._join(batch)), start, end)
        self._cache.prune()
        for warning in sorted(self._warnings):
            LOG.warning("%s may have left points out: %s", self._client.name, warning)

    def _join(self, chunks: list[_Chunk]) -> Iterator[SeriesHistory]:
        found: dict[SeriesKey, dict[frozenset[tuple[str, str]], list[Points]]] = defaultdict(dict)
        for chunk in chunks:
            for labels, points in chunk:
                key = SeriesKey(labels["resource"], labels["counter"])
                found[key].setdefault(frozenset(labels.items()), []).append(points)
        for key, by_labels in found.items():
            sets = [(dict(labels), overlay(parts)) for labels, parts in by_labels.items()]
            sets.sort(key=lambda each: (_last_change(each[1]), int(each[1].times[-1])))
            newest = sets[-1][0]
            facts = Facts(key, newest.get("project"), metadata_of(newest))
            if self._request.takes(facts):
                kind = STOCK_KINDS.get(key.meter, Kind.GAUGE)
                times, values = as_one_series(sets, kind)
                yield SeriesHistory(facts, kind, times, values, self._step, held=True)

    def _chunk(self, job: tuple[str, int]) -> _Chunk:
        meter, start = job
        if entry := self._cache.load(meter, self._step, start):
            return _unpack(entry)
        end = start + self._length
        # JSON's string escapes are all PromQL's too, as long as it leaves non-ASCII text alone.
        selector = f"{{{_CEILOMETER},counter={json.dumps(meter, ensure_ascii=False)}}}"
        # Each step is asked for at its last instant and labelled by its start, as in Gnocchi.
        query = {
            "query": f"last_over_time({selector}[{self._step}s])",
            "start": f"{start + self._step - 1}.999",
            "end": f"{end - 1}.999",
            "step": self._step,
        }
        reply = self._client.request("GET", "query_range", query)
        chunk = [
            (series["metric"], points)
            for series in reply["data"]["result"]
            if len((points := _points(series.get("values", []), self._step)).times)
        ]
        self._warnings.update(map(str, reply.get("warnings") or ()))
        # A chunk that stops short may be waiting for a backlog.
        whole = any(points.times[-1] == end - self._step for _, points in chunk)
        if whole and end <= self._request.now - UNSETTLED and not reply.get("warnings"):
            self._cache.save(_pack(chunk), meter, self._step, start)
        return chunk


def _points(pairs: list[list[Any]], step: int) -> Points:
    ends = np.array([pair[0] for pair in pairs], np.float64)
    values = np.array([pair[1] for pair in pairs], np.float64)
    known = np.isfinite(values)
    return Points(np.rint(ends[known]).astype(np.int64) - step, values[known])


def _last_change(points: Points) -> int:
    changes = np.flatnonzero(np.diff(points.values, prepend=np.nan))
    return int(points.times[changes[-1]])


def _pack(chunk: _Chunk) -> CacheEntry:
    times, values = (np.concatenate(a) for a in zip(NO_POINTS, *(p for _, p in chunk), strict=True))
    return CacheEntry([(labels, len(points.times)) for labels, points in chunk], times, values)


def _unpack(entry: CacheEntry) -> _Chunk:
    chunk, first = [], 0
    for labels, count in entry.note:
        rows = slice(first, first := first + count)
        chunk.append((labels, Points(entry.times[rows], entry.values[rows])))
    return chunk
