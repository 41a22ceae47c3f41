"""Gnocchi's arrays of timestamps and values, sorted by time."""

import functools
from bisect import bisect_left
from typing import Any

import numpy as np
from gnocchi import carbonara
from numpy.typing import NDArray

Series = NDArray[Any]

EMPTY: Series = carbonara.make_timeseries([], [])


def make(nanoseconds: NDArray[Any], values: NDArray[Any]) -> Series:
    series = np.empty(len(values), EMPTY.dtype)
    series["timestamps"], series["values"] = nanoseconds.view("M8[ns]"), values
    return series


def times(series: Series) -> NDArray[np.int64]:
    """In nanoseconds, as every time and duration that is a plain number is."""
    return series["timestamps"].view(np.int64)


@functools.lru_cache(256, typed=True)
def nanoseconds(time: Any) -> int:
    """Of a time or a duration of NumPy's."""
    return int(time.astype(f"{time.dtype.char}8[ns]").item())


def floor(at: Any, size: int) -> Any:
    """Gnocchi's `round_timestamp` on plain numbers, which is five times as fast.

    It divides floats, as that does, so a time within about 200 ns of the next bucket is in it.
    """
    if isinstance(at, int):
        return int(float(at) / float(size)) * size
    return (at / size).astype(np.int64) * size


def between(series: Series, start: int | None, stop: int | None = None) -> Series:
    if not len(series):
        return series
    at = times(series)
    # NumPy's search would give up the GIL, and the threads of a sum would queue for it.
    first = 0 if start is None else bisect_left(at, start)
    return series[first : None if stop is None else bisect_left(at, stop)]


def join(*parts: Series) -> Series:
    # NumPy would spend longer on comparing the parts' fields than on copying them.
    return np.frombuffer(b"".join(part.tobytes() for part in parts), EMPTY.dtype)


def overlay(old: Series, new: Series) -> Series:
    """Both, but only the new where they share a time."""
    if not len(old) or not len(new):
        return new if len(new) else old
    old_times, new_times = times(old), times(new)
    split = bisect_left(old_times, new_times[0])
    # As a rule the new only repeat the last of the old.
    if old_times[split:].tobytes() != new_times[: len(old) - split].tobytes():
        nearest = np.minimum(new_times.searchsorted(old_times[split:]), len(new) - 1)
        kept = old[split:][new_times[nearest] != old_times[split:]]
        if len(kept):
            new = join(kept, new)
            new = new.take(times(new).argsort(kind="stable"))
    return join(old[:split], new)


@np.errstate(all="ignore")
def aggregate(measures: Series, method: str, granularity: Any) -> Series:
    """The points that metricd makes of these measures when they come one by one, in order."""
    if not len(measures):
        return EMPTY
    at, values, size = times(measures), measures["values"], nanoseconds(granularity)
    buckets = floor(at, size)
    if method.startswith("rate:"):
        # It looks back one bucket, so a longer gap has no rate.
        is_near = buckets[1:] - buckets[:-1] <= size
        at, buckets = at[1:][is_near], buckets[1:][is_near]
        values, method = (values[1:] - values[:-1])[is_near], method.removeprefix("rate:")
    if not len(values) or (method in ("mean", "sum") and (buckets[1:] > buckets[:-1]).all()):
        # The usual case, with one measure a bucket. A sum starts from zero, which ends a -0.0.
        return make(buckets, values + 0.0)
    measures = make(at, values)
    grouped = carbonara.GroupedTimeSeries(measures, granularity)
    if method.endswith("pct"):
        return _percentile(measures, grouped, int(method.removesuffix("pct")))
    aggregation = carbonara.Aggregation(method, granularity, None)
    points: Series = carbonara.AggregatedTimeSerie.from_grouped_serie(grouped, aggregation).ts
    return points


def _percentile(measures: Series, grouped: Any, percent: int) -> Series:
    """Gnocchi's own rounds a bucket by its place among the others. metricd's is always first."""
    values = measures["values"][np.lexsort((measures["values"], grouped.indexes))]
    first, place = (
        np.cumsum(grouped.counts) - grouped.counts,
        (grouped.counts - 1) * (percent / 100),
    )
    below, above = np.floor(place).astype(np.int64), np.ceil(place).astype(np.int64)
    mixed = values[first + below] * (above - place) + values[first + above] * (place - below)
    return make(grouped.tstamps, np.where(below == above, values[first + below], mixed))
