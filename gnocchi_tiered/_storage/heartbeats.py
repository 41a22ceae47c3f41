"""Each agent's ticks, stored where a marker's number finds them without the indexer."""

import functools
import re
import time
import uuid
from typing import Any

import numpy as np
from gnocchi import archive_policy, carbonara, indexer

from gnocchi_tiered import HEARTBEAT_METRIC, METRICD_IS_STOCK
from gnocchi_tiered._storage.backlog import waiting_records
from gnocchi_tiered._storage.journal import Journal
from gnocchi_tiered._storage.records import FIRST, NO_RECORDS, Array, merge, milliseconds

_NAME = re.compile(rf"{re.escape(HEARTBEAT_METRIC)}([0-9a-f]{{1,13}})")
_NAMESPACE = uuid.UUID("6f0b1d0e-5a53-4c0b-9d0a-7e1b7f4f3c21")
_POLICY = archive_policy.ArchivePolicy("heartbeat", 0, [(1, np.timedelta64(1, "D"))], ["mean"])
_HOUR = 3_600_000


def number_of(metric: Any) -> int | None:
    """The heartbeat's number, if this metric is one."""
    found = _NAME.fullmatch(metric.name or "")
    return int(found[1], 16) if found else None


def _holder(creator: str | None, number: int) -> Any:
    """A metric that only the storage knows. No other account can reach a creator's heartbeat."""
    return indexer.Metric(uuid.uuid5(_NAMESPACE, f"{number:x}:{creator}"), _POLICY)


class HeartbeatStore:
    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self.period = Journal(driver, _holder(None, 0)).period
        # A sum over many series asks for the same few heartbeats again and again.
        self._cached = functools.lru_cache(maxsize=256)(self._read)

    def add(self, metric: Any, number: int, ticks: Array) -> None:
        holder = _holder(metric.creator, number)
        # Readers need the real metric's id to find its backlog.
        if self._raw(holder) != metric.id.bytes:
            self._driver._store_unaggregated_timeseries([(holder, metric.id.bytes)])
        journal = Journal(self._driver, holder)
        journal.write(journal.read(journal.numbers_of(ticks)), ticks)

    def ticks(self, creator: str | None, number: int, start: int, stop: int) -> Array:
        """The ticks from `start` to `stop`, as they were at most a second ago."""
        periods = range(start // self.period, (stop - 1) // self.period + 1)
        ticks = self._cached(creator, number, periods, int(time.monotonic()))
        return ticks[slice(*np.searchsorted(ticks["time"], (start, stop)))]

    def answer_probe(self, metric: Any, number: int, stop: int) -> float:
        """The last whole tick before `stop`, in seconds."""
        if raw := self._raw(metric):
            taken = carbonara.BoundTimeSerie.unserialize(raw, None, 0).last
            if milliseconds(taken) > stop - _HOUR:
                return METRICD_IS_STOCK
        periods = range(stop // self.period - 1, stop // self.period + 1)
        ticks = self._read(metric.creator, number, periods, None, metric.id)
        times = ticks["time"][ticks["flags"] & FIRST == 0]
        return int(times[times < stop].max(initial=0)) / 1000

    def _read(
        self,
        creator: str | None,
        number: int,
        periods: range,
        _second: int | None,
        metric_id: uuid.UUID | None = None,
    ) -> Array:
        holder = _holder(creator, number)
        if metric_id is None and (raw := self._raw(holder)):
            metric_id = uuid.UUID(bytes=raw)
        waiting = waiting_records(self._driver.incoming, metric_id) if metric_id else NO_RECORDS
        stored = Journal(self._driver, holder).read(periods)
        return merge(stored, waiting) if len(waiting) else stored

    def _raw(self, metric: Any) -> bytes | None:
        raw: bytes | None = self._driver._get_or_create_unaggregated_timeseries([metric])[metric]
        return raw
