"""The measures that stock would have been sent, from a series' records and its agents' ticks."""

from collections.abc import Callable

import numpy as np
from gnocchi import carbonara

from gnocchi_tiered import is_reset, rise
from gnocchi_tiered._storage.records import COUNTER, FIRST, HIDDEN, LAST, Array, as_measures

# The share of a tick by which one may run late.
_SLACK = 0.02

# A heartbeat's ticks from one time to another. Their value is when the agent started.
TicksOf = Callable[[int, int, int], Array]


def dense_measures(records: Array, ticks_of: TicksOf, start: int, stop: int) -> Array:
    """The readings from `start` to `stop`, and a point for each other tick that was watched."""
    inside = records[slice(*np.searchsorted(records["time"], (start, stop)))]
    shown = inside[inside["flags"] & HIDDEN == 0]
    times, values = [shown["time"]], [shown["value"]]
    unmarked = shown["time"][shown["heartbeat"] == 0]
    # During a migration two agents watch one series, and neither knows of the other's readings.
    for heartbeat in set(records["heartbeat"].tolist()) - {0}:
        own = records[records["heartbeat"] == heartbeat]
        end = int(own["time"][-1]) + int(own["keep_alive"][-1]) * 1000 + 1
        ticks = ticks_of(heartbeat, max(start, int(own["time"][0])), min(stop, end))
        at, filled = _fill(own, _without_restored(ticks, unmarked))
        times.append(at)
        values.append(filled)
    ordered, first = np.unique(np.concatenate(times), return_index=True)
    return as_measures(ordered, np.concatenate(values)[first])


def _without_restored(ticks: Array, unmarked: Array) -> Array:
    """The ticks that have no point yet. A restored point's time is only near its tick's."""
    if not len(unmarked):
        return ticks
    slack = ticks["keep_alive"] * 1000 * _SLACK
    low = np.searchsorted(unmarked, ticks["time"] - slack)
    left: Array = ticks[low == np.searchsorted(unmarked, ticks["time"] + slack, "right")]
    return left


def _fill(records: Array, ticks: Array) -> tuple[Array, Array]:
    time, value, flags = records["time"], records["value"], records["flags"]
    is_counter, is_open = flags & COUNTER > 0, flags & LAST == 0
    leads_on = np.append(is_open[:-1] & (flags[1:] & FIRST == 0), False)
    # A reading's line runs to the next reading, or else goes on from the one before.
    own = np.arange(len(records))
    other = np.where(leads_on, own + 1, own - np.append(False, leads_on[:-1]))
    broken = is_reset(is_counter, value[np.minimum(own, other)], value[np.maximum(own, other)])
    is_open &= ~broken & ~(is_counter & (other == own))

    last = np.searchsorted(time, ticks["time"], "right") - 1
    age = ticks["time"] - time[last]
    watched = (
        is_open[last]
        & ((age > 0) | (flags[last] & HIDDEN > 0))
        & (ticks["value"] <= time[last])
        & (leads_on[last] | (age <= records["keep_alive"][last] * 1000))
    )
    last, tick = last[watched], ticks["keep_alive"][watched].clip(min=1) * 1000.0
    start, end = value[last], value[other[last]]
    # In whole ticks, as the watch judges a rate, however late each one ran.
    age, length = np.round(age[watched] / tick), np.round((time[other[last]] - time[last]) / tick)
    added = rise(is_counter[last], start, end, age / np.where(length, length, 1))
    whole = (start == np.floor(start)) & (end == np.floor(end))
    return ticks["time"][watched], start + np.where(whole, np.round(added), added)


def aggregate(measures: Array, aggregation: carbonara.Aggregation) -> Array:
    """The points that metricd makes of these measures when they come one by one."""
    granularity, method = aggregation.granularity, aggregation.method
    if method.startswith("rate:"):
        # metricd looks back one bucket, so a longer gap has no rate.
        buckets = carbonara.round_timestamp(measures["timestamps"], granularity)
        rises = carbonara.make_timeseries(measures["timestamps"][1:], np.diff(measures["values"]))
        measures, method = rises[np.diff(buckets) <= granularity], method.removeprefix("rate:")
    if not len(measures):
        return measures
    grouped = carbonara.GroupedTimeSeries(measures, granularity)
    plain = aggregation._replace(method=method)
    points: Array = carbonara.AggregatedTimeSerie.from_grouped_serie(grouped, plain).ts
    return points
