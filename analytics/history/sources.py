"""History from any mix of files, Gnocchi and Prometheus, whole or in shards."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property, reduce
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.common.keystone import TIMEOUT
from analytics.common.parallel import Runner, in_threads
from analytics.history.files.reader import read_series
from analytics.history.on_disk import on_disk
from analytics.history.request import Dialect, InGnocchi, InPrometheus, Request, parse_location
from analytics.history.series import History, Points, SeriesHistory, overlay
from analytics.history.shards import Shards, as_shards
from analytics.history.spill import ArrayFile, Spill
from ceilometer_tiered.core import Facts, SeriesKey, TieredError, owner_of

if TYPE_CHECKING:
    from keystoneauth1.session import Session

Wanted = Callable[[Facts], bool]

_SAMPLES_AMENDED_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class HistorySource:
    """Nothing is opened until it is read. Only Gnocchi uses the session, and keeps its timeout."""

    locations: Sequence[str] = field(repr=False)
    _: KW_ONLY
    session: Callable[[], Session]
    cache: Path | None = None
    dialect: Dialect | None = None
    meters: Sequence[str] = ()
    granularity: int | None = None
    timeout: float = TIMEOUT
    # A bill needs the resources that have ended, and learning does not.
    with_ended: bool = False

    def __post_init__(self) -> None:
        if not self._places:
            raise TieredError("no history is named", "Give a file, a folder, gnocchi: or a URL")

    @cached_property
    def _places(self) -> list[Path | InGnocchi | InPrometheus]:
        return list(dict.fromkeys(map(parse_location, self.locations)))

    @property
    def is_remote(self) -> bool:
        return not all(isinstance(each, Path) for each in self._places)

    @property
    def is_only_gnocchi(self) -> bool:
        """Whether a series that is not `wanted` costs nothing to pass over."""
        return all(isinstance(each, InGnocchi) for each in self._places)

    def read(self, start: int | None, end: int | None, wanted: Wanted | None = None) -> History:
        """By resource and meter. With no start, files are read whole and servers for 8 weeks."""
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
        if files := [each for each in self._places if isinstance(each, Path)]:
            with closing(Spill(scratch)) as spill:
                found = read_series(files, self.dialect or Dialect(), spill, request.takes)
                yield from (part for each in found if (part := each.between(start, end)).size)
        # The clients are imported late, so that reading files does not wait for them.
        for place in self._places if request.span[0] < request.span[1] else ():
            if isinstance(place, InGnocchi):
                from analytics.history.gnocchi import GnocchiReader
                from analytics.history.gnocchi_api import GnocchiApi

                api = GnocchiApi(place.address, self.session)
                yield from GnocchiReader(api, self.cache, request).read()
            elif isinstance(place, InPrometheus):
                from analytics.history.prometheus import PrometheusReader

                yield from PrometheusReader(place.address, self.timeout, self.cache, request).read()


def read_history(paths: Iterable[Path], dialect: Dialect | None = None) -> History:
    """Every series in these files and folders, by resource and meter."""
    with closing(Spill()) as spill:
        return list(read_series(list(paths), dialect or Dialect(), spill, lambda _: True))


@contextmanager
def stream_history(
    source: HistorySource,
    start: int | None,
    end: int | None,
    scratch: Path | None = None,
    run: Runner = in_threads,
    amend: Callable[[History], History] | None = None,
    wanted: Wanted | None = None,
) -> Iterator[Shards]:
    """What `source.read` would give. `amend` is called once on each of a few large parts.

    `wanted` may be asked about a series more than once.
    """
    parts = source.parts(start, end, wanted, scratch)
    with closing(ArrayFile(scratch, named=run is not in_threads)) as file:
        with closing(ArrayFile(scratch)) as first:
            if amend:
                large = _filed(parts, first, _SAMPLES_AMENDED_AT_ONCE).parts
                parts = chain.from_iterable(amend(load()) for load in large)
            shards = _filed(parts, file)
        yield replace(shards, run=run, scratch=file.folder)


def _filed(parts: Iterable[SeriesHistory], file: ArrayFile, size: int | None = None) -> Shards:
    by_owner = sorted(on_disk(parts, file), key=lambda each: owner_of(each.key.resource_id))
    return as_shards(by_owner, size).through(_joined)


def _joined(parts: Iterable[SeriesHistory]) -> History:
    found: dict[SeriesKey, History] = defaultdict(list)
    for part in parts:
        # In memory, wherever the part was.
        found[part.key].append(SeriesHistory(*(getattr(part, each.name) for each in fields(part))))
    return [reduce(_overlaid, found[key]) for key in sorted(found)]


def _overlaid(whole: SeriesHistory, part: SeriesHistory) -> SeriesHistory:
    """Where sources overlap the last one counts, as their times differ and would be doubled up."""
    outside = (whole.times < part.times[0]) | (whole.times > part.times[-1])
    layers = [Points(whole.times, whole.values).at(outside), Points(part.times, part.values)]
    times, values = overlay(layers)
    project = part.facts.project_id or whole.facts.project_id
    facts = Facts(part.key, project, {**whole.facts.metadata, **part.facts.metadata})
    return replace(part, facts=facts, times=times, values=values, unit=part.unit or whole.unit)
