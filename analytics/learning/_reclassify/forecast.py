"""What to expect of a series that is being reclassified, from its history and its old place."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from analytics.compute.arrays import Floats
from analytics.history.series import RegularSeries, SeriesHistory, regularise
from analytics.learning._features.calendar import WeekCalendar
from analytics.learning._features.change_points import find_changes
from analytics.learning._features.daily_profiles import find_intra_hour_profile
from analytics.learning._features.eligibility import TOO_SHORT, has_ended, shortcoming, too_slow
from analytics.learning._features.expectation import expected_activity, mean_where
from analytics.learning._features.sax import Weeks, encode_sax
from analytics.learning._tiers.clusters import cluster_weeks
from analytics.learning._tiers.stability import instabilities, may_be_unstable
from analytics.presets import Settings, TieringMethod
from ceilometer_tiered.core.plan import Assignment
from ceilometer_tiered.core.risk import letter_activity
from ceilometer_tiered.core.times import WEEK, format_duration, format_time

_FEWEST_STEPS_SINCE_DRIFT = 3
# A window was bought because its members were busy in it, though the plan does not say how busy.
_ASSUMED_IN_WINDOWS = 0.5
# Most series of a batch span the same time.
_calendar = lru_cache(maxsize=16)(WeekCalendar)


@dataclass(frozen=True, eq=False)
class ActivityForecast:
    """Activity by day and slot: `expected` earns windows, `usual` is the daily profile."""

    expected: Floats
    usual: Floats
    evidence: str
    intra_hour_profile: bytes
    provisional: bool = False


@dataclass(frozen=True)
class NoForecast:
    """Why there is no forecast. Only a `conclusive` one takes a tier away."""

    reason: str
    conclusive: bool = False


@dataclass(frozen=True, eq=False)
class _Seen:
    series: RegularSeries
    activity: Floats
    weeks: Weeks
    shortcoming: str
    intra_hour_profile: bytes


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Forecasts one series at a time. `windows` has each tier's fast slots, by day and slot."""

    settings: Settings
    now: int
    windows: Mapping[str, Floats]

    def forecast(
        self, series: SeriesHistory, step: int, new: Assignment, drifted: int | None
    ) -> ActivityForecast | NoForecast:
        """A series' forecast. `new` has the tolerance to use, and its old tier and profiles."""
        seen = self._study(series.between(drifted, None), step, new.tolerance)
        since = "" if drifted is None else f" since it drifted at {format_time(drifted)}"
        if seen is None:
            return NoForecast(f"{TOO_SHORT}: no sample{since}")
        if not seen.shortcoming:
            length = format_duration(len(seen.activity) * step)
            return self._learned(seen, f"relearned from {length} of history{since}")
        if (
            drifted is None
            or has_ended(seen.series, self.now)
            or too_slow(step, self.settings.floor)
        ):
            return NoForecast(seen.shortcoming)
        if (~np.isnan(seen.activity)).sum() < _FEWEST_STEPS_SINCE_DRIFT:
            return NoForecast(f"{TOO_SHORT}: too few samples in a row{since}")
        past: Floats | float = 0.0
        if self.now - drifted < WEEK:
            past = self._past(series.between(None, drifted), step, new, drifted)
        return _blend(seen, past, since)

    def _study(self, series: SeriesHistory, step: int, tolerance: float) -> _Seen | None:
        if not len(series.times):
            return None
        settings, regular = self.settings, regularise(series, step)
        activity = find_changes(regular.levels(), tolerance, settings.change_points).activity
        first, last = (regular.first - 2) * step, (regular.end + 2) * step
        calendar = _calendar(first, last, settings.zone, settings.slot)
        by_slot = calendar.mean_by_slot(regular.first, step, activity)
        fault = shortcoming(regular, ~np.isnan(by_slot), self.now, settings.floor)
        weeks = encode_sax(by_slot[None], settings.alphabet)
        return _Seen(
            regular, activity, weeks, fault, find_intra_hour_profile(regular, activity, calendar)
        )

    def _learned(self, seen: _Seen, evidence: str) -> ActivityForecast | NoForecast:
        weeks = seen.weeks
        if self.settings.method is TieringMethod.SIMILARITY and may_be_unstable(weeks):
            [unstable] = instabilities(weeks, cluster_weeks(weeks, self.settings.most_tiers))
            if unstable:
                return NoForecast(unstable, conclusive=True)
        activity, known = weeks.activity(), weeks.known
        daily = mean_where(activity, known, (1, 2))
        usual = np.where(known.any(1), mean_where(activity, known, (1,)), daily)
        return ActivityForecast(
            expected_activity(weeks)[0], usual[0], evidence, seen.intra_hour_profile
        )

    def _past(self, series: SeriesHistory, step: int, old: Assignment, drifted: int) -> Floats:
        """Its activity before it drifted: from the history if that is whole, else from the plan."""
        seen = replace(self, now=drifted)._study(series, step, old.tolerance)
        if seen and not seen.shortcoming:
            return np.asarray(expected_activity(seen.weeks)[0])
        daily_profile = np.array([letter_activity(letter) for letter in old.daily_profile or b"a"])
        if old.tier is None:
            return daily_profile
        return np.asarray(np.maximum(daily_profile, _ASSUMED_IN_WINDOWS * self.windows[old.tier]))


def _blend(seen: _Seen, past: Floats | float, since: str) -> ActivityForecast:
    """What it did since it drifted, and the worse of two guesses where it has not been seen."""
    known, recent = seen.weeks.known[0], expected_activity(seen.weeks)[0]
    mean = float(np.nanmean(seen.activity))
    guess = np.where(known.any((0, 1)), recent, mean)
    expected = np.where(known.any(0), recent, np.maximum(past, guess))
    length = format_duration(len(seen.activity) * seen.series.step)
    evidence = f"its mean activity is {mean:.2f} in the {length}{since}"
    return ActivityForecast(expected, expected, evidence, seen.intra_hour_profile, provisional=True)
