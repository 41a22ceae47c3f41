"""The steps that take one series at a time: regularise, find change points, encode."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Self

import numpy as np

from analytics.common.arrays import Floats, Ints, Letters, Mask
from analytics.history.grid import RegularSeries, regularise
from analytics.history.series import History, SeriesHistory
from analytics.history.shards import Shards
from analytics.learning.calendar import WeekCalendar
from analytics.learning.change_points import find_changes
from analytics.learning.patterns import PARTS, Counts, count_activity
from analytics.learning.presets import ChangePointSettings, Settings
from analytics.learning.sample import sampled_owners
from analytics.learning.sax import Weeks, encode_sax
from analytics.learning.steps import default_steps
from analytics.learning.tolerances import fleet_tolerances, tolerance_of
from ceilometer_tiered.core import Facts, Kind, owner_of
from ceilometer_tiered.core.schedule import format_clock
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK, format_duration, format_time

_SERIES_ENCODED_AT_ONCE = 128
# Past this many readings for each cell of the grid, some were taken between default intervals.
_WITH_FAST_READINGS = 1.01

ENDED = "ended"
TOO_SHORT = "too short"
TOO_GAPPY = "too gappy"

# An export of "the last week" often falls a few samples short.
_SHORTEST = WEEK - 2 * HOUR
_LEAST_COVERAGE = 0.75
# Some collectors skip one sample a day, as sysstat does at midnight. That hides the steps into and
# out of it, and one more of a counter's.
_STEPS_LOST_WITH_A_SAMPLE = 3
_LONGEST_SILENCE = 2 * DAY


@dataclass(frozen=True)
class SeriesFeatures:
    """What learning keeps of a series besides its letters and its counts."""

    facts: Facts
    kind: Kind
    step: int
    tolerance: float
    shortcoming: str
    # Its mean activity in a second, and its mean step in tolerances.
    activity: float
    mean_change: float


@dataclass(frozen=True, eq=False)
class FleetFeatures:
    """Every series' features, letters and counts, in order of resource and meter.

    `sample` has the samples of some whole owners, to fit the tiers' responses on.
    """

    series: list[SeriesFeatures]
    weeks: Weeks
    counts: Counts
    tolerances: Mapping[str, float]
    sample: list[RegularSeries]

    def select(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        series = list(compress(self.series, chosen))
        return replace(
            self, series=series, weeks=self.weeks.select(chosen), counts=self.counts[chosen]
        )


@dataclass(frozen=True)
class Known:
    """What a plan already says of the fleet, where only some of its series are learned."""

    last: int = 0
    tolerances: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Fleet:
    """What is known of the whole fleet before any one series is worked on."""

    settings: Settings
    steps: Mapping[str, int]
    tolerances: Mapping[str, float]
    calendar: WeekCalendar
    last: int
    sampled: frozenset[str]


def extract_features(
    shards: Shards, settings: Settings, known: Known | None = None
) -> FleetFeatures:
    (first, last), steps = shards.span, default_steps(shards)
    sampled = frozenset(() if known else sampled_owners(shards))
    known = known or Known()
    margin = 2 * max(steps.values())
    calendar = WeekCalendar(first - margin, last + margin, settings.zone, settings.slot)
    unknown = {meter: step for meter, step in steps.items() if meter not in known.tolerances}
    tolerances = {**known.tolerances, **fleet_tolerances(shards, unknown, settings.tolerances)}
    fleet = _Fleet(settings, steps, tolerances, calendar, max(last, known.last), sampled)
    rows = {each.facts.key: row for row, each in enumerate(shards.extents)}
    letters = np.empty((len(rows), *calendar.shape), np.uint8)
    counts = np.empty((len(rows), PARTS), np.float32)
    features: list[SeriesFeatures] = []
    sample: list[RegularSeries] = []
    work = partial(_extract_from_shard, fleet)
    for found, spelt, counted, kept in shards.map(work, "finding change points"):
        places = [rows[each.facts.key] for each in found]
        letters[places], counts[places] = spelt, counted
        features += found
        sample += kept
    features.sort(key=lambda each: each.facts.key)
    sample.sort(key=lambda each: each.facts.key)
    return FleetFeatures(features, Weeks(letters, settings.alphabet), counts, tolerances, sample)


def _extract_from_shard(
    fleet: _Fleet, history: History
) -> tuple[list[SeriesFeatures], Letters, Counts, list[RegularSeries]]:
    features: list[SeriesFeatures] = []
    sample: list[RegularSeries] = []
    letters = np.empty((len(history), *fleet.calendar.shape), np.uint8)
    counts = np.empty((len(history), PARTS), np.float32)
    for start in range(0, len(history), _SERIES_ENCODED_AT_ONCE):
        block = slice(start, start + _SERIES_ENCODED_AT_ONCE)
        regular = [regularise(each, fleet.steps[each.key.meter]) for each in history[block]]
        extracted = map(partial(_extract, fleet), history[block], regular)
        found, activity, counts[block] = zip(*extracted, strict=True)
        letters[block] = encode_sax(np.array(activity), fleet.settings.alphabet).letters
        features += found
        sample += [s for s in regular if owner_of(s.facts.key.resource_id) in fleet.sampled]
    return features, letters, counts, sample


def _extract(
    fleet: _Fleet, readings: SeriesHistory, series: RegularSeries
) -> tuple[SeriesFeatures, Floats, Floats]:
    """All that is learned from one series, with its activity by week, day and slot, and counts."""
    settings, meter, step = fleet.settings, series.facts.key.meter, series.step
    levels = series.levels()
    tolerance = tolerance_of(levels, settings.tolerances.rule_for(meter), fleet.tolerances[meter])
    cells = np.flatnonzero(~np.isnan(series.values))
    if len(readings.times) > _WITH_FAST_READINGS * len(cells):
        changes, waits = _changes_between(readings, step, tolerance, settings.change_points)
        # A change may have come at any time since the reading before.
        starts = readings.times - waits + np.minimum(waits, MINUTE)
        in_cell = cells[np.searchsorted(series.times[cells], readings.times)]
        seen = ~np.isnan(changes)
        activity = np.minimum(np.bincount(in_cell[seen], changes[seen], len(levels)), 1.0)
        activity[np.bincount(in_cell[seen], minlength=len(levels)) == 0] = np.nan
    else:
        activity = changes = find_changes(levels, tolerance, settings.change_points)
        starts, waits = np.arange(series.first, series.end) * step, np.full(len(levels), step)
    by_slot = fleet.calendar.mean_by_slot(series.first, step, activity)
    known, moved = ~np.isnan(by_slot), changes > 0
    features = SeriesFeatures(
        facts=series.facts,
        kind=series.kind,
        step=step,
        tolerance=tolerance,
        shortcoming=shortcoming(series, known, fleet.last, settings.floor),
        activity=float(np.nansum(activity)) / step / max(int((activity >= 0).sum()), 1),
        mean_change=_mean_change(levels, tolerance),
    )
    minutes = fleet.calendar.minutes_of(starts[moved])
    return features, by_slot, count_activity(minutes, waits[moved], changes[moved], known)


def _changes_between(
    readings: SeriesHistory, step: int, tolerance: float, settings: ChangePointSettings
) -> tuple[Floats, Ints]:
    """The activity at each reading, however they are spaced, and the wait before it."""
    waits = np.diff(readings.times, prepend=readings.times[0] - 2 * step)
    levels, after_a_gap = readings.values, waits > 1.5 * step
    if readings.kind is not Kind.GAUGE:
        rises = levels if readings.kind is Kind.DELTA else np.diff(levels, prepend=np.nan)
        was_reset = (rises < 0) & (readings.kind is Kind.CUMULATIVE)
        levels = np.where(after_a_gap | was_reset, np.nan, rises / waits)
    return np.where(after_a_gap, np.nan, find_changes(levels, tolerance, settings)), waits


def _mean_change(levels: Floats, tolerance: float) -> float:
    steps = np.abs(np.diff(levels))
    steps = steps[~np.isnan(steps)]
    if not len(steps):
        return 0.0
    return float(steps.mean() / tolerance if tolerance else (steps > 0).mean())


def has_ended(series: RegularSeries, now: int) -> bool:
    return now - int(series.times[-1]) > _LONGEST_SILENCE + series.step


def too_slow(step: int, floor: int) -> bool:
    return 2 * step > floor


def shortcoming(series: RegularSeries, known: Mask, now: int, floor: int) -> str:
    """Why the series cannot be tiered, or ''. `known` marks its slots by week, day and slot."""
    length = len(series.values) * series.step
    coverage = float(np.mean(~np.isnan(series.values)))
    ever_seen = np.asarray(known.any((0, 1)))
    if has_ended(series, now):
        return f"{ENDED}: no sample since {format_time(int(series.times[-1]))}"
    if too_slow(series.step, floor):
        return (
            f"too slow: it has a sample every {format_duration(series.step)}, "
            f"so a floor of {format_duration(floor)} would save nothing"
        )
    if length < _SHORTEST:
        return f"{TOO_SHORT}: {format_duration(length)} of history, and a week is needed"
    if coverage < _LEAST_COVERAGE:
        shown = min(coverage, _LEAST_COVERAGE - 0.01)  # Never rounded up to what is needed.
        return f"{TOO_GAPPY}: it has {shown:.0%} of its samples, and needs {_LEAST_COVERAGE:.0%}"
    slot = DAY // len(ever_seen)
    if (~ever_seen).sum() * slot > max(slot, _STEPS_LOST_WITH_A_SAMPLE * series.step):
        minute = int(ever_seen.argmin()) * slot // MINUTE
        return f"{TOO_GAPPY}: it was never seen at {format_clock(minute)}"
    return ""
