"""The steps that take the whole fleet: cluster, move each series to its best tier, and schedule."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analytics.compute.arrays import Floats, Ints
from analytics.learning.clusters import cluster_weeks
from analytics.learning.features import FleetFeatures
from analytics.learning.naming import name_tier
from analytics.learning.patterns import Patterns, group_series, patterns_of
from analytics.learning.windows import find_windows
from analytics.presets import Settings, TieringMethod
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.plan import Plan, Tier
from ceilometer_tiered.core.schedule import windows_over

BAND_NAMES = ("low variance", "medium variance", "high variance")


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
