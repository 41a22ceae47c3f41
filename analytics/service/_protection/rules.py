"""The overrides that follow from profiles."""

from collections.abc import Iterator, Mapping

from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.plan import (
    Assignment,
    Override,
    OverrideKind,
    Plan,
    StorageMode,
    selector_for,
)
from ceilometer_tiered.core.policy import (
    CHARGED,
    PolicyMapping,
    PolicyMatch,
    Profile,
    RuleSet,
    Sampling,
    Storage,
    combine_flags,
)

_KIND_OF_ROLE = {"alarms": OverrideKind.ALARM, "billing": OverrideKind.CHARGE}


def protects(profile: Profile, mapping: PolicyMapping) -> bool:
    """Whether this profile alone takes its series out of their tiers."""
    return mapping.policy_for(combine_flags([profile])).sampling is Sampling.CONSERVATIVE


def override_for(profile: Profile, role: str) -> Override:
    """A profile's override. It keeps the selector, so it also covers series in no plan."""
    return Override(_KIND_OF_ROLE.get(role, OverrideKind.PROFILE), profile.selector, profile.name)


def is_outdated(assignment: Assignment, match: PolicyMatch) -> bool:
    """Whether a series' profile or policy has changed since it was learned."""
    match = match.for_kind(assignment.kind)
    aggregated = assignment.storage.keep is not StorageMode.ALL
    return (
        set(assignment.flags) != match.flags
        or assignment.sampling is not match.policy.sampling
        or aggregated != (match.policy.storage is Storage.AGGREGATED)
    )


def overrides_for_outdated(
    plan: Plan, facts: Mapping[SeriesKey, Facts], rule_set: RuleSet
) -> Iterator[Override]:
    """Full sampling for each outdated series that the plan thins and no profile protects."""
    protective = {p.name for p in rule_set.profiles if protects(p, rule_set.mapping)}
    for key, assignment in plan.series.items():
        if assignment.tier is None and assignment.storage.keep in (
            StorageMode.ALL,
            StorageMode.USAGE,
        ):
            continue
        match = rule_set.judge(facts[key])
        if is_outdated(assignment, match) and protective.isdisjoint(match.profiles):
            kind = OverrideKind.CHARGE if CHARGED in match.flags else OverrideKind.PROFILE
            yield Override(
                kind, selector_for(key), "its profile or policy changed since it was learned"
            )
