"""A history in parts, of which only a few are in memory at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from analytics.common.parallel import Runner, in_threads, progress
from analytics.history.grid import usual_steps
from analytics.history.on_disk import on_disk
from analytics.history.series import History, between
from analytics.history.spill import ArrayFile, in_batches
from ceilometer_tiered.core import Facts, SeriesKey, owner_of

_R = TypeVar("_R")
_V = TypeVar("_V")

Shard = Callable[[], History]

_SAMPLES_A_SHARD = 1_000_000
_MOST_SAMPLES_IN_MEMORY = 12_000_000


class ShardExtent(NamedTuple):
    """What is known of a series without its samples, and the number of the shard that has them."""

    facts: Facts
    first: int
    last: int
    step: int | None
    samples: int
    shard: int


@dataclass(frozen=True, eq=False)
class Shards:
    """A history in parts. All the series of one owner are in one shard."""

    parts: Sequence[Shard]
    run: Runner = in_threads
    scratch: Path | None = None

    def map(self, work: Callable[[History], _R], doing: str) -> Iterator[_R]:
        return self.run(partial(_apply, work), self.parts, doing)

    def map_with(
        self,
        work: Callable[[History, dict[SeriesKey, _V]], _R],
        values: Mapping[SeriesKey, _V],
        doing: str,
    ) -> Iterator[_R]:
        """Work on just the series that have a value. Each shard is sent only its own values."""
        shares: dict[int, dict[SeriesKey, _V]] = {}
        for each in self.extents:
            if each.facts.key in values:
                shares.setdefault(each.shard, {})[each.facts.key] = values[each.facts.key]
        jobs = [(self.parts[number], share) for number, share in shares.items()]
        return self.run(partial(_apply_with, work), jobs, doing)

    def load(self, keys: Iterable[SeriesKey] | None = None) -> History:
        """These series or all, by resource and meter. Many are read from `scratch` at each use."""
        wanted = {each.facts.key for each in self.extents} if keys is None else set(keys)
        samples = sum(each.samples for each in self.extents if each.facts.key in wanted)
        if self.scratch and samples > _MOST_SAMPLES_IN_MEMORY:
            parts = progress(self.parts, "loading series", "parts")
            file = ArrayFile(self.scratch, spills_all=True)
            history = on_disk((s for part in parts for s in part() if s.key in wanted), file)
        else:
            loaded = self.map_with(_whole, dict.fromkeys(wanted), "loading series")
            history = [series for part in loaded for series in part]
        return sorted(history, key=lambda each: each.key)

    def between(self, start: int | None, end: int | None) -> "Shards":
        if start is None and end is None:
            return self
        return self.through(partial(between, start=start, end=end))

    def through(self, change: Callable[[History], History]) -> "Shards":
        """The shards with a change, which is made each time that one is loaded."""
        return replace(self, parts=[partial(_apply, change, part) for part in self.parts])

    @cached_property
    def extents(self) -> list[ShardExtent]:
        """Every series, by resource and meter."""
        found = self.run(_measure, list(enumerate(self.parts)), "listing series")
        return sorted((each for part in found for each in part), key=lambda each: each.facts.key)

    @cached_property
    def span(self) -> tuple[int, int]:
        return min(each.first for each in self.extents), max(each.last for each in self.extents)

    @cached_property
    def steps(self) -> dict[str, int]:
        """Each meter's interval."""
        return usual_steps([(e.facts.key.meter, e.step, e.samples) for e in self.extents])


def as_shards(history: History | Shards, size: int | None = None) -> Shards:
    if isinstance(history, Shards):
        return history
    owners: dict[str, History] = {}
    for series in history:
        owners.setdefault(owner_of(series.key.resource_id), []).append(series)
    sized = ((siblings, sum(each.size for each in siblings)) for siblings in owners.values())
    return Shards([list(chain(*each)).copy for each in in_batches(sized, size or _SAMPLES_A_SHARD)])


def _apply(work: Callable[[History], _R], shard: Shard) -> _R:
    return work(shard())


def _apply_with(
    work: Callable[[History, dict[SeriesKey, _V]], _R], job: tuple[Shard, dict[SeriesKey, _V]]
) -> _R:
    shard, values = job
    return work([series for series in shard() if series.key in values], values)


def _whole(history: History, _: Mapping[SeriesKey, None]) -> History:
    return history


def _measure(job: tuple[int, Shard]) -> list[ShardExtent]:
    number, shard = job
    timed = ((series, series.times) for series in shard())
    return [ShardExtent(s.facts, int(t[0]), int(t[-1]), s.step, len(t), number) for s, t in timed]
