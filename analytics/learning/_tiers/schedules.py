"""Tiers, and the slots of the week in which each is polled at every tick."""

from dataclasses import dataclass

import numpy as np

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.compute.jit import compiled
from analytics.learning._blocks import at_most, in_blocks

# Schedules take the slots that are clearly busy, and leave the marginal ones to daily profiles
# and bursts, which can tell one member from another.
_BAR_OVER_MARGIN = 5
_LOWEST_BAR, _HIGHEST_BAR = 0.3, 0.7
_MOST_OF_SPARE = 0.85
# A tier must be worth this much to each member, as a share of the week's slots at the bar, and
# a small tier as much in all as one of a few members.
_LEAST_WORTH = 0.02
_FEW_MEMBERS = 4
_ROUNDS = 30
_MOST_SERIES_FOR_BAR = 10_000


@dataclass(frozen=True, eq=False)
class Tiers:
    """The tier of each series, and the fast slots of each tier."""

    of_series: Ints
    fast: Mask


def fit_tiers(expected: Floats, seeds: Ints, costs: Floats, spare: float, most: int) -> Tiers:
    """Move each series from its seed to the tier whose schedule serves it best.

    Similarity alone files sparse series under the flat tier, since flat area dominates the score.
    `costs` is what a whole fast week would cost each series, in the same units as `spare`.
    """
    bar = _bar(expected, costs, spare)
    least = least_worth(expected.shape[1], bar)
    own_best = in_blocks(
        lambda rows: np.maximum(expected[rows] - bar, 0).sum(1), len(expected), "fitting tiers"
    )
    of_series = seeds
    for _ in range(_ROUNDS):
        fast = _distinct(_tier_means(expected, of_series) >= bar, of_series, most)
        worth = _worth(expected, fast, bar)
        while len(fast) < most and (regret := own_best - worth.max(1)).max() > least:
            fast = np.vstack([fast, expected[regret.argmax()] >= bar])
            worth = np.column_stack([worth, _worth(expected, fast[-1:], bar)])
        before, of_series = of_series, _without_needless_tiers(worth, least)
        if np.array_equal(before, of_series):
            break
    return _merge_equal(schedule_groups(expected, of_series, costs, spare, bar))


def schedule_groups(
    expected: Floats, of_series: Ints, costs: Floats, spare: float, bar: float = _LOWEST_BAR
) -> Tiers:
    """Rank all tiers' slots by their members' expected activity, and buy the best."""
    means = _tier_means(expected, of_series)
    slot_costs = np.repeat(np.bincount(of_series, costs) / means.shape[1], means.shape[1])
    # Equally busy slots are bought a time of day at a time, so that every day costs about the same.
    time_of_day = np.arange(means.size) % (means.shape[1] // 7)
    ranked = np.lexsort((time_of_day, -means.ravel().round(9)))
    affordable = np.empty(means.size, bool)
    affordable[ranked] = np.cumsum(slot_costs[ranked]) <= _MOST_OF_SPARE * spare
    return Tiers(of_series, (means >= bar) & affordable.reshape(means.shape))


def _bar(expected: Floats, costs: Floats, spare: float) -> float:
    """The expected activity that earns a slot a place in a schedule, if the budget reaches it."""
    sample = expected[at_most(_MOST_SERIES_FOR_BAR, len(expected))]
    return bar_over(float(np.quantile(sample, 1 - min(spare / costs.sum(), 1))))


def _worth(expected: Floats, fast: Mask, bar: float) -> Floats:
    """By series and schedule, the activity over the bar in the schedule's slots."""
    # Rounded, so that a tie is not settled by the order in which BLAS' threads add up.
    return np.asarray(expected @ fast.T - bar * fast.sum(1)).round(9)


def bar_over(margin: float) -> float:
    """The bar, given the activity at which the budget runs out."""
    return float(np.clip(_BAR_OVER_MARGIN * margin, _LOWEST_BAR, _HIGHEST_BAR))


def least_worth(slots: int, bar: float) -> float:
    return _LEAST_WORTH * slots * bar


def is_worth_a_tier(gains_of_members: Floats, least: float) -> bool:
    return bool(gains_of_members.sum() > least * max(len(gains_of_members), _FEW_MEMBERS))


@compiled()
def _tier_means(expected: Floats, of_series: Ints) -> Floats:
    totals = np.zeros((of_series.max() + 1, expected.shape[1]))
    for series, tier in enumerate(of_series):
        for slot in range(expected.shape[1]):
            totals[tier, slot] += expected[series, slot]
    return totals / np.maximum(np.bincount(of_series), 1).reshape(-1, 1)


def _distinct(fast: Mask, of_series: Ints, most: int) -> Mask:
    """The empty schedule, then the others from the largest tier down, without repeats."""
    by_size = fast[np.argsort(-np.bincount(of_series), kind="stable")]
    rows = {row.tobytes(): row for row in (np.zeros_like(fast[0]), *by_size)}
    return np.array(list(rows.values())[:most])


def _without_needless_tiers(worth: Floats, least: float) -> Ints:
    """Each series' best tier, after closing those whose members do nearly as well elsewhere."""
    worth = worth.copy()
    for tier in range(worth.shape[1] - 1, 0, -1):
        members = worth[worth.argmax(1) == tier]
        second_best = np.delete(members, tier, axis=1).max(1)
        if not is_worth_a_tier(members[:, tier] - second_best, least):
            worth[:, tier] = -np.inf
    return np.asarray(np.unique(worth.argmax(1), return_inverse=True)[1], np.int64)


def _merge_equal(tiers: Tiers) -> Tiers:
    """One tier for each distinct schedule, from the cheapest to the dearest."""
    fast, merged = np.unique(tiers.fast, axis=0, return_inverse=True)
    order = np.argsort(fast.sum(1), kind="stable")
    return Tiers(np.argsort(order)[merged.ravel()[tiers.of_series]], fast[order])
