"""History from Prometheus' range API, as Ceilometer's exporter and sg-core label it."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import accumulate, chain, product
from pathlib import Path

import numpy as np
from keystoneauth1.session import Session

from analytics.common.http import Client
from analytics.common.parallel import in_threads
from analytics.history.labels import DEFAULT_STEP, Labels, as_one_series, changed_at, metadata_of
from analytics.history.request import UNSETTLED, Address, Request
from analytics.history.series import Points, SeriesHistory, between, overlay
from analytics.history.servers import CALLS_AT_ONCE, SAMPLES_AT_ONCE, Cache, understanding
from analytics.history.spill import in_batches
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey
from ceilometer_tiered.core.times import DAY

_Chunk = list[tuple[Labels, Points]]

# Prometheus refuses a query of more than 11,000 steps.
_MOST_STEPS = 10_000
# A reply has a day of one meter. This holds the 50 million samples that Prometheus allows a query.
_MOST_MIB = 2048
_CEILOMETER = '__name__=~"ceilometer_.+",resource!=""'


class PrometheusReader:
    def __init__(
        self, address: Address, timeout: float, folder: Path | None, request: Request
    ) -> None:
        url, login, session = address.url, address.login, Session(timeout=timeout)
        self._client = Client(
            f"Prometheus at {url}",
            f"{url}/api/v1",
            session,
            most_mib=_MOST_MIB,
            login=login,
            redirects=True,
        )
        # Behind a proxy, each user may see a different tenant's series.
        self._cache = Cache(folder, f"{login[0] if login else ''}@{url}")
        self._request, self._step = request, request.granularity or DEFAULT_STEP
        # Chunks are pinned to absolute time, so that the next read finds the same ones cached.
        self._length = self._step * max(1, min(_MOST_STEPS, DAY // self._step))
        self._warn_once = cache(logging.getLogger(__name__).warning)

    def read(self) -> Iterator[SeriesHistory]:
        """Each series, some days at a time."""
        start, end = self._request.span
        with closing(self._client.session.session), understanding(self._client.name):
            query = {"match[]": f"{{{_CEILOMETER}}}", "start": start, "end": end}
            names = self._client.request("GET", "label/counter/values", query)["data"]
            meters = [name for name in names or () if self._request.takes_meter(name)]
            jobs = list(product(meters, range(start - start % self._length, end, self._length)))
            chunks = in_threads(self._chunk, jobs, "reading Prometheus", CALLS_AT_ONCE)
            sized = ((chunk, sum(len(points.times) for _, points in chunk)) for chunk in chunks)
            for batch in in_batches(sized, SAMPLES_AT_ONCE):
                yield from between(list(self._join(batch)), start, end)
        self._cache.prune()

    def _join(self, chunks: list[_Chunk]) -> Iterator[SeriesHistory]:
        found: dict[SeriesKey, dict[frozenset[tuple[str, str]], list[Points]]] = defaultdict(dict)
        for labels, points in chain.from_iterable(chunks):
            key = SeriesKey(labels["resource"], labels["counter"])
            found[key].setdefault(frozenset(labels.items()), []).append(points)
        for key, by_labels in found.items():
            sets = [(dict(labels), overlay(parts)) for labels, parts in by_labels.items()]
            sets.sort(key=lambda each: (changed_at(each[1])[-1], each[1].times[-1]))
            facts = Facts(key, sets[-1][0].get("project"), metadata_of(sets[-1][0]))
            if self._request.takes(facts):
                kind = STOCK_KINDS.get(key.meter, Kind.GAUGE)
                yield SeriesHistory(facts, kind, *as_one_series(sets, kind), self._step, held=True)

    def _chunk(self, job: tuple[str, int]) -> _Chunk:
        (meter, start), step = job, self._step
        if entry := self._cache.load(meter, step, start):
            sizes, points = entry
            ends = zip(sizes, accumulate(size for _, size in sizes), strict=True)
            return [(labels, points.at(slice(end - size, end))) for (labels, size), end in ends]
        end, chunk = start + self._length, []
        # JSON's string escapes are all PromQL's too, as long as it leaves non-ASCII text alone.
        selector = f"{{{_CEILOMETER},counter={json.dumps(meter, ensure_ascii=False)}}}"
        # Each step is asked for at its last instant and labelled by its start, as in Gnocchi.
        query = {"start": f"{start + step - 1}.999", "end": f"{end - 1}.999", "step": step}
        query["query"] = f"last_over_time({selector}[{step}s])"
        reply = self._client.request("GET", "query_range", query)
        for series in reply["data"]["result"]:
            pairs = series.get("values", [])
            last, values = (np.array([pair[at] for pair in pairs], float) for at in (0, 1))
            if (known := np.isfinite(values)).any():
                points = Points(np.rint(last).astype(np.int64) - step, values)
                chunk.append((series["metric"], points.at(known)))
        for warning in reply.get("warnings") or ():
            self._warn_once("%s may have left points out: %s", self._client.name, str(warning))
        # A chunk that stops short may be waiting for a backlog.
        is_whole = any(points.times[-1] == end - step for _, points in chunk)
        if is_whole and end <= self._request.now - UNSETTLED and not reply.get("warnings"):
            sizes = [(labels, len(points.times)) for labels, points in chunk]
            self._cache.save(sizes, Points.joined([each for _, each in chunk]), meter, step, start)
        return chunk
