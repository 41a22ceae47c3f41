"""The series that the page lists: the costly, the missed, and those left at full sampling."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from analytics.compute.arrays import Ints
from analytics.replay import Replay
from analytics.simulator import Track
from ceilometer_tiered.core import Facts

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
    missed: Ints

    @property
    def facts(self) -> Facts:
        return self.track.series.facts


@dataclass(frozen=True)
class Untiered:
    """The series that are at full sampling for one kind of reason, with the most polled first."""

    kind: str
    accounts: list[SeriesResult]

    @property
    def polls(self) -> int:
        return sum(account.polls for account in self.accounts)


def accounts_of(played: Replay) -> list[SeriesResult]:
    accounts = []
    for track in played.tracks:
        assignment = played.plan.series.get(track.series.facts.key)
        tolerance = assignment.tolerance if assignment else np.inf
        levels = track.series.levels()
        cells = track.start + np.flatnonzero(~np.isnan(levels[track.start :]))
        anomalies = cells[np.abs(np.diff(levels, prepend=np.nan)[cells]) > tolerance]
        accounts.append(
            SeriesResult(
                track,
                assignment.tier if assignment else None,
                assignment.reason if assignment else _NOT_PLANNED,
                tolerance,
                samples=len(cells),
                polls=int(track.polled[cells].sum()),
                anomalies=anomalies,
                missed=anomalies[~track.polled[anomalies]],
            )
        )
    return accounts


def worst(
    accounts: Sequence[SeriesResult], by: Callable[[SeriesResult], int], count: int
) -> list[SeriesResult]:
    return nlargest(count, (each for each in accounts if each.tier and by(each)), by)


def at_full_sampling(accounts: Sequence[SeriesResult]) -> list[Untiered]:
    kinds = defaultdict(list)
    for account in sorted(accounts, key=lambda each: -each.polls):
        if account.tier is None:
            kinds[account.reason.partition(":")[0]].append(account)
    groups = [Untiered(kind, members) for kind, members in kinds.items()]
    return sorted(groups, key=lambda group: -len(group.accounts))
