"""The series that the page lists: the costly, the missed, and those without a tier."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from analytics.compute.arrays import Ints
from analytics.simulator import Track
from ceilometer_tiered.core import Facts
from ceilometer_tiered.core.plan import Plan

_NOT_PLANNED = "not in the plan: it has no sample in the weeks that were learned from"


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
