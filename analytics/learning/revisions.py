"""How plans change: what one would change of another, and what is kept. Needs no NumPy."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.plan import Assignment, Plan
from ceilometer_tiered.core.policy import Globs, Sampling, Selector, Storage, matches_any


@dataclass(frozen=True)
class Selection:
    """A choice of series.

    Every part that is given must fit, by any one of its globs. With none, everything fits.
    """

    meters: Globs = ()
    resources: Globs = ()
    projects: Globs = ()
    tiers: Globs = ()

    def picks(self, facts: Facts, plan: Plan) -> bool:
        assignment = plan.series.get(facts.key)
        if self.tiers and not matches_any(assignment.tier if assignment else None, self.tiers):
            return False
        selector = Selector(self.meters, self.resources, self.projects)
        return selector.matches(facts, owner_of(facts.key.resource_id))


@dataclass(frozen=True)
class AssignmentSummary:
    """What a series is told, in brief."""

    tier: str | None
    sampling: str
    storage: str


@dataclass(frozen=True)
class SeriesChange:
    """A change to one series.

    `old` is None for a series that was added, and `new` for one that was removed.
    """

    key: SeriesKey
    old: AssignmentSummary | None
    new: AssignmentSummary | None

    @property
    def added(self) -> bool:
        return self.old is None

    @property
    def removed(self) -> bool:
        return self.new is None


@dataclass(frozen=True)
class PlanDiff:
    """The differences between two plans.

    `share_changed` is of the series in either plan, and counts rescheduled tiers' members.
    """

    series: tuple[SeriesChange, ...]
    tiers_added: tuple[str, ...]
    tiers_removed: tuple[str, ...]
    tiers_rescheduled: tuple[str, ...]
    share_changed: float


def diff_plans(old: Plan, new: Plan) -> PlanDiff:
    """What the new plan changes.

    Tolerances, deadbands, weights, profiles and reasons are left out, as any learning moves them.
    """
    keys = sorted(old.series.keys() | new.series.keys())
    pairs = [
        SeriesChange(
            k, summarise_assignment(old.series.get(k)), summarise_assignment(new.series.get(k))
        )
        for k in keys
    ]
    rescheduled = {name for name in old.tiers.keys() & new.tiers if _moved(name, old, new)}
    affected = sum(
        each.old != each.new or (each.new is not None and each.new.tier in rescheduled)
        for each in pairs
    )
    return PlanDiff(
        series=tuple(each for each in pairs if each.old != each.new),
        tiers_added=tuple(sorted(new.tiers.keys() - old.tiers.keys())),
        tiers_removed=tuple(sorted(old.tiers.keys() - new.tiers.keys())),
        tiers_rescheduled=tuple(sorted(rescheduled)),
        share_changed=affected / max(len(keys), 1),
    )


def summarise_assignment(assignment: Assignment | None) -> AssignmentSummary | None:
    if assignment is None:
        return None
    return AssignmentSummary(assignment.tier, str(assignment.sampling), str(assignment.storage))


def _moved(tier: str, old: Plan, new: Plan) -> bool:
    before, after = old.tiers[tier], new.tiers[tier]
    if before.floor != after.floor or before.intervals() != after.intervals():
        return True
    return bool(after.windows) and old.zone.key != new.zone.key


def awaits_a_tier(assignment: Assignment | None) -> bool:
    return assignment is None or (not assignment.tier and assignment.sampling is Sampling.TIERED)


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
    used = {each.tier for each in series.values()}
    return replace(new, series=series, tiers={n: each for n, each in tiers.items() if n in used})


def moved_series(old: Plan, new: Plan) -> list[SeriesKey]:
    """The settled series that the new plan polls or stores in another way.

    Series that come, go, get their first tier or lose it are not among them.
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

    A resource is held back whole, since its series are read together.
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
    return assignment.storage is Storage.AGGREGATED or assignment.tier is not None
