"""One query of one sparse metric."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gnocchi import carbonara

from gnocchi_tiered import (
    BYTES_AT_REST,
    LONGEST_KEEP_ALIVE,
    RAW_MEASURES,
    STORED_POINTS,
    UNBROKEN_RUNS,
)
from gnocchi_tiered._storage.backlog import waiting_records
from gnocchi_tiered._storage.filling import aggregate, dense_measures
from gnocchi_tiered._storage.journal import Journal
from gnocchi_tiered._storage.records import COUNTER, HIDDEN, Array, merge, milliseconds

# A counter's slope may come from two readings back.
_MARGIN = 2 * LONGEST_KEEP_ALIVE * 1000
_FOREVER = 1 << 62
_PARTS = (STORED_POINTS, UNBROKEN_RUNS, BYTES_AT_REST, RAW_MEASURES)


class SparseMetric:
    """A metric that has a journal, with the numbers of the journal's objects."""

    def __init__(self, driver: Any, metric: Any, journal: Journal, numbers: list[int]) -> None:
        self._driver, self._metric = driver, metric
        self._journal, self._numbers = journal, numbers

    def answer(
        self, aggregation: Any, start: Any, stop: Any, resample: Any, stored: Callable[..., Array]
    ) -> Any:
        """What stock's `get_aggregated_measures` would give. `stored` gives what it does give."""
        granularity = aggregation.granularity
        split = granularity * carbonara.SplitKey.POINTS_PER_SPLIT
        # Stock resamples whole splits before it cuts out the range.
        unit = split if resample else granularity
        low = None if start is None else carbonara.round_timestamp(start, unit)
        high = None if stop is None else carbonara.round_timestamp(stop, unit) + unit
        points = stored(aggregation, low, None if high is None else high - np.timedelta64(1, "ns"))
        records, measures = self.measures(
            0 if low is None else int(milliseconds(low - granularity)),
            _FOREVER if high is None else int(milliseconds(high)),
        )
        part = part_asked_for(start)
        if part == RAW_MEASURES:
            return carbonara.AggregatedTimeSerie(aggregation, measures).fetch(start, stop)
        series = carbonara.AggregatedTimeSerie(
            aggregation, _overlay(points, records, measures, aggregation)
        )
        if aggregation.timespan is not None and len(series) and len(records):
            # Stock counts back from the last point of the splits that it read.
            known = max(int(records["time"][-1]), self._numbers[-1] * self._journal.period)
            newest = carbonara.round_timestamp(np.datetime64(known * 10**6, "ns"), granularity)
            newest = last = max(newest, series.last)
            if stop is not None:
                last = min(last, carbonara.round_timestamp(stop, split) + split - granularity)
            expired = carbonara.round_timestamp(newest - aggregation.timespan, split) - granularity
            series.truncate(max(last - aggregation.timespan, expired))
        series = series.fetch(low)
        if part:
            return _part_of(series.fetch(start, stop), part, records, measures)
        return (series.resample(resample) if resample else series).fetch(start, stop)

    def measures(self, start: int = 0, stop: int = _FOREVER) -> tuple[Array, Array]:
        """The records that bear on a range, and the dense measures in it."""
        # The backlog comes first, so that what metricd takes meanwhile is in one or the other.
        waiting = waiting_records(self._driver.incoming, self._metric.id)
        period = self._journal.period
        first, last = (start - _MARGIN) // period, (stop + _MARGIN) // period
        numbers = {*self._numbers, *self._journal.numbers_of(waiting)}
        records = self._journal.read(sorted(n for n in numbers if first <= n <= last))
        if waiting["heartbeat"].any():
            records = merge(records, waiting)
        return records, dense_measures(records, self._ticks_of, start, stop)

    def _ticks_of(self, heartbeat: int, start: int, stop: int) -> Array:
        ticks: Array = self._driver.heartbeats.ticks(self._metric.creator, heartbeat, start, stop)
        return ticks


def part_asked_for(start: Any) -> str | None:
    """The fraction of a second in a query's start, if it is one that has a meaning."""
    fraction = "" if start is None else np.datetime_as_string(start, "ns")[-len(STORED_POINTS) :]
    return fraction if fraction in _PARTS else None


def _part_of(series: Any, part: str, records: Array, measures: Array) -> Any:
    points, granularity = series.ts, series.aggregation.granularity
    if not len(points):
        return series
    gaps = np.diff(points["timestamps"]) > granularity
    begins, ends = np.append(True, gaps), np.append(gaps, True)
    if part == UNBROKEN_RUNS:
        sign = -1 if (records["flags"] & COUNTER).any() else 1
        chosen = points[begins]
        chosen["values"] = sign * (np.flatnonzero(ends) - np.flatnonzero(begins) + 1)
    else:
        buckets = carbonara.round_timestamp(measures["timestamps"], granularity)
        shown = records["time"][records["flags"] & HIDDEN == 0]
        is_stored = np.isin(milliseconds(measures["timestamps"]), shown)
        filled = np.setdiff1d(buckets[~is_stored], buckets[is_stored])
        chosen = points[begins | ends | ~np.isin(points["timestamps"], filled)]
    return carbonara.AggregatedTimeSerie(series.aggregation, chosen)


def _overlay(points: Array, records: Array, measures: Array, aggregation: Any) -> Array:
    """The stored points, with every bucket that the journal covers made anew."""
    marked = records["time"][records["heartbeat"] > 0]
    if not len(marked) or not len(measures):
        return points
    granularity = aggregation.granularity
    # What is older is there only for the first rate.
    since = carbonara.round_timestamp(np.datetime64(int(marked[0]) * 10**6, "ns"), granularity)
    buckets = carbonara.round_timestamp(measures["timestamps"], granularity)
    made = aggregate(measures, aggregation)
    made = made[np.searchsorted(made["timestamps"], since) :]
    nearest = np.searchsorted(buckets, points["timestamps"]).clip(max=len(buckets) - 1)
    kept = points[(buckets[nearest] != points["timestamps"]) | (points["timestamps"] < since)]
    combined: Array = carbonara.combine_timeseries(made, kept) if len(kept) else made
    return combined
