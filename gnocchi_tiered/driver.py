"""The storage driver: any of Gnocchi's own, with archives and logs read over it."""

import atexit
import contextlib
import functools
import logging
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from gnocchi import storage
from gnocchi.cli import metricd

from gnocchi_tiered import fast, log
from gnocchi_tiered.archive import Archive, is_written_by_us
from gnocchi_tiered.frames import Frames
from gnocchi_tiered.objects import Objects
from gnocchi_tiered.series import Series
from gnocchi_tiered.sparse import Sparse
from gnocchi_tiered.state import SharedState

LOG = logging.getLogger("gnocchi.tiered")

_LOCK_TIMEOUT = 60


class Locked(Exception):
    pass


class TieredStorage(storage.StorageDriver):  # type: ignore[misc]
    """Comes before the wrapped driver among a class's bases."""

    def __init__(self, conf: Any, objects: type[Objects]) -> None:
        super().__init__(conf)
        self.objects = objects(self)
        self.state = SharedState(self.objects)
        self.logs = log.Logs(self.objects, self.state, self.lock)
        self._options = conf._conf
        self._starting = threading.Lock()

    @property
    def coordinator(self) -> Any:
        with self._starting:
            return self._coordinator

    @functools.cached_property
    def _coordinator(self) -> Any:
        member, url = str(uuid.uuid4()).encode(), self._options.coordination_url
        coordinator = metricd.get_coordinator_and_start(member, url)
        atexit.register(coordinator.stop)
        return coordinator

    def lock(self, name: str, wait: float = _LOCK_TIMEOUT) -> Any:
        return holding(self.coordinator.get_lock(f"gnocchi-tiered-{name}".encode()), wait)

    def MAP_METHOD(self, function: Callable[..., Any], calls: Iterable[Any]) -> Any:
        """The wrapped driver's map, which would start a pool of threads even for one call."""
        calls = list(calls)
        if len(calls) < 2:
            return [function(*arguments) for arguments in calls]
        return super().MAP_METHOD(function, calls)

    def archive(
        self,
        metric: Any,
        names: list[str],
        with_fast: bool = True,
        read: Mapping[str, Frames] | None = None,
    ) -> Archive:
        """`read` has logs that the caller has in hand."""
        logs = dict(read or {})
        for name in log.pointers(names):
            if name not in logs and (with_fast or not log.is_fast(name)):
                logs[name] = self.logs.read(name)
        return Archive(self, metric, names, logs)

    def get_aggregated_measures(
        self,
        metrics_and_aggregations: dict[Any, Any],
        from_timestamp: Any = None,
        to_timestamp: Any = None,
        resample: Any = None,
    ) -> dict[Any, dict[Any, Any]]:
        results: dict[Any, dict[Any, Any]] = defaultdict(dict)
        others = {}
        for metric, aggregations in metrics_and_aggregations.items():
            answers = self._answers(metric, aggregations, from_timestamp, to_timestamp, resample)
            if answers is None:
                others[metric] = aggregations
            else:
                results[metric] = answers
        if others:
            results |= super().get_aggregated_measures(
                others, from_timestamp, to_timestamp, resample
            )
        return results

    def _answers(self, metric: Any, aggregations: Any, *query: Any) -> dict[Any, Any] | None:
        """None for a metric that is stock's."""
        lent = [a for a in aggregations if fast.is_lent(metric.archive_policy, a.granularity)]
        while True:
            answers, names = None, self.objects.names(metric)
            if lent and not names:
                raise storage.AggregationDoesNotExist(metric, lent[0].method, lent[0].granularity)
            is_sparse = not names and bool(Sparse(self, metric).journal)
            if names or is_sparse:
                archive = self.archive(metric, names, with_fast=bool(lent))
                answers = {each: archive.answer(each, *query) for each in aggregations}
                if not archive.is_new:
                    return answers
            # With no head to go by, the metric may have been converted or handed back meanwhile.
            is_same = set(self.objects.names(metric)) == set(names)
            if is_same and (not is_sparse or Sparse(self, metric).journal):
                return answers

    def add_measures_to_metrics(self, metrics_and_measures: dict[Any, Series], *index: Any) -> None:
        """Gnocchi 4.6 passes no indexer."""
        others, failure = {}, None
        for metric, measures in metrics_and_measures.items():
            try:
                names = self.objects.names(metric)
                if is_written_by_us(names) or Sparse(self, metric).journal:
                    self.archive(metric, names).compact(queued=measures)
                    self.note_measures(metric, measures, *index)
                else:
                    others[metric] = measures
            except Exception as error:
                LOG.exception("The measures of %s could not be stored.", metric.id)
                failure = error
        if others:
            super().add_measures_to_metrics(others, *index)
        if failure:
            # So that they stay in the queue.
            raise failure

    def note_measures(self, metric: Any, measures: Series, index: Any = None) -> None:
        """Tell the indexer, as stock does from 4.7, that a metric and its resource are alive."""
        measures = measures[measures["timestamps"] == measures["timestamps"]]
        if len(measures) and hasattr(self, "execute_metadata_updates_if_needed"):
            self.execute_metadata_updates_if_needed(index, measures, metric)

    def _delete_metric(self, metric: Any) -> None:
        names = self.objects.names(metric)
        for name in log.pointers(names):
            self.logs.remove(name, metric.id)
        if names:
            self.state.forget(metric.id)
        super()._delete_metric(metric)


@contextlib.contextmanager
def holding(lock: Any, wait: float) -> Iterator[None]:
    if not lock.acquire(blocking=wait or False):
        raise Locked(f"The lock {lock.name!r} is taken")
    try:
        yield
    finally:
        lock.release()
