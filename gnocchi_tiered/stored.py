"""A metric's objects in stock's own format: what it had before the add-on, and has after it."""

from collections.abc import Iterable, Mapping
from typing import Any

import lz4.block
import numpy as np
from gnocchi import carbonara, storage

from gnocchi_tiered import series
from gnocchi_tiered.series import EMPTY, Series, nanoseconds


class Stored:
    def __init__(self, driver: Any, metric: Any) -> None:
        self._driver, self._metric = driver, metric

    def window(self) -> Series:
        """The measures of the back window. This makes the metric's folder if there is none."""
        raw = self._driver._get_or_create_unaggregated_timeseries([self._metric])[self._metric]
        try:
            window: Series = carbonara.BoundTimeSerie.unserialize(raw, None, 0).ts if raw else EMPTY
        except (carbonara.InvalidData, lz4.block.LZ4BlockError):
            # Stock starts afresh too.
            return EMPTY
        return window[series.times(window) >= 0]

    def points(self, aggregation: Any, start: int | None, stop: int | None) -> Series:
        first = None if start is None else np.datetime64(start, "ns")
        last = None if stop is None else np.datetime64(stop - 1, "ns")
        try:
            found = storage.StorageDriver.get_aggregated_measures(
                self._driver, {self._metric: [aggregation._replace(timespan=None)]}, first, last
            )
        except storage.MetricDoesNotExist:
            return EMPTY
        points: Series = next(iter(found[self._metric].values())).ts
        return points

    def keys(self, aggregations: Iterable[Any]) -> list[tuple[Any, Any]]:
        try:
            found = self._driver._list_split_keys({self._metric: list(aggregations)})
        except storage.MetricDoesNotExist:
            return []
        return [(key, each) for each, keys in found[self._metric].items() for key in keys]

    def delete(self, keys: list[tuple[Any, Any]]) -> None:
        if keys:
            self._driver._delete_metric_splits({self._metric: keys})

    def expire(self, before: Mapping[Any, int]) -> None:
        self.delete(
            [(k, each) for k, each in self.keys(before) if nanoseconds(k.key) < before[each]]
        )

    def write(self, points: Mapping[Any, Series], window: Series, oldest_mutable: int) -> None:
        """Whole splits, since on Ceph a write at an offset would corrupt a compressed one."""
        splits = []
        for aggregation, each in points.items():
            for key, split in carbonara.AggregatedTimeSerie(aggregation, each).split():
                # Stock goes on writing an open split at offsets.
                is_closed = self._driver.WRITE_FULL or nanoseconds(next(key).key) <= oldest_mutable
                offset, data = split.serialize(key, compressed=is_closed)
                splits.append((key, aggregation, bytes(offset or 0) + data, None))
        self._driver._store_metric_splits({self._metric: splits})
        raw = carbonara.BoundTimeSerie(window).serialize()
        self._driver._store_unaggregated_timeseries([(self._metric, raw)])
        # Stock's driver only logs a failure to store that.
        if self.window().tobytes() != window.tobytes():
            raise storage.StorageError(
                f"The back window of metric {self._metric.id} was not stored"
            )
