"""Loads the past through a storage driver, as if it had come tick by tick."""

from types import SimpleNamespace

import numpy as np

from gnocchi_tiered import frames, series
from gnocchi_tiered.driver import TieredStorage

_NO_INDEX = SimpleNamespace(
    update_needs_raw_data_truncation=lambda _: None,
    update_last_measure_timestamp=lambda _: None,
    get_resource=lambda *_: SimpleNamespace(ended_at=None),
)


def measures_of(nanoseconds, values):
    known = ~np.isnan(values)
    return series.make(nanoseconds[known], values[known])


def load(driver, metric, measures, step, is_counter):
    if not len(measures):
        return
    if isinstance(driver, TieredStorage):
        _compact(driver, metric, measures, step, is_counter)
        return
    # In one update, stock would make a rate across each gap.
    buckets = series.times(measures) // (300 * 10**9)
    for run in np.split(measures, np.flatnonzero(np.diff(buckets) > 1) + 1 if is_counter else []):
        driver.add_measures_to_metrics({metric: run}, _NO_INDEX)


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
