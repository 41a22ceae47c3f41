"""History as the service reads it: masked by poll records, and a batch at a time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path

from analytics.history.series import History, Shards, mask_history, span
from analytics.history.sources import open_history, stream_history
from analytics.service._service import Service
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.times import DAY, HOUR, WEEK

_SAMPLES_AT_ONCE = 16_000_000
_LONGEST_BOUNDED = 4 * WEEK
_STALE_AFTER = 2 * DAY


class HistoryReader:
    """One job's reads. It remembers what was listed, and how fresh each series was."""

    def __init__(self, service: Service) -> None:
        context, options = service.context, service.context.conf.history
        cache = Path(options.cache_folder) if options.cache_folder else None
        self._source = open_history(options.locations, session=context.session, cache=cache)
        self._agents = service.agents
        self._now = context.now()
        self.listed: set[SeriesKey] = set()
        # The newest sample of each series that was asked for.
        self._newest: dict[SeriesKey, int] = {}

    def whole(self) -> AbstractContextManager[Shards]:
        """Every series, by way of temporary files."""
        if self._source.is_remote:
            self.read(DAY, lambda _: False)
            self._newest |= dict.fromkeys(self.listed, 0)
        return stream_history(self._source, None, self._bounds(0)[1], amend=self._masked)

    def read(self, length: int, wanted: Callable[[Facts], bool]) -> History:
        """The wanted series: from a server for this long up to now, and from a file whole."""

        def takes(facts: Facts) -> bool:
            self.listed.add(facts.key)
            if is_wanted := wanted(facts):
                self._newest.setdefault(facts.key, 0)
            return is_wanted

        return self._masked(self._source.read(*self._bounds(length), takes))

    def batches(self, length: int, tick: int, wanted: Callable[[Facts], bool]) -> Iterator[History]:
        """What `read` would give, in parts that fit memory. A resource is never split."""
        size = max(_SAMPLES_AT_ONCE * tick // length, 1)
        chosen: set[SeriesKey] = set()
        first: set[str] = set()

        def is_in_first(facts: Facts) -> bool:
            if not wanted(facts):
                return False
            chosen.add(facts.key)
            if len(chosen) <= size:
                first.add(facts.key.resource_id)
            return facts.key.resource_id in first

        yield self.read(length, is_in_first)
        for keys in _by_resource((k for k in chosen if k.resource_id not in first), size):
            yield self.read(length, among(keys))

    def lacking(self) -> set[SeriesKey]:
        """The series that were listed and asked for, but came with no recent sample."""
        newest = self._now if self._source.is_remote else max(self._newest.values(), default=0)
        return {key for key, last in self._newest.items() if last < newest - _STALE_AFTER}

    def unread(self) -> set[SeriesKey]:
        """The lacking series, less those that agents no longer poll, as of a stopped instance."""
        if not (lacking := self.lacking()):
            return lacking
        polled: set[SeriesKey] = set()
        any_record = False
        for record in self._agents.poll_records(self._now - DAY, _resources(lacking)):
            # The store may not have the newest samples yet.
            if record.times[-1] < self._now - HOUR:
                any_record = True
                polled.update(key for key, bits in record.polled.items() if bits)
        return lacking & polled if any_record else lacking

    def _bounds(self, length: int) -> tuple[int | None, int | None]:
        if not self._source.is_remote:
            return None, None
        # Given an early start, Gnocchi's reader would take coarse points that reach back to it.
        return self._now - length if length < _LONGEST_BOUNDED else None, self._now + 1

    def _masked(self, history: History) -> History:
        if not history:
            return history
        for series in history:
            self.listed.add(series.key)
            self._newest[series.key] = int(series.times[-1])
        resources = _resources([series.key for series in history])
        return mask_history(history, self._agents.poll_records(span(history)[0] - DAY, resources))


def among(keys: Collection[SeriesKey]) -> Callable[[Facts], bool]:
    return lambda facts: facts.key in keys


def _resources(keys: Collection[SeriesKey]) -> set[str]:
    return {key.resource_id for key in keys}


def _by_resource(keys: Iterator[SeriesKey], size: int) -> Iterator[set[SeriesKey]]:
    batch: set[SeriesKey] = set()
    for _, siblings in groupby(sorted(keys), key=lambda key: key.resource_id):
        batch.update(siblings)
        if len(batch) >= size:
            yield batch
            batch = set()
    if batch:
        yield batch
