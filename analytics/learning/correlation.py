"""Meters of one resource whose levels move together, such as bytes and packets."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from analytics.common.arrays import Floats
from analytics.history.grid import RegularSeries, regularise
from analytics.history.series import History
from analytics.history.shards import Shards, as_shards
from analytics.profile_sources.answer import Correlation
from ceilometer_tiered.core.policy import INDEPENDENT, Profile, Selector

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
        if free and follows(levels[leader], levels[follower]):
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


# Shares of the follower's variance that the line must explain in data that it was not fitted to.
_LEAST_OF_LEVELS = 0.9
_LEAST_OF_STEPS = 0.8
_FEWEST_SAMPLES = 48
# One spike is two moves, and any two meters may spike together once.
_FEWEST_MOVES = 3


def aligned_levels(group: Sequence[RegularSeries]) -> Floats:
    """By series and tick, the levels of series that have one step."""
    first = min(series.first for series in group)
    levels = np.full((len(group), max(series.end for series in group) - first), np.nan)
    for row, series in zip(levels, group, strict=True):
        row[series.first - first : series.end - first] = series.levels()
    return levels


def follows(leader: Floats, follower: Floats) -> bool:
    """Whether a line that is fitted to the earlier half foretells the later half."""
    both = ~(np.isnan(leader) | np.isnan(follower))
    x, y = leader[both], follower[both]
    if len(x) < _FEWEST_SAMPLES:
        return False
    half = len(x) // 2
    # A flat or wild series gives NaN, which passes no test.
    with np.errstate(all="ignore"):
        slope, intercept = _least_squares(x[:half], y[:half])
        errors = y[half:] - (slope * x[half:] + intercept)
        steps = np.diff(y[half:])
        return bool(
            min(_moves(np.diff(y[:half])), _moves(steps)) >= _FEWEST_MOVES
            and np.mean(errors**2) <= (1 - _LEAST_OF_LEVELS) * np.var(y[half:])
            # Any two trends fit each other's levels, but not each other's steps.
            and np.mean(np.diff(errors) ** 2) <= (1 - _LEAST_OF_STEPS) * np.var(steps)
        )


def _least_squares(x: Floats, y: Floats) -> tuple[float, float]:
    centred = x - x.mean()
    slope = (centred * (y - y.mean())).sum() / (centred**2).sum()
    return float(slope), float(y.mean() - slope * x.mean())


def _moves(steps: Floats) -> int:
    """How many steps are of a size with the largest."""
    sizes = np.abs(steps)
    return int((sizes > 0.1 * sizes.max()).sum())
