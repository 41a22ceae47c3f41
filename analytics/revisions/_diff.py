"""What one plan would change of another. Needs no NumPy."""

from dataclasses import dataclass

from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Assignment, Plan, StorageMode


@dataclass(frozen=True)
class AssignmentSummary:
    """What a series is told, in brief. A follower's storage rule names a leader."""

    tier: str | None
    sampling: str
    storage: str
    leader: str | None = None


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

    Tolerances, deadbands, daily profiles and reasons are left out, as any learning moves them.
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
    rule = assignment.storage
    leader = rule.relation.leader if rule.keep is StorageMode.FOLLOW and rule.relation else None
    return AssignmentSummary(assignment.tier, str(assignment.sampling), str(rule.keep), leader)


def _moved(tier: str, old: Plan, new: Plan) -> bool:
    before, after = old.tiers[tier], new.tiers[tier]
    if before.floor != after.floor or before.intervals() != after.intervals():
        return True
    return bool(after.windows) and old.zone.key != new.zone.key
