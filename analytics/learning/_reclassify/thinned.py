"""What the polls of a thinned series still show: too little for a tier, but its daily profile."""

from dataclasses import replace

import numpy as np

from analytics.compute.arrays import Floats, Mask
from analytics.history.series import RegularSeries
from analytics.learning._features.calendar import WeekCalendar
from analytics.learning._features.change_points import find_changes
from analytics.learning._features.daily_profiles import spell_daily_profile
from analytics.learning._features.expectation import mean_where
from analytics.presets import Settings
from ceilometer_tiered.core.plan import Assignment
from ceilometer_tiered.core.risk import letter_activity


def refreshed_daily_profile(
    series: RegularSeries, old: Assignment, fast: Mask, settings: Settings
) -> bytes:
    """The daily profile after these polls. `fast` marks its tier's windows, by day and slot.

    A spike between two polls is not seen, so the old profile stands for the ticks that were
    skipped. Otherwise fewer polls would make a quieter profile, and that still fewer polls.
    """
    step = series.step
    first, last = (series.first - 2) * step, (series.end + 2) * step
    calendar = WeekCalendar(first, last, settings.zone, settings.slot)

    def by_time_of_day(cells: Floats) -> Floats:
        by_slot = calendar.mean_by_slot(series.first, step, cells)
        return mean_where(np.nan_to_num(by_slot), ~np.isnan(by_slot) & ~fast, (0, 1))

    seen = by_time_of_day(_activity_between_polls(series, old.tolerance, settings))
    polled = by_time_of_day(1.0 - np.isnan(series.values))
    before = np.array([letter_activity(letter) for letter in old.daily_profile or b"a"])
    return spell_daily_profile(np.maximum(seen, (1 - polled) * before))


def _activity_between_polls(series: RegularSeries, tolerance: float, settings: Settings) -> Floats:
    """Each change from one poll to the next, spread over the ticks in which it may have come."""
    polls = np.flatnonzero(~np.isnan(series.values))
    levels = replace(series, times=series.times[polls], values=series.values[polls]).levels()
    changes = find_changes(levels, tolerance, settings.change_points).activity
    waits = np.diff(polls, prepend=-1)
    activity = np.full(len(series.values), np.nan)
    activity[: waits.sum()] = np.repeat(changes / waits, waits)
    return activity
