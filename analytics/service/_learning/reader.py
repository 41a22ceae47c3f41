"""History as the service reads it: masked by poll records, and a batch at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path

from analytics.history.series import History, Shards, mask_history
from analytics.history.sources import open_history, stream_history
from analytics.service._service import Service
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.restore import PollRecord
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
        self._listed: dict[SeriesKey, Facts] = {}
        self.listed, self.listed_facts = self._listed.keys(), self._listed.values()
        # The newest sample of each series that was asked for.
        self._newest: dict[SeriesKey, int] = {}

    def stream(
        self, length: int | None = None, wanted: Callable[[Facts], bool] = lambda _: True
    ) -> AbstractContextManager[Shards]:
        """The wanted series: from a server for this long up to now, and from a file whole.

        `wanted` is asked once about each series.
        """
        start, end = self._bounds(length)
        answers: dict[SeriesKey, bool] = {}
        unrecorded: set[str] = set()
        recorded: set[str] = set()
        records: list[PollRecord] = []

        def takes(facts: Facts) -> bool:
            if (key := facts.key) not in answers:
                self._listed[key] = facts
                answers[key] = wanted(facts)
                if answers[key]:
                    self._newest.setdefault(key, 0)
                    unrecorded.add(key.resource_id)
            return answers[key]

        def masked(history: History) -> History:
            self._newest |= {series.key: int(series.times[-1]) for series in history}
            # A server lists every series first, so the records are gone through only once.
            if resources := unrecorded - recorded:
                since = 0 if start is None else start - DAY
                records.extend(_joined(self._agents.poll_records(since, resources)))
                recorded.update(resources)
            return mask_history(history, records)

        return stream_history(self._source, start, end, amend=masked, wanted=takes)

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
        resources = {key.resource_id for key in lacking}
        for record in self._agents.poll_records(self._now - DAY, resources):
            # The store may not have the newest samples yet.
            if record.times[-1] < self._now - HOUR:
                any_record = True
                polled.update(key for key, bits in record.polled.items() if bits)
        return lacking & polled if any_record else lacking

    def _bounds(self, length: int | None) -> tuple[int | None, int | None]:
        if not self._source.is_remote:
            return None, None
        # Given an early start, Gnocchi's reader would take coarse points that reach back to it.
        return self._now - length if length and length < _LONGEST_BOUNDED else None, self._now + 1


def batches(shards: Shards, keys: Collection[SeriesKey]) -> Iterator[History]:
    """These series, in parts that fit memory. An owner is never split."""
    batch: History = []
    for shard in shards.parts:
        batch += (series for series in shard() if series.key in keys)
        if sum(len(series.times) for series in batch) >= _SAMPLES_AT_ONCE:
            yield batch
            batch.clear()
    if batch:
        yield batch


def _joined(records: Iterable[PollRecord]) -> Iterator[PollRecord]:
    """Each run of records that follow the same series, as one. Masking pays for each record."""
    run: list[PollRecord] = []
    for record in records:
        if run and not _continues(run[-1], record):
            yield _as_one(run)
            run = []
        run.append(record)
    if run:
        yield _as_one(run)


def _continues(last: PollRecord, record: PollRecord) -> bool:
    is_alike = record.polled is last.polled or record.polled.keys() == last.polled.keys()
    return is_alike and record.times[0] > last.times[-1]


def _as_one(run: Sequence[PollRecord]) -> PollRecord:
    times: list[float] = []
    polled = dict.fromkeys(run[0].polled, 0)
    for (shared, width), repeats in groupby(run, lambda each: (each.polled, len(each.times))):
        # A bit where each of them starts, so that one product puts a series' bits in them all.
        starts = 0
        for record in repeats:
            starts |= 1 << len(times)
            times += record.times
        for key, bits in shared.items():
            polled[key] |= (bits & (1 << width) - 1) * starts
    return PollRecord(tuple(times), polled)
