"""Gnocchi a few metrics at a time, and Prometheus a few days at a time, into temporary files."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from analytics.history._location import Address, InGnocchi, InPrometheus
from analytics.history._servers.cache import Cache
from analytics.history._servers.gnocchi.metrics import Metric
from analytics.history._servers.gnocchi.reader import GnocchiReader, open_gnocchi, with_counters
from analytics.history._servers.prometheus.reader import read_prometheus
from analytics.history._servers.request import Request
from analytics.history._streaming.spill import Spill, write_series
from analytics.history.series import History
from analytics.history.sources import HistorySource
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import DAY

_SAMPLES_AT_ONCE = 16_000_000


def spill_server(
    server: InGnocchi | InPrometheus, source: HistorySource, request: Request, folder: Path
) -> list[Spill]:
    if isinstance(server, InGnocchi):
        return _spill_gnocchi(server.address, source, request, folder)
    return _spill_prometheus(server.address, source, request, folder)


def _spill_gnocchi(
    address: Address | None, source: HistorySource, request: Request, folder: Path
) -> list[Spill]:
    api, metrics = open_gnocchi(address, source.session, request)
    rated = {metric.facts.key.meter for metric in metrics if metric.has_rate}
    reading = GnocchiReader(api, Cache(source.cache, api.url), request)
    spills = []
    # A meter has one kind. Where it is guessed and the parts differ, most samples decide.
    votes: dict[str, Counter[Kind]] = defaultdict(Counter)
    for part in _parts(metrics, request):
        history = with_counters(reading.read(part), rated)
        for series in history:
            votes[series.key.meter][series.kind] += len(series.times)
        spills.append(write_series(folder, history, {series.key for series in history}))
    kinds = {meter: counts.most_common(1)[0][0] for meter, counts in votes.items()}
    return [replace(spill, kinds=kinds) for spill in spills]


def _parts(metrics: list[Metric], request: Request) -> Iterator[list[Metric]]:
    start, end = request.span
    part: list[Metric] = []
    samples = 0
    for metric in sorted(metrics, key=lambda each: each.facts.key):
        if samples >= _SAMPLES_AT_ONCE:
            yield part
            part, samples = [], 0
        part.append(metric)
        samples += (end - start) // metric.granularity
    yield part


def _spill_prometheus(
    address: Address, source: HistorySource, request: Request, folder: Path
) -> list[Spill]:
    def read(start: int, end: int) -> History:
        window = replace(request, start=start, end=end)
        return read_prometheus(address, source.timeout, source.cache, window)

    start, end = request.span
    # The last day shows how big the fleet is. Windows end at midnight, as the reader's queries do.
    a_day = sum(DAY / (series.step or DAY) for series in read(max(start, end - DAY), end))
    length = DAY * max(1, int(_SAMPLES_AT_ONCE / max(a_day, 1)))
    return [
        write_series(folder, read(max(first, start), min(first + length, end)))
        for first in range(start - start % DAY, end, length)
    ]
