"""Loads the past through a storage driver, as if it had come tick by tick."""

from types import SimpleNamespace

import numpy as np
from gnocchi import carbonara, storage

from gnocchi_tiered import frames, series
from gnocchi_tiered.driver import TieredStorage
from gnocchi_tiered.replay import split_length
from gnocchi_tiered.stored import Stored


def measures_of(nanoseconds, values):
    known = ~np.isnan(values)
    return series.make(nanoseconds[known], values[known])


def load(driver, metric, measures, step, is_counter):
    if not len(measures):
        return
    if isinstance(driver, TieredStorage):
        _compact(driver, metric, measures, step, is_counter)
        return
    stored, policy = Stored(driver, metric), metric.archive_policy
    window = stored.window()
    raw = {metric: carbonara.BoundTimeSerie(window).serialize() if len(window) else None}
    points = {each: stored.points(each, None, None) for each in policy.aggregations}
    # In one update, stock would make a rate across each gap. Storing each would take hours.
    gaps = np.flatnonzero(np.diff(series.times(measures) // (300 * 10**9)) > 1) + 1
    for run in np.split(measures, gaps if is_counter else []):
        windows, updates = [], {}
        _Unstored(None).execute_data_processing(run, metric, windows, raw, {}, updates)
        raw, (splits, oldest_mutable) = dict(windows), updates[metric]
        for (_, each), split in splits.items():
            points[each] = series.overlay(points[each], split.ts)
    for each, found in points.items():
        if len(found) and each.timespan is not None:
            oldest = series.times(found)[-1] - series.nanoseconds(each.timespan)
            points[each] = series.between(found, oldest - oldest % split_length(each))
    window = carbonara.BoundTimeSerie.unserialize(raw[metric], None, 0).ts
    stored.write(points, window, series.nanoseconds(oldest_mutable))


class _Unstored(storage.StorageDriver):
    """For stock's own aggregation, with no back end."""

    WRITE_FULL = True

    def _list_split_keys(self, metrics_and_aggregations):
        return {metric: {} for metric in metrics_and_aggregations}


def _compact(driver, metric, measures, step, is_counter):
    entries = np.zeros(len(measures), frames.ENTRY)
    entries["time"] = entries["arrival"] = entries["number"] = series.times(measures)
    entries["value"], entries["type"] = measures["values"], frames.CUMULATIVE * is_counter
    entries["tick"], entries["interval"] = max(1, step // 5), step
    log = SimpleNamespace(entries=lambda _: entries)
    driver.archive(metric, driver.objects.names(metric), read={"past": log}).compact()


def for_a_year(nanoseconds, values, step, is_counter, days=365):
    """A series repeated until it is so long, ending when it does."""
    known = values[~np.isnan(values)]
    count = days * 86_400 // step
    repeated = (
        np.cumsum(np.resize(np.diff(known), count)) if is_counter else np.resize(known, count)
    )
    late = np.resize(nanoseconds % 10**9, count)
    ticks = nanoseconds[-1] // 10**9 - step * np.arange(count)[::-1]
    return series.make(ticks * 10**9 + late, repeated)
