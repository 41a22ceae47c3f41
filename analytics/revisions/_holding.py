"""Keeping some series as an earlier plan had them. Needs no NumPy."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from analytics.revisions._diff import summarise_assignment
from analytics.revisions._drift import awaits_a_tier
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Assignment, Plan, StorageMode


def carry_over(old: Plan, new: Plan, keys: Iterable[SeriesKey]) -> Plan:
    """The new plan, with these series and their tiers as in the old, and no empty tier."""
    series, tiers = dict(new.series), dict(new.tiers)
    names: dict[str, str] = {}
    for key in sorted(keys):
        assignment = old.series[key]
        if (tier := assignment.tier) and tier not in names:
            name, number = tier, 1
            while tiers.setdefault(name, old.tiers[tier]) != old.tiers[tier]:
                number += 1
                name = f"{tier}-{number}"
            names[tier] = name
        series[key] = replace(assignment, tier=tier and names[tier])
        if old.tuning.slot != new.tuning.slot:
            # A daily profile has a letter for each slot.
            series[key] = replace(series[key], daily_profile=b"")
    used = {each.tier for each in series.values()}
    return replace(new, series=series, tiers={n: each for n, each in tiers.items() if n in used})


def moved_series(old: Plan, new: Plan) -> list[SeriesKey]:
    """The settled series that the new plan thins in another way.

    Series that come, go, get their first tier or return to full sampling are not among them.
    """
    return [
        key
        for key, after in new.series.items()
        if (before := old.series.get(key))
        and before is not after
        and not awaits_a_tier(before)
        and _thins(after)
        and summarise_assignment(before) != summarise_assignment(after)
    ]


def resources_past_limit(
    moved: Iterable[SeriesKey], most: int, first: Collection[SeriesKey]
) -> set[str]:
    """The resources to hold back, so that at most so many series move, `first` before others.

    A resource is held back whole, since a follower's rule depends on its leader's.
    """
    by_resource: dict[str, int] = defaultdict(int)
    for key in sorted(moved, key=lambda key: (key not in first, key)):
        by_resource[key.resource_id] += 1
    held = set()
    for resource, count in by_resource.items():
        if count <= most:
            most -= count
        else:
            held.add(resource)
    return held


def _thins(assignment: Assignment) -> bool:
    withholds = assignment.storage.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW)
    return withholds or assignment.tier is not None
