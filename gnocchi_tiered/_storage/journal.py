"""A metric's records, kept beside its aggregates in one object for each two weeks.

The objects are splits of a granularity that the archive policy lacks. So every driver can store
them, stock Gnocchi never reads them, and it deletes them with the metric.
"""

import logging
import zlib
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from gnocchi import carbonara, storage

from gnocchi_tiered._storage.records import NO_RECORDS, Array, merge, milliseconds
from gnocchi_tiered.journal_format import pack, unpack

LOG = logging.getLogger(__name__)

_GRANULARITY = 336


class Journal:
    """Objects go by their number, which counts periods since 1970."""

    def __init__(self, driver: Any, metric: Any) -> None:
        self._driver, self._metric = driver, metric
        policy = metric.archive_policy
        taken = [item.granularity for item in policy.definition]
        sizes = (np.timedelta64(_GRANULARITY * times, "s") for times in count(1))
        granularity = next(size for size in sizes if size not in taken)
        self._aggregation = carbonara.Aggregation(
            min(policy.aggregation_methods), granularity, None
        )
        self.period = int(milliseconds(granularity)) * carbonara.SplitKey.POINTS_PER_SPLIT

    def numbers(self) -> list[int]:
        try:
            keys = self._driver._list_split_keys({self._metric: [self._aggregation]})
        except storage.MetricDoesNotExist:
            return []
        found = keys[self._metric].get(self._aggregation, ())
        return sorted(round(float(key) * 1000 / self.period) for key in found)

    def read(self, numbers: Iterable[int]) -> Array:
        keys = [self._key(number) for number in numbers]
        try:
            splits = self._driver._get_splits({self._metric: {self._aggregation: keys}})
        except storage.MetricDoesNotExist:
            return NO_RECORDS
        parts = [self._unpack(data) for data in splits[self._metric][self._aggregation] if data]
        return parts[0] if len(parts) == 1 else np.concatenate([NO_RECORDS, *parts])

    def numbers_of(self, records: Array) -> list[int]:
        return sorted(set((records["time"] // self.period).tolist()))

    def write(self, *parts: Array) -> None:
        """Replace the objects that these records fall in."""
        records = merge(*parts)
        numbers = records["time"] // self.period
        objects = [
            (self._key(number), self._aggregation, pack(records[numbers == number]), None)
            for number in self.numbers_of(records)
        ]
        self._driver._store_metric_splits({self._metric: objects})

    def delete(self, numbers: Iterable[int]) -> None:
        keys = [(self._key(number), self._aggregation) for number in numbers]
        self._driver._delete_metric_splits({self._metric: keys})

    def _key(self, number: int) -> Any:
        start = np.datetime64(number * self.period * 10**6, "ns")
        return carbonara.SplitKey(start, self._aggregation.granularity)

    def _unpack(self, data: bytes) -> Array:
        try:
            return unpack(data)
        except zlib.error as error:
            LOG.error("Ignoring a damaged journal of metric %s: %s", self._metric.id, error)
            return NO_RECORDS
