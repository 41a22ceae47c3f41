"""The series that the page lists, and how fast the fleet and each tier change."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from analytics.common.arrays import Floats, Ints
from analytics.learning.calendar import WeekCalendar
from analytics.learning.track import Track
from ceilometer_tiered.core import Facts
from ceilometer_tiered.core.explain import describe_tier
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.schedule import Schedule
from ceilometer_tiered.core.times import HOUR, MINUTE, WEEK

_NOT_PLANNED = "not in the plan: it has no sample in the weeks that were learned from"

# In tolerances, so that one broken meter cannot flatten the rest of the chart.
LARGEST_STEP = 10
_SLOT = 30 * MINUTE


@dataclass(frozen=True)
class SeriesResult:
    """One series' part of the replay. Anomalies are cells, found by its tolerance in the plan."""

    track: Track
    tier: str | None
    reason: str
    tolerance: float
    samples: int
    polls: int
    anomalies: Ints
    unseen: Ints

    @property
    def facts(self) -> Facts:
        return self.track.series.facts


@dataclass(frozen=True)
class Untiered:
    """The series that have no tier for one kind of reason, with the most polled first."""

    kind: str
    results: list[SeriesResult]

    @property
    def polls(self) -> int:
        return sum(result.polls for result in self.results)


@np.errstate(over="ignore", invalid="ignore")
def results_of(plan: Plan, tracks: Sequence[Track]) -> list[SeriesResult]:
    results = []
    for track in tracks:
        assignment = plan.series.get(track.series.facts.key)
        tolerance = assignment.tolerance if assignment else np.inf
        levels, shown, _ = track.readings()
        cells = track.start + np.flatnonzero(~np.isnan(levels[track.start :]))
        anomalies = cells[np.abs(np.diff(levels, prepend=np.nan)[cells]) > tolerance]
        results.append(
            SeriesResult(
                track,
                assignment.tier if assignment else None,
                assignment.reason if assignment else _NOT_PLANNED,
                tolerance,
                samples=len(cells),
                polls=int(track.read[cells].sum()),
                anomalies=anomalies,
                unseen=anomalies[np.abs(shown[anomalies] - levels[anomalies]) > tolerance],
            )
        )
    return results


def worst(
    results: Sequence[SeriesResult], by: Callable[[SeriesResult], int], count: int
) -> list[SeriesResult]:
    return nlargest(count, (each for each in results if each.tier and by(each)), by)


def without_a_tier(results: Sequence[SeriesResult]) -> list[Untiered]:
    kinds = defaultdict(list)
    for result in sorted(results, key=lambda each: -each.polls):
        if result.tier is None:
            kinds[result.reason.partition(":")[0]].append(result)
    groups = [Untiered(kind, members) for kind, members in kinds.items()]
    return sorted(groups, key=lambda group: -len(group.results))


@dataclass(frozen=True)
class TierWeek:
    """A tier's week.

    `heat` is the share of its members' steps, in each slot, that passed the tolerance.
    """

    name: str
    schedule: Schedule
    words: dict[str, str]
    series: int
    polls: float | None
    heat: Floats


def rate_of_change(results: Sequence[SeriesResult], span: range) -> list[tuple[float, float]]:
    """The mean step in tolerances, by the hour, or by the step if that is longer."""
    width = max(HOUR, min(result.track.series.step for result in results))
    size = len(span) // width + 1
    totals, counts = np.zeros(size), np.zeros(size)
    for result in results:
        if np.isfinite(result.tolerance):
            times, steps = _steps(result, span)
            totals += np.bincount((times - span.start) // width, steps, size)
            counts += np.bincount((times - span.start) // width, minlength=size)
    middles = span.start + (np.arange(size) + 0.5) * width
    return list(zip(middles.tolist(), _mean(totals, counts).tolist(), strict=True))


def tier_weeks(plan: Plan, results: Sequence[SeriesResult], span: range) -> list[TierWeek]:
    """Each tier's week. The largest tier comes first."""
    members = defaultdict(list)
    for result in results:
        if result.tier:
            members[result.tier].append(result)
    calendar = WeekCalendar(span.start, span.stop, plan.zone, _SLOT)
    weeks = []
    for name, group in sorted(members.items(), key=lambda pair: -len(pair[1])):
        samples = sum(result.samples for result in group)
        polls = sum(result.polls for result in group) / samples if samples else None
        heat = _heat(group, calendar, span)
        weeks.append(
            TierWeek(name, plan.tiers[name], describe_tier(plan, name), len(group), polls, heat)
        )
    return weeks


def _heat(members: Sequence[SeriesResult], calendar: WeekCalendar, span: range) -> Floats:
    size = WEEK // _SLOT
    totals, counts = np.zeros(size), np.zeros(size)
    for result in members:
        times, steps = _steps(result, span)
        slots = calendar.slots_of(times) % size
        totals += np.bincount(slots, steps > 1, size)
        counts += np.bincount(slots, minlength=size)
    return _mean(totals, counts)


def _steps(result: SeriesResult, span: range) -> tuple[Ints, Floats]:
    """When each known step was taken, and its size in tolerances."""
    series = result.track.series
    times = np.arange(series.first, series.end) * series.step
    with np.errstate(over="ignore"):
        steps = np.abs(np.diff(series.levels(), prepend=np.nan))
        known = ~np.isnan(steps) & (times >= span.start) & (times < span.stop)
        # With no tolerance, any step at all is past it.
        sizes = steps[known] / (result.tolerance or np.finfo(float).tiny)
    return times[known], np.minimum(sizes, LARGEST_STEP)


def _mean(totals: Floats, counts: Floats) -> Floats:
    return np.asarray(np.where(counts > 0, totals / np.maximum(counts, 1), np.nan))
