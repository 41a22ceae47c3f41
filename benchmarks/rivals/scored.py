"""A history in the two forms that are compared, and what rivals may learn before the split."""

from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from analytics.common.arrays import Floats, Letters, Mask
from analytics.history.grid import RegularSeries, regularise
from analytics.history.series import History, span
from analytics.history.shards import as_shards
from analytics.learning.calendar import WeekCalendar
from analytics.learning.change_points import find_changes
from analytics.learning.presets import Settings
from analytics.learning.sax import encode_sax
from analytics.learning.track import Track
from analytics.replay.trial import ReplaySetup
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import WEEK

FORMS = {"gauges": Kind.GAUGE, "counters": Kind.CUMULATIVE}


@dataclass(frozen=True, eq=False)
class ScoredSeries:
    """One series. `values`, `counted` and `anomalies` run from the split on.

    `mean_step` is in tolerances, and None for a series that is new. `letters` has the highest
    letter of any member of its tier at each tick, and is None without a tier.
    """

    series: RegularSeries
    start: int
    tolerance: float
    values: Floats
    counted: Mask
    anomalies: Mask
    mean_step: float | None
    letters: Letters | None

    @property
    def is_counter(self) -> bool:
        return self.series.kind is Kind.CUMULATIVE

    @property
    def tolerance_a_tick(self) -> float:
        """A counter's tolerance is of its rate a second, and rivals count in ticks."""
        return self.tolerance * (self.series.step if self.is_counter else 1)

    def ticks(self, seconds: float) -> int:
        return max(1, int(seconds // self.series.step))

    def track(self, polled: Mask) -> Track:
        whole = np.concatenate((np.zeros(self.start, bool), polled))
        return Track(self.series, self.start, whole.astype(np.uint8))


def in_form(history: History, kind: Kind) -> History:
    """Every series as a gauge of its level, or as the counter whose rate is that level."""
    steps, converted = as_shards(history).steps, []
    for series in history:
        regular = regularise(series, steps[series.key.meter])
        levels = regular.levels()
        known = np.flatnonzero(~np.isnan(levels))
        if not len(known):
            continue
        if kind is Kind.CUMULATIVE:
            # A counter runs on through a gap, and never falls.
            filled = np.interp(np.arange(len(levels)), known, levels[known])
            levels = np.cumsum((filled - min(filled.min(), 0)) * regular.step)
        times = (regular.first + known) * regular.step
        converted.append(replace(series, kind=kind, times=times, values=levels[known]))
    return converted


def scored_series(trial: ReplaySetup) -> list[ScoredSeries]:
    """Rivals get the product's own tolerances, and the published method gets its tiers too."""
    plan = trial.plan
    steps = as_shards(trial.history).steps
    fleet = [regularise(series, steps[series.key.meter]) for series in trial.history]
    first, last = span(trial.history)
    margin = 2 * max(steps.values())
    calendar = WeekCalendar(first - margin, last + margin, trial.settings.zone, trial.settings.slot)
    of_meter = defaultdict(list)
    for key, assignment in plan.series.items():
        of_meter[key.meter].append(assignment.tolerance)
    weeks = _tiers_letters(plan, fleet, trial.split, calendar, trial.settings)

    all_scored = []
    for series in fleet:
        key, start = series.facts.key, _start(series, trial.split)
        placed = plan.series.get(key)
        tolerance = placed.tolerance if placed else median(of_meter[key.meter] or [0.0])
        letters = None
        if placed and placed.tier:
            slots = calendar.slots_of(np.arange(series.first + start, series.end) * series.step)
            letters = weeks[placed.tier][slots % (WEEK // calendar.slot)]
        all_scored.append(_prepare(series, start, tolerance, letters))
    return all_scored


def _prepare(
    series: RegularSeries, start: int, tolerance: float, letters: Letters | None
) -> ScoredSeries:
    levels = series.levels()
    steps = np.abs(np.diff(levels, prepend=np.nan))
    past = steps[:start][~np.isnan(steps[:start])]
    mean_step = None
    if len(past):
        mean_step = float(past.mean() / tolerance if tolerance else (past > 0).mean())
    values = np.array(series.values[start:])
    counted, anomalies = ~np.isnan(levels[start:]), steps[start:] > tolerance
    return ScoredSeries(series, start, tolerance, values, counted, anomalies, mean_step, letters)


def _start(series: RegularSeries, split: int) -> int:
    later = series.times >= split
    return int(later.argmax()) if later.any() else len(later)


def _tiers_letters(
    plan: Plan, fleet: list[RegularSeries], split: int, calendar: WeekCalendar, settings: Settings
) -> dict[str, Letters]:
    """For each tier and slot of the week, the highest letter of any member in any week."""
    highest: dict[str, Floats] = {}
    for series in fleet:
        if (placed := plan.series.get(series.facts.key)) and placed.tier:
            levels = series.levels()[: _start(series, split)]
            activity = find_changes(levels, placed.tolerance, settings.change_points)
            week = np.nan_to_num(calendar.mean_by_slot(series.first, series.step, activity)).max(0)
            highest[placed.tier] = np.maximum(week, highest.get(placed.tier, week))
    # Letters rise with activity, so the highest activity has the highest letter.
    return {
        tier: encode_sax(week[None, None], settings.alphabet).letters.ravel()
        for tier, week in highest.items()
    }
