"""The slots of the week in which a tier is polled at every tick, and the floor between them."""

import math
from dataclasses import replace

import numpy as np
from skimage.filters import apply_hysteresis_threshold

from analytics.common.arrays import Floats, Ints, Mask
from analytics.learning.presets import Settings
from analytics.learning.sax import Weeks
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_duration

# Windows take the slots that are clearly busy, and clearly busier than the tier's mean. The rest is
# left to each member's risk, which notices when one calms down.
_BAR, _OVER_MEAN = 0.45, 1.5
# A window runs on while activity is over this share of the bar, or it would be full of holes.
_EDGE = 0.4
_MOST_OF_BUDGET = 0.5
# A time of day that is busy on this share of days is taken to be busy on all.
_DAILY, _MOST_WEEKS = 0.8, 0.7
# A poll by the floor finds far less than one that follows a change, so this share comes first.
_FOR_CHANGES = 1 / 6
_SERIES_A_BLOCK = 256


class ImpossibleBudget(TieredError):
    """A budget that is less than the floor alone takes."""


def with_affordable_floor(settings: Settings, tick: int) -> Settings:
    """Lengthen the floor where the budget is too tight for it."""
    most = settings.budget - _FOR_CHANGES + 1e-9
    while settings.floor < settings.longest_floor and tick / settings.floor > most:
        settings = _with_longer_floor(settings)
    return settings


def within_budget(settings: Settings, steps: list[int]) -> Settings:
    """Lengthen the floor further for the tiered series' own steps, which may be over the tick."""
    polls = sum(1 / (step * max(settings.floor // step, 1)) for step in steps)
    share = polls / sum(1 / step for step in steps) if steps else 0
    if settings.budget >= share - 1e-9:
        return settings
    if settings.floor < settings.longest_floor:
        return within_budget(_with_longer_floor(settings), steps)
    least = math.ceil(share * 1000 - 1e-6) / 1000
    raise ImpossibleBudget(
        f"a budget of {settings.budget:g} is impossible: a floor of "
        f"{format_duration(settings.floor)} alone takes {least:g}",
        f"Use --budget {least:g} or more, or a preset with a longer floor",
    )


def _with_longer_floor(settings: Settings) -> Settings:
    return replace(settings, floor=min(3 * settings.floor, settings.longest_floor))


def find_windows(weeks: Weeks, of_series: Ints, budget: float) -> Mask:
    """By tier, day and slot. The busiest are bought first, while the budget's part lasts."""
    sizes = np.bincount(of_series)
    activity, known = _means(weeks, of_series)
    mean = activity.sum((1, 2, 3)) / known.sum((1, 2, 3))
    bars = np.maximum(_BAR, _OVER_MEAN * mean)[:, None, None]
    # What most weeks had at that time, or nearly every day did.
    days = (len(sizes), -1, activity.shape[-1])
    daily = _reached(activity.reshape(days), known.reshape(days), _DAILY)
    worth = np.maximum(_reached(activity, known, _MOST_WEEKS), daily[:, None])
    # One incident is no pattern.
    worth *= (activity >= _EDGE * bars[..., None]).sum((1, 2))[:, None] > 1
    fast: Mask = np.array(
        [apply_hysteresis_threshold(week.ravel(), _EDGE, 1) for week in worth / bars]
    ).reshape(worth.shape)
    worth[~fast] = -1
    # Equally busy slots are bought a time of day at a time, so that every day costs about the same.
    ranked = np.lexsort((np.arange(fast.size) % fast.shape[-1], -worth.ravel().round(9)))
    costs = np.repeat(sizes / sizes.sum() / fast[0].size, fast[0].size)
    affordable = np.empty(fast.size, bool)
    affordable[ranked] = np.cumsum(costs[ranked]) <= _MOST_OF_BUDGET * budget
    return np.asarray(fast & affordable.reshape(fast.shape))


def _reached(activity: Floats, known: Mask, share: float) -> Floats:
    """The activity that this share of the known entries along the second axis reach."""
    falling = -np.sort(-activity, axis=1)
    place = np.maximum(np.ceil(share * known.sum(1, keepdims=True)).astype(int) - 1, 0)
    return np.asarray(np.take_along_axis(falling, place, 1)[:, 0])


def _means(weeks: Weeks, of_series: Ints) -> tuple[Floats, Mask]:
    """Each tier's mean activity by week, day and slot, and whether any member was seen there."""
    totals, counts = np.zeros((2, of_series.max() + 1, *weeks.letters.shape[1:]))
    for tier in range(len(totals)):
        members = np.flatnonzero(of_series == tier)
        for start in range(0, len(members), _SERIES_A_BLOCK):
            block = weeks.select(members[start : start + _SERIES_A_BLOCK])
            totals[tier] += block.activity().sum(0)
            counts[tier] += block.known.sum(0)
    return totals / np.maximum(counts, 1), counts > 0
