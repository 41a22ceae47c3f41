"""History from any mix of files, Gnocchi and Prometheus, whole or in shards."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.common.keystone import TIMEOUT
from analytics.common.parallel import Runner, in_threads
from analytics.history.files.reader import read_series
from analytics.history.request import Dialect, InGnocchi, InPrometheus, Request, parse_location
from analytics.history.series import NO_POINTS, History, Points, SeriesHistory, overlay
from analytics.history.shards import Shard, Shards
from analytics.history.spill import ArrayFile, Spill, Stored, in_batches
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of

if TYPE_CHECKING:
    from keystoneauth1.session import Session


Wanted = Callable[[Facts], bool]

_SAMPLES_A_SHARD = 1_000_000
_SAMPLES_AMENDED_AT_ONCE = 4_000_000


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

    def read(self, start: int | None, end: int | None, wanted: Wanted | None = None) -> History:
        """The series with samples from the start up to the end, by resource and meter.

        With no start, files are read whole and servers for the eight weeks before the end.
        """
        return _joined(self.parts(start, end, wanted))

    def parts(
        self,
        start: int | None,
        end: int | None,
        wanted: Wanted | None = None,
        scratch: Path | None = None,
    ) -> Iterator[SeriesHistory]:
        """What each source has of each series. No source holds more than a few million samples."""
        now = int(time.time())
        request = Request(start, end, now, self.meters, wanted, self.granularity, self.with_ended)
        if self.files:
            with closing(Spill(scratch)) as spill:
                found = read_series(self.files, self.dialect or Dialect(), spill, request.takes)
                yield from (part for each in found if len((part := each.between(start, end)).times))
        # The clients are imported late, so that reading files does not wait for them.
        for server in self.servers if request.span[0] < request.span[1] else ():
            if isinstance(server, InGnocchi):
                from analytics.history.gnocchi import read_gnocchi

                yield from read_gnocchi(server.address, self.session, self.cache, request)
            else:
                from analytics.history.prometheus import read_prometheus

                yield from read_prometheus(server.address, self.timeout, self.cache, request)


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


def read_history(paths: Iterable[Path], dialect: Dialect | None = None) -> History:
    """Every series in these files and folders, by resource and meter."""
    with closing(Spill()) as spill:
        return list(read_series(list(paths), dialect or Dialect(), spill, lambda _: True))


@dataclass(frozen=True)
class Workspace:
    """Who does the jobs, and the folder in which they can all keep temporary files."""

    run: Runner = in_threads
    scratch: Path | None = None


@contextmanager
def stream_history(
    source: HistorySource,
    start: int | None,
    end: int | None,
    place: Workspace | None = None,
    amend: Callable[[History], History] | None = None,
    wanted: Wanted | None = None,
) -> Iterator[Shards]:
    """What `source.read` would give. `amend` is called once on each of a few large parts.

    `wanted` may be asked about a series more than once.
    """
    place = place or Workspace()
    parts = source.parts(start, end, wanted, place.scratch)
    with closing(ArrayFile(place.scratch, named=place.run is not in_threads)) as file:
        if amend:
            with closing(ArrayFile(place.scratch)) as first:
                large = _filed(parts, first, _SAMPLES_AMENDED_AT_ONCE)
                shards = _filed(chain.from_iterable(amend(load()) for load in large), file)
        else:
            shards = _filed(parts, file)
        yield Shards(shards, place.run, file.folder)


def _filed(parts: Iterable[SeriesHistory], file: ArrayFile, size: int | None = None) -> list[Shard]:
    """The parts as shards, with all the series of an owner in one."""
    owners: dict[str, list[tuple[SeriesHistory, Stored, Stored]]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for part in parts:
        owner = owner_of(part.key.resource_id)
        emptied = replace(part, times=NO_POINTS.times, values=NO_POINTS.values, exact=None)
        owners[owner].append((emptied, file.add(part.times), file.add(part.values)))
        sizes[owner] += len(part.times)
    batches = in_batches(((owners[o], sizes[o]) for o in sorted(owners)), size or _SAMPLES_A_SHARD)
    return [partial(_load, list(chain.from_iterable(batch))) for batch in batches]


def _load(parts: Sequence[tuple[SeriesHistory, Stored, Stored]]) -> History:
    return _joined(replace(part, times=t.copy(), values=v.copy()) for part, t, v in parts)


def _joined(parts: Iterable[SeriesHistory]) -> History:
    found: dict[SeriesKey, History] = defaultdict(list)
    for part in parts:
        found[part.key].append(part)
    return [reduce(_overlaid, found[key]) for key in sorted(found)]


def _overlaid(whole: SeriesHistory, part: SeriesHistory) -> SeriesHistory:
    """Where sources overlap the last one counts, as their times differ and would be doubled up."""
    outside = (whole.times < part.times[0]) | (whole.times > part.times[-1])
    layers = [Points(whole.times[outside], whole.values[outside]), Points(part.times, part.values)]
    times, values = overlay(layers)
    project = part.facts.project_id or whole.facts.project_id
    facts = Facts(part.key, project, {**whole.facts.metadata, **part.facts.metadata})
    return replace(part, facts=facts, times=times, values=values, unit=part.unit or whole.unit)
