"""The storage driver: any of Gnocchi's own, with journals written beside it and read over it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gnocchi import archive_policy, carbonara, incoming, indexer, storage

from gnocchi_tiered import BYTES_AT_REST, CONTROL_METRIC, PROBE_TIME, UNBROKEN_RUNS
from gnocchi_tiered._storage.heartbeats import HeartbeatStore, number_of
from gnocchi_tiered._storage.journal import Journal
from gnocchi_tiered._storage.reading import SparseMetric, part_asked_for
from gnocchi_tiered._storage.records import NO_RECORDS, Array, milliseconds, split_markers
from gnocchi_tiered.journal_format import pack

_PROBE = np.datetime64(PROBE_TIME, "ns")


class FillingDriver(storage.StorageDriver):  # type: ignore[misc]
    """Comes before the wrapped driver among a class's bases."""

    def __init__(self, conf: Any) -> None:
        super().__init__(conf)
        self._options = conf._conf
        self.heartbeats = HeartbeatStore(self)

    @functools.cached_property
    def incoming(self) -> Any:
        return incoming.get_driver(self._options)

    def MAP_METHOD(self, function: Callable[..., Any], calls: Iterable[Any]) -> Any:
        """The wrapped driver's map, which would start a pool of threads even for one call."""
        calls = list(calls)
        if len(calls) < 2:
            return [function(*arguments) for arguments in calls]
        return super().MAP_METHOD(function, calls)

    def sparse(self, metric: Any) -> SparseMetric | None:
        journal = Journal(self, metric)
        numbers = journal.numbers()
        return SparseMetric(self, metric, journal, numbers) if numbers else None

    def get_aggregated_measures(
        self,
        metrics_and_aggregations: dict[Any, Any],
        from_timestamp: Any = None,
        to_timestamp: Any = None,
        resample: Any = None,
    ) -> dict[Any, dict[Any, Any]]:
        results: dict[Any, dict[Any, Any]] = defaultdict(dict)
        others, part = {}, part_asked_for(from_timestamp)
        for metric, aggregations in metrics_and_aggregations.items():
            if from_timestamp is not None and from_timestamp == _PROBE and to_timestamp:
                value = self._answer_probe(metric, to_timestamp)
                results[metric] = _one_point(aggregations, _PROBE, value)
            elif part == BYTES_AT_REST:
                value = self._bytes_at_rest(metric, from_timestamp, to_timestamp)
                results[metric] = _one_point(aggregations, from_timestamp, value)
            elif sparse := self.sparse(metric):
                stored = functools.partial(self.stored_points, metric)
                results[metric] = {
                    each: sparse.answer(each, from_timestamp, to_timestamp, resample, stored)
                    for each in aggregations
                }
            elif part == UNBROKEN_RUNS:
                results[metric] = {
                    each: carbonara.AggregatedTimeSerie(each) for each in aggregations
                }
            else:
                others[metric] = aggregations
        if others:
            results |= super().get_aggregated_measures(
                others, from_timestamp, to_timestamp, resample
            )
        return results

    def stored_points(self, metric: Any, aggregation: Any, start: Any, stop: Any) -> Array:
        found = super().get_aggregated_measures({metric: [aggregation]}, start, stop)
        points: Array = found[metric][aggregation].ts
        return points

    def add_measures_to_metrics(
        self, metrics_and_measures: dict[Any, Array], *arguments: Any, **options: Any
    ) -> None:
        stored = {}
        for metric, measures in metrics_and_measures.items():
            if not len(measures):
                continue
            kept, records = split_markers(measures)
            if (number := number_of(metric)) is not None:
                self.heartbeats.add(metric, number, records)
                continue
            self._add_to_journal(metric, records)
            if len(kept):
                stored[_without_rates(metric) if records["heartbeat"].all() else metric] = kept
        if stored:
            super().add_measures_to_metrics(stored, *arguments, **options)

    def _add_to_journal(self, metric: Any, records: Array) -> None:
        """Once an object has a marked reading it gets the others too, so its buckets are whole."""
        journal = Journal(self, metric)
        earlier = journal.read(journal.numbers_of(records))
        existing = journal.numbers_of(earlier)
        begun = set(journal.numbers_of(records[records["heartbeat"] > 0])) - set(existing)
        if not begun and not existing:
            return
        if begun:
            recent = self._raw_records(metric)
            earlier = journal.read(journal.numbers_of(np.concatenate((recent, records))))
            journal.write(recent, earlier, records)
            self._expire(metric, journal, min(begun))
        else:
            journal.write(earlier, records[np.isin(records["time"] // journal.period, existing)])

    def _raw_records(self, metric: Any) -> Array:
        """The measures of the buckets that are still open, which stock keeps."""
        raw = self._get_or_create_unaggregated_timeseries([metric])[metric]
        try:
            measures = carbonara.BoundTimeSerie.unserialize(raw, None, 0).ts if raw else None
        except carbonara.InvalidData:
            # The wrapped driver is about to log this, and to start afresh.
            measures = None
        return NO_RECORDS if measures is None else split_markers(measures)[1]

    def _expire(self, metric: Any, journal: Journal, newest: int) -> None:
        timespans = [item.timespan for item in metric.archive_policy.definition]
        if all(timespan is not None for timespan in timespans):
            oldest = newest - int(milliseconds(max(timespans))) // journal.period - 2
            journal.delete(number for number in journal.numbers() if number < oldest)
        # Stock deletes an aggregate's old splits only when it writes to that aggregate.
        now = np.datetime64(newest * journal.period, "ms")
        rates = [a for a in metric.archive_policy.aggregations if _is_rate(a.method) and a.timespan]
        keys = self._list_split_keys({metric: rates})[metric]
        old = [(key, a) for a in keys for key in keys[a] if next(key) <= now - a.timespan]
        self._delete_metric_splits({metric: old})

    def _answer_probe(self, metric: Any, stop: Any) -> float:
        number = number_of(metric)
        if number is None:
            return 0
        return self.heartbeats.answer_probe(metric, number, int(milliseconds(stop)))

    def _bytes_at_rest(self, metric: Any, start: Any, stop: Any) -> float:
        journal = Journal(self, metric)
        records = journal.read(journal.numbers())
        records = records[records["time"] >= milliseconds(start)]
        records = records if stop is None else records[records["time"] < milliseconds(stop)]
        # A control series stands for stock, and has a journal only for its exact times.
        is_control = (metric.name or "").startswith(CONTROL_METRIC)
        size = len(pack(records)) if len(records) and not is_control else 0
        for aggregation in metric.archive_policy.aggregations:
            points = self.stored_points(metric, aggregation, start, stop)
            for key, split in carbonara.AggregatedTimeSerie(aggregation, points).split():
                size += len(split.serialize(key)[1])
        return size


def _is_rate(method: str) -> bool:
    return method.startswith("rate:")


def _without_rates(metric: Any) -> Any:
    """The metric as stock is to store its sparse readings, between which a rate means nothing."""
    policy = metric.archive_policy
    methods = {method for method in policy.aggregation_methods if not _is_rate(method)}
    if not 0 < len(methods) < len(policy.aggregation_methods):
        return metric
    # Stock keeps one more bucket of measures for rates, which the next dense measure will need.
    plain = archive_policy.ArchivePolicy(
        policy.name, policy.back_window + 1, policy.definition, methods
    )
    same = indexer.Metric(metric.id, plain, metric.creator, metric.name, metric.resource_id)
    same.needs_raw_data_truncation = getattr(metric, "needs_raw_data_truncation", False)
    return same


def _one_point(aggregations: Iterable[Any], time: Any, value: float) -> dict[Any, Any]:
    series = carbonara.AggregatedTimeSerie.from_data
    return {each: series(each, [time], [value]) for each in aggregations}
