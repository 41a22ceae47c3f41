"""History from any mix of files, Gnocchi and Prometheus."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.history._dialect import Dialect
from analytics.history._files.reader import read_history
from analytics.history._location import InGnocchi, InPrometheus, parse_location
from analytics.history._servers.request import Request
from analytics.history.series import History, Points, SeriesHistory, between, overlay
from analytics.http import TIMEOUT
from ceilometer_tiered.core import Facts, SeriesKey, TieredError

if TYPE_CHECKING:
    from keystoneauth1.session import Session


@dataclass(frozen=True)
class HistorySource:
    files: Sequence[Path]
    servers: Sequence[InGnocchi | InPrometheus]
    session: Callable[[], Session]
    cache: Path | None
    dialect: Dialect | None
    meters: Sequence[str]
    granularity: int | None
    timeout: float
    # A bill needs the resources that have ended, and learning does not.
    with_ended: bool = False

    @property
    def is_remote(self) -> bool:
        return bool(self.servers)

    @property
    def is_only_gnocchi(self) -> bool:
        """Whether a series that is not `wanted` costs nothing to pass over."""
        return not self.files and all(isinstance(each, InGnocchi) for each in self.servers)

    def read(
        self, start: int | None, end: int | None, wanted: Callable[[Facts], bool] | None = None
    ) -> History:
        """The series with samples from the start up to the end, by resource and meter.

        With no start, files are read whole and servers for the eight weeks before the end.
        """
        now = int(time.time())
        request = Request(start, end, now, self.meters, wanted, self.granularity, self.with_ended)
        found: dict[SeriesKey, History] = defaultdict(list)
        for history in self._read_each(request):
            for series in history:
                found[series.key].append(series)
        return [join_parts(found[key]) for key in sorted(found)]

    def _read_each(self, request: Request) -> Iterator[History]:
        if self.files:
            history = read_history(self.files, self.dialect)
            chosen = [series for series in history if request.takes(series.facts)]
            yield between(chosen, request.start, request.end)
        start, end = request.span
        # The clients are imported late, so that reading files does not wait for them.
        for server in self.servers if start < end else ():
            if isinstance(server, InGnocchi):
                from analytics.history._servers.gnocchi.reader import read_gnocchi

                yield read_gnocchi(server.address, self.session, self.cache, request)
            else:
                from analytics.history._servers.prometheus.reader import read_prometheus

                yield read_prometheus(server.address, self.timeout, self.cache, request)


def open_history(
    locations: Sequence[str],
    *,
    session: Callable[[], Session],
    cache: Path | None = None,
    dialect: Dialect | None = None,
    meters: Sequence[str] = (),
    granularity: int | None = None,
    timeout: float = TIMEOUT,
) -> HistorySource:
    """A source for these locations.

    Nothing is opened until `read`. Only Gnocchi uses the session, and keeps to its timeout.
    """
    if not locations:
        raise TieredError("no history is named", "Give a file, a folder, gnocchi: or a URL")
    places = [parse_location(location) for location in locations]
    files = [place for place in places if isinstance(place, Path)]
    servers = [place for place in dict.fromkeys(places) if not isinstance(place, Path)]
    return HistorySource(files, servers, session, cache, dialect, meters, granularity, timeout)


def join_parts(parts: History) -> SeriesHistory:
    """One series from each one's parts.

    Where sources overlap the last one counts, as their times differ and would be doubled up.
    """
    whole = parts[0]
    for part in parts[1:]:
        outside = (whole.times < part.times[0]) | (whole.times > part.times[-1])
        layers = [
            Points(whole.times[outside], whole.values[outside]),
            Points(part.times, part.values),
        ]
        times, values = overlay(layers)
        facts = Facts(
            part.key,
            part.facts.project_id or whole.facts.project_id,
            {**whole.facts.metadata, **part.facts.metadata},
        )
        whole = replace(part, facts=facts, times=times, values=values)
    return whole
