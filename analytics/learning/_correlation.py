"""Meters of one resource whose levels move together, such as bytes and packets."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from analytics._arrays import Floats
from analytics.history._grid import regularise
from analytics.history._series import History
from analytics.history._shards import Shards, as_shards
from analytics.learning._relation import aligned_levels, fit_line
from analytics.profiling._answer import Correlation
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.profile import INDEPENDENT, Profile, Selector

# Two weeks at stock's interval.
_MOST_TICKS = 4032
_WORTH_FITTING = 0.7


def find_correlations(history: History | Shards) -> list[Correlation]:
    """One correlation for each pair of meters, naming just the resources on which it holds.

    The meter that sorts first leads, so that the roles are the same across the fleet. No follower
    has two leaders, and none leads.
    """
    shards = as_shards(history)
    if all(each.samples < 2 for each in shards.extents):
        return []
    resources: dict[tuple[str, str], list[str]] = defaultdict(list)
    for found in shards.map(partial(_search_shard, shards.steps), "finding correlations"):
        for pair, resource in found:
            resources[pair].append(resource)
    return _grouped(resources)


def correlations_in(plan: Plan) -> list[Correlation]:
    """The correlations that a plan's followers rest on."""
    resources: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, assignment in plan.series.items():
        if relation := assignment.storage.relation:
            resources[relation.leader, key.meter].append(key.resource_id)
    return _grouped(resources)


def profiles_for(
    correlations: Iterable[Correlation], origin: str = "correlation"
) -> tuple[Profile, ...]:
    """A follower can be inferred from its leader, so it is not independent."""
    return tuple(
        Profile(
            f"{origin}: {each.follower} follows {each.leader}",
            replace(each.selector, meter=(glob.escape(each.follower),)),
            {INDEPENDENT: False},
        )
        for each in correlations
    )


def _grouped(resources: dict[tuple[str, str], list[str]]) -> list[Correlation]:
    return [
        Correlation(leader, follower, Selector(resource=tuple(map(glob.escape, sorted(ids)))))
        for (leader, follower), ids in sorted(resources.items())
    ]


def _search_shard(steps: Mapping[str, int], history: History) -> list[tuple[tuple[str, str], str]]:
    groups: dict[tuple[str, int], History] = defaultdict(list)
    for series in sorted(history, key=lambda each: each.key):
        if len(series.times) > 1:
            groups[series.key.resource_id, steps[series.key.meter]].append(series)
    return [
        (pair, resource)
        for (resource, step), group in groups.items()
        if len(group) > 1
        for pair in _pairs(group, step)
    ]


def _pairs(group: History, step: int) -> Iterator[tuple[str, str]]:
    start = max(int(series.times[-1]) for series in group) - _MOST_TICKS * step
    group = [part for series in group if len((part := series.between(start, None)).times)]
    levels = aligned_levels([regularise(series, step) for series in group])
    promising = np.tril(_likeness_of_steps(levels) > _WORTH_FITTING, -1)
    followers = set()
    for follower, leader in np.argwhere(promising).tolist():
        free = follower not in followers and leader not in followers
        if free and fit_line(levels[leader], levels[follower]):
            followers.add(follower)
            yield group[leader].key.meter, group[follower].key.meter


def _likeness_of_steps(levels: Floats) -> Floats:
    """The cosine of every two series' steps, where both are known: most pairs end here."""
    with np.errstate(all="ignore"):
        steps = np.diff(levels)
        known = ~np.isnan(steps)
        steps[~known] = 0
        energy = steps**2 @ known.T
        return np.asarray(np.abs(steps @ steps.T) / np.sqrt(energy * energy.T))
