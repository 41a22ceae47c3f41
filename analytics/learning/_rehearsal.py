"""The last days of the history, played to fit the model and to find the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analytics._arrays import Floats, Mask
from analytics.history._grid import RegularSeries
from analytics.learning._change_points import find_changes
from analytics.learning._habits import find_habits, find_rhythm, spell_habit
from analytics.learning._moves import windows_by_slot
from analytics.learning._sax import UNKNOWN
from analytics.learning._settings import Settings
from analytics.learning._spending import find_appetites, find_threshold
from analytics.learning._survey import Survey
from analytics.learning._weights import fit_weights
from analytics.playback._stage import Stage, overlap, set_stages
from ceilometer_tiered._core.plan import Plan, Tuning
from ceilometer_tiered._core.risk import Weights
from ceilometer_tiered._core.times import WEEK

_MOST_ROWS_OF_A_KIND = 100_000


def rehearse(plan: Plan, survey: Survey, settings: Settings) -> Tuning:
    """The plan's tuning, with this fleet's weights and the threshold that spends the allowance."""
    fleet = [series for series in survey.sample if plan.series[series.facts.key].tier]
    if not fleet or settings.budget >= 1:
        return plan.tuning
    start = survey.last - min(WEEK, (survey.last - survey.first) // 3)
    trial = _as_learned_by(start, plan, fleet, survey, settings)
    if settings.fit_weights:
        weights = _fit(set_stages(trial, fleet, start)[1])
        trial = replace(trial, tuning=replace(plan.tuning, weights=weights))
    threshold, spending = find_threshold(trial, fleet, start)
    return replace(trial.tuning, threshold=threshold, appetites=find_appetites(spending, plan))


def _as_learned_by(
    start: int, plan: Plan, fleet: Sequence[RegularSeries], survey: Survey, settings: Settings
) -> Plan:
    """Habits and rhythms that had seen the rehearsal would be trusted far too much."""
    keys = {series.facts.key for series in fleet}
    chosen = survey.select(np.array([subject.facts.key in keys for subject in survey.subjects]))
    letters = chosen.weeks.letters.copy()
    letters.reshape(len(keys), -1)[:, survey.calendar.slots_of(np.array([start]))[0] :] = UNKNOWN
    windows = windows_by_slot(plan)
    fast = np.array([windows[plan.series[key].tier or ""] > 0 for key in sorted(keys)])
    found = find_habits(replace(chosen.weeks, letters=letters), fast)
    habits = dict(zip(sorted(keys), map(spell_habit, found), strict=True))
    series = {}
    for each in fleet:
        key, earlier = each.facts.key, each.levels()[: max(start // each.step - each.first, 0)]
        changes = find_changes(earlier, plan.series[key].tolerance, settings.quick_search)
        rhythm = find_rhythm(each, changes.activity, survey.calendar)
        series[key] = replace(plan.series[key], habit=habits[key], rhythm=rhythm)
    return replace(plan, series=series)


def _fit(stages: Sequence[Stage]) -> Weights:
    """Samplers see only what they poll, but here every tick's outcome is known."""
    signs, surprised = [], []
    for stage in stages:
        steps = [
            _steps(track.series, orders.tolerance)
            for track, orders in zip(stage.tracks, stage.orders, strict=True)
        ]
        for ticks, block in stage.watch():
            outcomes = np.full(block.values.shape, np.nan)
            for index, track in enumerate(stage.tracks):
                cells, rows = overlap(track, ticks)
                outcomes[rows, index] = steps[index][cells]
            counted = ~np.isnan(outcomes) & ~np.isnan(block.signs[:, :, 0])
            signs.append(block.signs[counted])
            surprised.append(outcomes[counted] > 0)
    if not signs:
        return Weights()
    moved = np.concatenate(surprised)
    drawn, counts = _thin(moved)
    return fit_weights(np.concatenate(signs)[drawn].astype(float), moved[drawn], counts)


def _steps(series: RegularSeries, tolerance: float) -> Floats:
    """1 at a surprise, 0 at any other step, and NaN where there is no step to judge."""
    sizes = np.abs(np.diff(series.levels(), prepend=np.nan))
    return np.where(np.isnan(sizes), np.nan, sizes > tolerance)


def _thin(surprised: Mask) -> tuple[Mask, Floats]:
    """A bounded draw of each kind of row, and how many rows each one drawn stands for."""
    totals = np.where(surprised, surprised.sum(), (~surprised).sum())
    counts = np.maximum(totals / _MOST_ROWS_OF_A_KIND, 1)
    drawn = np.random.default_rng(0).random(len(surprised)) * counts < 1
    return drawn, counts[drawn]
