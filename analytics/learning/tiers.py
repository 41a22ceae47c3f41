"""The steps that take the whole fleet: cluster, move each series to its best tier, and schedule."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from analytics.common.arrays import Floats, Ints, Mask
from analytics.learning.clusters import cluster_weeks
from analytics.learning.features import FleetFeatures
from analytics.learning.patterns import Patterns, group_series, patterns_of
from analytics.learning.presets import Settings, TieringMethod
from analytics.learning.windows import find_windows
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.explain import PEAK, peaks
from ceilometer_tiered.core.plan import Plan, Tier
from ceilometer_tiered.core.schedule import DAY_MINUTES, format_clock, format_days, windows_over

BAND_NAMES = ("low variance", "medium variance", "high variance")

# A name must overlap its schedule by this much.
_ENOUGH = 0.7
_CLEAR_PEAK = PEAK + 2
# By the share of steps that are spikes.
_LEVELS = {"quiet": 0.002, "calm": 0.02, "lively": 0.1, "restless": math.inf}
_NIGHT_STARTS, _NIGHT_LENGTH = 20 * 60, 11 * 60


@dataclass(frozen=True)
class Placement:
    """The tier and the weight of each series, and the tiers that were opened for them."""

    places: Mapping[SeriesKey, tuple[str, float]]
    opened: Mapping[str, Tier]


def place_series(fleet: FleetFeatures | None, plan: Plan, settings: Settings) -> Placement:
    """Put these series in the plan's tiers, or in new ones where that is clearly better."""
    if not (fleet and fleet.series):
        return Placement({}, {})
    weights = weights_of(fleet, plan.tick)
    names = dict(enumerate(plan.tiers))
    # A few series cannot say where the fleet's bands lie.
    in_bands = settings.method is TieringMethod.BANDS and not plan.tiers
    groups = _bands(fleet, settings) if in_bands else _groups(fleet, weights, plan, settings)
    opened: dict[str, Tier] = {}
    if (is_new := groups >= len(names)).any():
        new, members = fleet.select(is_new), weights[is_new]
        numbers, of_series = np.unique(groups[is_new], return_inverse=True)
        patterns = patterns_of(new.counts, members, of_series)
        # In the plan, the others' share of the budget may pay for these windows too.
        windows = find_windows(new.weeks, of_series, settings.budget * _scale(plan, len(members)))
        means = np.bincount(of_series, members) / np.bincount(of_series)
        for place in np.argsort(means, kind="stable"):
            fast, number = windows[place], int(numbers[place])
            schedule = windows_over(fast.ravel().tolist(), plan.tick)
            tier = Tier(settings.floor, schedule, *patterns.spell(place), plan.general.response)
            name = name_tier(tier, fast, means[place], names.values())
            names[number] = BAND_NAMES[number] if in_bands else name
            opened[names[number]] = tier
    places = zip(fleet.series, groups.tolist(), weights.tolist(), strict=True)
    return Placement({each.facts.key: (names[g], weight) for each, g, weight in places}, opened)


def general_tier(fleet: FleetFeatures, settings: Settings, tick: int) -> Tier:
    """The pattern of the whole fleet, for series that have shown none of their own."""
    if not fleet.series:
        return Tier(settings.floor)
    patterns = patterns_of(fleet.counts, weights_of(fleet, tick), np.zeros(len(fleet.series), int))
    return Tier(settings.floor, (), *patterns.spell(0))


def weights_of(fleet: FleetFeatures, tick: int) -> Floats:
    """Each series' mean activity at a tick, as the plan writes it."""
    return np.array([float(f"{min(round(s.activity * tick, 5), 1):.2g}") for s in fleet.series])


def _scale(plan: Plan, placed: int) -> float:
    return max(sum(each.tier is not None for each in plan.series.values()) / placed / 2, 1)


def _groups(fleet: FleetFeatures, weights: Floats, plan: Plan, settings: Settings) -> Ints:
    members = defaultdict(list)
    for each in plan.series.values():
        members[each.tier].append(each.weight)
    fixed = Patterns.of_tiers(list(plan.tiers.values()), [members[name] for name in plan.tiers])
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(plan.tiers)}
    old = (plan.series.get(each.facts.key) for each in fleet.series)
    homes = np.array([numbers.get(each.tier, -1) if each else -1 for each in old])
    # Flat area dominates SSIM, and a slot hides the minute, so half the tiers are left to open.
    seeds = [] if plan.tiers else cluster_weeks(fleet.weeks, (settings.most_tiers + 1) // 2)
    return group_series(fleet.counts, weights, seeds, settings.most_tiers, fixed, homes)


def _bands(fleet: FleetFeatures, settings: Settings) -> Ints:
    """The simpler grouping: three equal bands of mean absolute rate of change."""
    if settings.most_tiers < len(BAND_NAMES):
        raise TieredError(
            f"the bands are three tiers, and the most allowed is {settings.most_tiers}",
            "Use --max-tiers 3 or more, or --method similarity",
        )
    changes = np.array([each.mean_change for each in fleet.series])
    edges = np.linspace(changes.min(), changes.max(), len(BAND_NAMES) + 1)[1:-1]
    return np.asarray(np.searchsorted(edges, changes), np.int64)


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
