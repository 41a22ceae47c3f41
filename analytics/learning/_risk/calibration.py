"""The last days of the history, played to fit the model and to find the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analytics.compute.arrays import Floats, Mask
from analytics.history.series import RegularSeries
from analytics.learning._features.change_points import find_changes
from analytics.learning._features.daily_profiles import (
    find_daily_profiles,
    find_intra_hour_profile,
    spell_daily_profile,
)
from analytics.learning._features.fleet import FleetFeatures
from analytics.learning._features.sax import UNKNOWN
from analytics.learning._reclassify.moves import windows_by_slot
from analytics.learning._risk.spending import find_budget_weights, find_threshold
from analytics.learning._risk.weights import fit_weights
from analytics.presets import Settings
from analytics.simulator import Simulator, make_simulators, overlap
from ceilometer_tiered.core.plan import Plan, Tuning
from ceilometer_tiered.core.risk import Weights
from ceilometer_tiered.core.times import WEEK

_MOST_ROWS_OF_A_KIND = 100_000


def calibrate(plan: Plan, features: FleetFeatures, settings: Settings) -> Tuning:
    """The plan's tuning, with this fleet's weights and the threshold that spends the allowance."""
    fleet = [series for series in features.sample if plan.series[series.facts.key].tier]
    if not fleet or settings.budget >= 1:
        return plan.tuning
    start = features.last - min(WEEK, (features.last - features.first) // 3)
    trial = _as_learned_by(start, plan, fleet, features, settings)
    if settings.fit_weights:
        weights = _fit(make_simulators(trial, fleet, start)[1])
        trial = replace(trial, tuning=replace(plan.tuning, weights=weights))
    threshold, spending = find_threshold(trial, fleet, start)
    return replace(trial.tuning, threshold=threshold, appetites=find_budget_weights(spending, plan))


def _as_learned_by(
    start: int,
    plan: Plan,
    fleet: Sequence[RegularSeries],
    features: FleetFeatures,
    settings: Settings,
) -> Plan:
    """The plan, with daily and intra-hour profiles learned only from before `start`.

    Profiles that had seen the days that are played would be trusted far too much.
    """
    keys = {series.facts.key for series in fleet}
    chosen = features.select(np.array([each.facts.key in keys for each in features.series]))
    letters = chosen.weeks.letters.copy()
    letters.reshape(len(keys), -1)[:, features.calendar.slots_of(np.array([start]))[0] :] = UNKNOWN
    windows = windows_by_slot(plan)
    fast = np.array([windows[plan.series[key].tier or ""] > 0 for key in sorted(keys)])
    found = find_daily_profiles(replace(chosen.weeks, letters=letters), fast)
    daily_profiles = dict(zip(sorted(keys), map(spell_daily_profile, found), strict=True))
    series = {}
    for each in fleet:
        key, earlier = each.facts.key, each.levels()[: max(start // each.step - each.first, 0)]
        changes = find_changes(earlier, plan.series[key].tolerance, settings.quick_search)
        intra_hour_profile = find_intra_hour_profile(each, changes.activity, features.calendar)
        series[key] = replace(
            plan.series[key],
            daily_profile=daily_profiles[key],
            intra_hour_profile=intra_hour_profile,
        )
    return replace(plan, series=series)


def _fit(simulators: Sequence[Simulator]) -> Weights:
    """The weights, fitted to every tick's outcome, where a sampler knows only those it polls."""
    predictors, changed = [], []
    for simulator in simulators:
        steps = [
            _steps(track.series, config.tolerance)
            for track, config in zip(simulator.tracks, simulator.config, strict=True)
        ]
        for ticks, block in simulator.play_with_predictors():
            outcomes = np.full(block.values.shape, np.nan)
            for index, track in enumerate(simulator.tracks):
                cells, rows = overlap(track, ticks)
                outcomes[rows, index] = steps[index][cells]
            counted = ~np.isnan(outcomes) & ~np.isnan(block.predictors[:, :, 0])
            predictors.append(block.predictors[counted])
            changed.append(outcomes[counted] > 0)
    if not predictors:
        return Weights()
    moved = np.concatenate(changed)
    drawn, counts = _thin(moved)
    return fit_weights(np.concatenate(predictors)[drawn].astype(float), moved[drawn], counts)


def _steps(series: RegularSeries, tolerance: float) -> Floats:
    """1 at a step past the tolerance, 0 at any other, and NaN where there is no step."""
    sizes = np.abs(np.diff(series.levels(), prepend=np.nan))
    return np.where(np.isnan(sizes), np.nan, sizes > tolerance)


def _thin(changed: Mask) -> tuple[Mask, Floats]:
    """A bounded draw of each kind of row, and how many rows each one drawn stands for."""
    totals = np.where(changed, changed.sum(), (~changed).sum())
    counts = np.maximum(totals / _MOST_ROWS_OF_A_KIND, 1)
    drawn = np.random.default_rng(0).random(len(changed)) * counts < 1
    return drawn, counts[drawn]
