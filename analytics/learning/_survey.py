"""The stages that take one series at a time: regularise, find change points, encode."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from analytics._arrays import Floats, Letters, Mask
from analytics.history._grid import RegularSeries, regularise
from analytics.history._series import History
from analytics.history._shards import Shards, as_shards
from analytics.learning._bands import mean_change
from analytics.learning._calendar import Calendar
from analytics.learning._change_points import find_changes
from analytics.learning._eligibility import has_ended, shortcoming
from analytics.learning._habits import find_rhythm
from analytics.learning._sample import sampled_owners
from analytics.learning._sax import Weeks, encode
from analytics.learning._settings import Settings
from analytics.learning._tolerance import fleet_levels, tolerance_of
from ceilometer_tiered._core.series import Facts, Kind, owner_of
from ceilometer_tiered._core.times import WEEK

_SERIES_ENCODED_AT_ONCE = 128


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
    rhythm: bytes
    # Storing on change needs a poll within each keep-alive, even if the floor is longer.
    keep_alive: int = WEEK


@dataclass(frozen=True, eq=False)
class Survey:
    """Subjects are by resource and meter. The sample is whole owners, in the order of a hash."""

    subjects: list[Subject]
    weeks: Weeks
    first: int
    last: int
    sample: list[RegularSeries]
    calendar: Calendar

    def select(self, chosen: Mask) -> "Survey":
        """The sample stays whole, since series that are not chosen still wake their siblings."""
        if chosen.all():
            return self
        subjects = list(compress(self.subjects, chosen))
        return replace(self, subjects=subjects, weeks=self.weeks.select(chosen))


@dataclass(frozen=True, eq=False)
class _Fleet:
    """What the study of one series needs to know of all the others."""

    settings: Settings
    steps: Mapping[str, int]
    levels: Mapping[str, float]
    calendar: Calendar
    last: int
    # The place in the sample of each owner that is in it.
    sampled: Mapping[str, int]


def survey_history(history: History | Shards, settings: Settings) -> Survey:
    shards = as_shards(history)
    first, last = shards.span
    margin = 2 * max(shards.steps.values())
    calendar = Calendar(first - margin, last + margin, settings.zone, settings.slot)
    sampled = {owner: place for place, owner in enumerate(sampled_owners(shards))}
    levels = fleet_levels(shards, settings.tolerances)
    fleet = _Fleet(settings, shards.steps, levels, calendar, last, sampled)

    rows = {each.facts.key: row for row, each in enumerate(shards.extents)}
    letters = np.empty((len(rows), *calendar.shape), np.uint8)
    subjects: list[Subject] = []
    sample: list[RegularSeries] = []
    for found, spelt, kept in shards.map(partial(_survey_shard, fleet), "finding change points"):
        letters[[rows[subject.facts.key] for subject in found]] = spelt
        subjects += found
        sample += kept
    subjects.sort(key=lambda subject: subject.facts.key)
    sample.sort(key=lambda each: (sampled[owner_of(each.facts.key.resource_id)], each.facts.key))
    return Survey(subjects, Weeks(letters, settings.alphabet), first, last, sample, calendar)


def _survey_shard(
    fleet: _Fleet, history: History
) -> tuple[list[Subject], Letters, list[RegularSeries]]:
    subjects: list[Subject] = []
    sample: list[RegularSeries] = []
    letters = np.empty((len(history), *fleet.calendar.shape), np.uint8)
    for start in range(0, len(history), _SERIES_ENCODED_AT_ONCE):
        block = slice(start, start + _SERIES_ENCODED_AT_ONCE)
        regular = [regularise(each, fleet.steps[each.key.meter]) for each in history[block]]
        found, activity = zip(*(_study(series, fleet) for series in regular), strict=True)
        letters[block] = encode(np.array(activity), fleet.settings.alphabet).letters
        subjects += found
        sample += [s for s in regular if owner_of(s.facts.key.resource_id) in fleet.sampled]
    return subjects, letters, sample


def _study(series: RegularSeries, fleet: _Fleet) -> tuple[Subject, Floats]:
    """All that is learned from one series' samples, with its activity by week, day and slot."""
    settings, meter, levels = fleet.settings, series.facts.key.meter, series.levels()
    tolerance = tolerance_of(levels, settings.tolerances.rule_for(meter), fleet.levels[meter])
    changes = find_changes(levels, tolerance, settings.change_points)
    activity = fleet.calendar.mean_by_slot(series.first, series.step, changes.activity)
    subject = Subject(
        facts=series.facts,
        kind=series.kind,
        step=series.step,
        tolerance=tolerance,
        ended=has_ended(series, fleet.last),
        shortcoming=shortcoming(series, ~np.isnan(activity), fleet.last, settings.floor),
        changes_a_week=changes.count * WEEK / (len(series.values) * series.step),
        mean_change=mean_change(levels, tolerance),
        rhythm=find_rhythm(series, changes.activity, fleet.calendar),
    )
    return subject, activity
