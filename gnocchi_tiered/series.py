"""Gnocchi's arrays of timestamps and values, sorted by time."""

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


def nanoseconds(time: Any) -> int:
    """Of a time or a duration of NumPy's."""
    return int(time.astype(f"{time.dtype.char}8[ns]").astype(np.int64))


def between(series: Series, start: int | None, stop: int | None = None) -> Series:
    first = 0 if start is None else times(series).searchsorted(start)
    return series[first : None if stop is None else times(series).searchsorted(stop)]


def join(*parts: Series) -> Series:
    # NumPy would spend longer on comparing the parts' fields than on copying them.
    return np.frombuffer(b"".join(part.tobytes() for part in parts), EMPTY.dtype)


def overlay(old: Series, new: Series) -> Series:
    """Both, but only the new where they share a time."""
    if not len(old) or not len(new):
        return new if len(new) else old
    split = times(old).searchsorted(times(new)[0])
    before, rest = old[:split], old[split:]
    nearest = times(new).searchsorted(times(rest)).clip(max=len(new) - 1)
    kept = rest[times(new)[nearest] != times(rest)]
    if len(kept):
        new = join(kept, new)
        new = new[times(new).argsort(kind="stable")]
    return join(before, new)


def aggregate(measures: Series, method: str, granularity: Any) -> Series:
    """The points that metricd makes of these measures when they come one by one, in order."""
    if method.startswith("rate:"):
        # It looks back one bucket, so a longer gap has no rate.
        buckets = carbonara.round_timestamp(measures["timestamps"], granularity)
        with np.errstate(all="ignore"):
            rises = make(times(measures)[1:], np.diff(measures["values"]))
        measures, method = rises[np.diff(buckets) <= granularity], method.removeprefix("rate:")
    if not len(measures):
        return EMPTY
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
    with np.errstate(all="ignore"):
        mixed = values[first + below] * (above - place) + values[first + above] * (place - below)
    return make(grouped.tstamps, np.where(below == above, values[first + below], mixed))
