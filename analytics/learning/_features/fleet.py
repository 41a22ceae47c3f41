"""The steps that take one series at a time: regularise, find change points, encode."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from analytics.compute.arrays import Floats, Letters, Mask
from analytics.history.series import History, RegularSeries, Shards, as_shards, regularise
from analytics.learning._features.bands import mean_change
from analytics.learning._features.calendar import WeekCalendar
from analytics.learning._features.change_points import find_changes
from analytics.learning._features.daily_profiles import find_intra_hour_profile
from analytics.learning._features.eligibility import has_ended, shortcoming
from analytics.learning._features.sax import Weeks, encode_sax
from analytics.learning._features.tolerance import (
    fleet_levels,
    fleet_tolerance,
    own_tolerance_of,
    tolerance_of,
)
from analytics.learning._sample import sampled_owners
from analytics.presets import Settings
from ceilometer_tiered.core import Facts, Kind, owner_of
from ceilometer_tiered.core.times import WEEK

_SERIES_ENCODED_AT_ONCE = 128


@dataclass(frozen=True)
class SeriesFeatures:
    """What learning keeps of a series besides its letters."""

    facts: Facts
    kind: Kind
    step: int
    tolerance: float
    own_tolerance: float
    fleet_tolerance: float
    ended: bool
    shortcoming: str
    changes_a_week: float
    mean_change: float
    intra_hour_profile: bytes
    # Storing on change needs a poll within each keep-alive, even if the floor is longer.
    keep_alive: int = WEEK


@dataclass(frozen=True, eq=False)
class FleetFeatures:
    """Every series' features and letters, in order of resource and meter.

    `sample` has the samples of some whole owners, in the order of a hash, for calibration.
    """

    series: list[SeriesFeatures]
    weeks: Weeks
    first: int
    last: int
    sample: list[RegularSeries]
    calendar: WeekCalendar

    def select(self, chosen: Mask) -> "FleetFeatures":
        """The chosen series. The sample stays whole, since the others still wake their siblings."""
        if chosen.all():
            return self
        series = list(compress(self.series, chosen))
        return replace(self, series=series, weeks=self.weeks.select(chosen))


@dataclass(frozen=True, eq=False)
class _Fleet:
    """What is known of the whole fleet before any one series is worked on."""

    settings: Settings
    steps: Mapping[str, int]
    levels: Mapping[str, float]
    calendar: WeekCalendar
    last: int
    # The place in the sample of each owner that is in it.
    sampled: Mapping[str, int]


def extract_features(history: History | Shards, settings: Settings) -> FleetFeatures:
    shards = as_shards(history)
    first, last = shards.span
    margin = 2 * max(shards.steps.values())
    calendar = WeekCalendar(first - margin, last + margin, settings.zone, settings.slot)
    sampled = {owner: place for place, owner in enumerate(sampled_owners(shards))}
    levels = fleet_levels(shards, settings.tolerances)
    fleet = _Fleet(settings, shards.steps, levels, calendar, last, sampled)

    rows = {each.facts.key: row for row, each in enumerate(shards.extents)}
    letters = np.empty((len(rows), *calendar.shape), np.uint8)
    features: list[SeriesFeatures] = []
    sample: list[RegularSeries] = []
    for found, spelt, kept in shards.map(
        partial(_extract_from_shard, fleet), "finding change points"
    ):
        letters[[rows[each.facts.key] for each in found]] = spelt
        features += found
        sample += kept
    features.sort(key=lambda each: each.facts.key)
    sample.sort(key=lambda each: (sampled[owner_of(each.facts.key.resource_id)], each.facts.key))
    return FleetFeatures(features, Weeks(letters, settings.alphabet), first, last, sample, calendar)


def _extract_from_shard(
    fleet: _Fleet, history: History
) -> tuple[list[SeriesFeatures], Letters, list[RegularSeries]]:
    features: list[SeriesFeatures] = []
    sample: list[RegularSeries] = []
    letters = np.empty((len(history), *fleet.calendar.shape), np.uint8)
    for start in range(0, len(history), _SERIES_ENCODED_AT_ONCE):
        block = slice(start, start + _SERIES_ENCODED_AT_ONCE)
        regular = [regularise(each, fleet.steps[each.key.meter]) for each in history[block]]
        found, activity = zip(*(_extract(series, fleet) for series in regular), strict=True)
        letters[block] = encode_sax(np.array(activity), fleet.settings.alphabet).letters
        features += found
        sample += [s for s in regular if owner_of(s.facts.key.resource_id) in fleet.sampled]
    return features, letters, sample


def _extract(series: RegularSeries, fleet: _Fleet) -> tuple[SeriesFeatures, Floats]:
    """All that is learned from one series' samples, with its activity by week, day and slot."""
    settings, meter, levels = fleet.settings, series.facts.key.meter, series.levels()
    rule = settings.tolerances.rule_for(meter)
    tolerance = tolerance_of(levels, rule, fleet.levels[meter])
    changes = find_changes(levels, tolerance, settings.change_points)
    activity = fleet.calendar.mean_by_slot(series.first, series.step, changes.activity)
    features = SeriesFeatures(
        facts=series.facts,
        kind=series.kind,
        step=series.step,
        tolerance=tolerance,
        own_tolerance=own_tolerance_of(levels, rule, tolerance)
        if settings.own_level
        else tolerance,
        fleet_tolerance=fleet_tolerance(rule, fleet.levels[meter]),
        ended=has_ended(series, fleet.last),
        shortcoming=shortcoming(series, ~np.isnan(activity), fleet.last, settings.floor),
        changes_a_week=changes.count * WEEK / (len(series.values) * series.step),
        mean_change=mean_change(levels, tolerance),
        intra_hour_profile=find_intra_hour_profile(series, changes.activity, fleet.calendar),
    )
    return features, activity
