"""Names for tiers that say when they are busy."""

import math
from collections.abc import Collection

import numpy as np

from analytics.compute.arrays import Ints, Mask
from ceilometer_tiered.core.explain import PEAK, peaks
from ceilometer_tiered.core.plan import Tier
from ceilometer_tiered.core.schedule import DAY_MINUTES, format_clock, format_days

# A name must overlap its schedule by this much.
_ENOUGH = 0.7
_CLEAR_PEAK = PEAK + 2
# By the share of steps that are spikes.
_LEVELS = {"quiet": 0.002, "calm": 0.02, "lively": 0.1, "restless": math.inf}
_NIGHT_STARTS, _NIGHT_LENGTH = 20 * 60, 11 * 60


def name_tier(tier: Tier, fast: Mask, weight: float, taken: Collection[str]) -> str:
    """A new name, from the tier's windows by day and slot, or else its weight and its profiles."""
    name = plain = _describe(fast) if fast.any() else _describe_profiles(tier, weight)
    number = 1
    while name in taken:
        number += 1
        name = f"{plain} ({number})"
    return name


def _describe_profiles(tier: Tier, weight: float) -> str:
    level = next(name for name, most in _LEVELS.items() if weight <= most)
    if max(tier.daily, default=0) >= max(_CLEAR_PEAK, *tier.hourly, 0):
        return f"{level}, at {format_clock(peaks(tier.daily, DAY_MINUTES)[0][0])}"
    if max(tier.hourly, default=0) >= _CLEAR_PEAK:
        return f"{level}, hourly at :{peaks(tier.hourly, 60)[0][0]:02}"
    return level


def _describe(fast: Mask) -> str:
    if fast.mean() > 0.97:
        return "always busy"
    # Fewer spans first, so that the shorter of two fair names wins.
    for count in (1, 2):
        fit, name = max(_block(fast, days, count) for days in range(1, fast.sum(0).max() + 1))
        if fit >= _ENOUGH:
            return name
    if hourly := _hourly(fast):
        return hourly
    if fast.mean() > 0.5:
        return "mostly busy"
    busiest = _runs(fast, (fast.sum(0).max() + 1) // 2)[0]
    return f"scattered, most at {_span(busiest, fast.shape[1])}"


def _block(fast: Mask, least_days: int, spans: int) -> tuple[float, str]:
    """A name made of days and spans of time, and how much of it and the schedule overlap."""
    runs = _runs(fast, least_days)[:spans]
    # A span that runs past midnight belongs to the day on which it starts.
    slots = np.concatenate([run[0] + np.arange(len(run)) for run in runs])
    cells = (np.arange(7)[:, None] * fast.shape[1] + slots) % fast.size
    days = np.flatnonzero(fast.take(cells).mean(1) >= 0.5)
    named = np.zeros_like(fast)
    named.put(cells[days], True)
    overlap = float((named & fast).sum() / (named | fast).sum())
    return overlap, _days_and_times(days.tolist(), runs, fast.shape[1])


def _runs(fast: Mask, least_days: int) -> list[Ints]:
    """Times of day that are fast on enough days, joined across midnight, the busiest first."""
    marked = fast.sum(0) >= least_days
    order = np.roll(np.arange(len(marked)), -int(marked.argmin()))
    pieces = np.split(order, np.flatnonzero(np.diff(marked[order])) + 1)
    return sorted((run for run in pieces if marked[run[0]]), key=lambda run: -fast[:, run].sum())


def _days_and_times(days: list[int], runs: list[Ints], slots: int) -> str:
    when = format_days(days)
    if len(runs[0]) == slots:
        return "mostly busy" if when == "daily" else f"{when} all day"
    minutes = np.concatenate(runs) * (DAY_MINUTES // slots)
    if when == "daily" and ((minutes - _NIGHT_STARTS) % DAY_MINUTES < _NIGHT_LENGTH).all():
        when = "nightly"
    return f"{when} {' and '.join(sorted(_span(run, slots) for run in runs))}"


def _span(run: Ints, slots: int) -> str:
    minutes = DAY_MINUTES // slots
    return f"{format_clock(int(run[0]) * minutes)}-{format_clock((int(run[-1]) + 1) * minutes)}"


def _hourly(fast: Mask) -> str:
    if fast.shape[1] % 24:
        return ""
    by_hour = fast.reshape(7 * 24, -1)
    regular = np.flatnonzero(by_hour.mean(0) >= _ENOUGH)
    if len(regular) == by_hour.shape[1] or by_hour[:, regular].sum() < _ENOUGH * fast.sum():
        return ""
    return "hourly at " + ", ".join(f":{slot * 60 // by_hour.shape[1]:02}" for slot in regular)
