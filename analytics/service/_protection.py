"""The overrides that follow from profiles."""

from collections.abc import Iterator, Mapping

from ceilometer_tiered._core.override import Ground, Override, only
from ceilometer_tiered._core.plan import Assignment, Keep, Plan
from ceilometer_tiered._core.policy import PolicyMapping, Rulebook, Sampling, Storage, Verdict
from ceilometer_tiered._core.profile import CHARGED, Profile, combine_flags
from ceilometer_tiered._core.series import Facts, SeriesKey

_GROUND_OF_ROLE = {"alarms": Ground.ALARM, "billing": Ground.CHARGE}


def protects(profile: Profile, mapping: PolicyMapping) -> bool:
    """Whether this profile alone takes its series out of their tiers."""
    return mapping.policy_for(combine_flags([profile])).sampling is Sampling.CONSERVATIVE


def override_for(profile: Profile, role: str) -> Override:
    """It keeps its selector, so that it also covers series that no plan has met."""
    return Override(_GROUND_OF_ROLE.get(role, Ground.PROFILE), profile.selector, profile.name)


def is_outdated(assignment: Assignment, verdict: Verdict) -> bool:
    """Whether a series' profile or policy has changed since it was learned."""
    verdict = verdict.for_kind(assignment.kind)
    aggregated = assignment.storage.keep is not Keep.ALL
    return (
        set(assignment.flags) != verdict.flags
        or assignment.sampling is not verdict.policy.sampling
        or aggregated != (verdict.policy.storage is Storage.AGGREGATED)
    )


def overrides_for_outdated(
    plan: Plan, facts: Mapping[SeriesKey, Facts], rulebook: Rulebook
) -> Iterator[Override]:
    """Full sampling for each such series that the plan thins and no profile already protects."""
    protective = {p.name for p in rulebook.profiles if protects(p, rulebook.mapping)}
    for key, assignment in plan.series.items():
        if assignment.tier is None and assignment.storage.keep in (Keep.ALL, Keep.USAGE):
            continue
        verdict = rulebook.judge(facts[key])
        if is_outdated(assignment, verdict) and protective.isdisjoint(verdict.profiles):
            ground = Ground.CHARGE if CHARGED in verdict.flags else Ground.PROFILE
            yield Override(ground, only(key), "its profile or policy changed since it was learned")
