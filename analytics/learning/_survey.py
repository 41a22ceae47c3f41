"""The stages that take one series at a time: regularise, find change points, encode."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from analytics._arrays import Mask
from analytics._progress import progress
from analytics.history._grid import meter_steps, regularise
from analytics.history._series import History, span
from analytics.learning._bands import mean_change
from analytics.learning._calendar import Calendar
from analytics.learning._change_points import find_changes
from analytics.learning._eligibility import has_ended, shortcoming
from analytics.learning._sax import Weeks, encode
from analytics.learning._settings import Settings
from analytics.learning._tolerance import find_tolerances
from ceilometer_tiered._core.series import Facts, Kind
from ceilometer_tiered._core.times import WEEK

_CHUNK = 500


@dataclass(frozen=True)
class Subject:
    """What learning keeps of a series besides its letters."""

    facts: Facts
    kind: Kind
    step: int
    tolerance: float
    ended: bool
    shortcoming: str
    changes_a_week: float
    mean_change: float
    # Storing on change needs a poll within each keep-alive, even if the floor is longer.
    keep_alive: int = WEEK


@dataclass(frozen=True, eq=False)
class Survey:
    subjects: list[Subject]
    weeks: Weeks
    first: int
    last: int

    def select(self, chosen: Mask) -> "Survey":
        subjects = list(compress(self.subjects, chosen))
        return Survey(subjects, self.weeks.select(chosen), self.first, self.last)


def survey_history(history: History, settings: Settings) -> Survey:
    first, last = span(history)
    steps = meter_steps(history)
    regular = [regularise(series, steps[series.key.meter]) for series in history]
    levels = [series.levels() for series in regular]
    tolerances = find_tolerances([s.key.meter for s in history], levels, settings.tolerances)
    margin = 2 * max(steps.values())
    calendar = Calendar(first - margin, last + margin, settings.zone, settings.slot)

    subjects, letters, pending = [], [], []
    for index in progress(range(len(regular)), "finding change points", "series"):
        series, tolerance = regular[index], float(tolerances[index])
        changes = find_changes(levels[index], tolerance, settings.change_points)
        activity = calendar.mean_by_slot(series.first, series.step, changes.activity)
        subjects.append(
            Subject(
                series.facts,
                series.kind,
                series.step,
                tolerance,
                has_ended(series, last),
                shortcoming(series, ~np.isnan(activity), last, settings.floor),
                changes.count * WEEK / (len(series.values) * series.step),
                mean_change(levels[index], tolerance),
            )
        )
        pending.append(activity)
        if len(pending) == _CHUNK or index == len(regular) - 1:
            letters.append(encode(np.array(pending), settings.alphabet).letters)
            pending.clear()
    return Survey(subjects, Weeks(np.concatenate(letters), settings.alphabet), first, last)
