"""The overrides that follow from profiles."""

import hashlib
import json
from collections.abc import Iterator

import sqlalchemy as sa

from analytics.store.plans import facts_in, treatment_in
from analytics.store.tables import PLAN_SERIES
from ceilometer_tiered.core.plan import Assignment, Override, OverrideKind, selector_for
from ceilometer_tiered.core.policy import (
    CHARGED,
    PolicyMapping,
    PolicyMatch,
    Profile,
    RuleSet,
    Sampling,
    Storage,
    combine_flags,
    encode_mapping,
    encode_selector,
)

_KIND_OF_ROLE = {"alarms": OverrideKind.ALARM, "billing": OverrideKind.CHARGE}
OUTDATED = "its profile or policy changed since it was learned"


def protects(profile: Profile, mapping: PolicyMapping) -> bool:
    """Whether this profile alone keeps its series exact."""
    return mapping.policy_for(combine_flags([profile])).sampling is Sampling.CONSERVATIVE


def override_for(profile: Profile, role: str) -> Override:
    """A profile's override. It keeps the selector, so it also covers series in no plan."""
    return Override(_KIND_OF_ROLE.get(role, OverrideKind.PROFILE), profile.selector, profile.name)


def is_outdated(told: Assignment, match: PolicyMatch) -> bool:
    """Whether a series has another profile or policy by now than it was learned with."""
    aggregates = match.policy.storage is Storage.AGGREGATED
    # A charged series is exact whatever its policy's storage.
    is_stored_alike = CHARGED in match.flags or aggregates == (told.storage is Storage.AGGREGATED)
    return not (
        set(told.flags) == match.flags
        and told.sampling == match.policy.sampling
        and is_stored_alike
    )


def digest_of_rules(rule_set: RuleSet) -> str:
    """A digest of all that decides which series are outdated."""
    profiles = sorted(json.dumps([encode_selector(p.selector), p.flags]) for p in rule_set.profiles)
    text = json.dumps([encode_mapping(rule_set.mapping), profiles])
    return hashlib.sha256(text.encode()).hexdigest()


def overrides_for_outdated(
    connection: sa.Connection, plan_id: int, rule_set: RuleSet
) -> Iterator[Override]:
    """Protection for each outdated series that could lose detail, unless a profile gives it."""
    protective = {p.name for p in rule_set.profiles if protects(p, rule_set.mapping)}
    series = PLAN_SERIES.c
    columns = (series.resource_id, series.meter, series.project_id, series.resource_metadata)
    for row in connection.execute(sa.select(*columns, series.entry).filter_by(plan_id=plan_id)):
        entry = json.loads(row.entry)
        told = treatment_in(entry)
        if entry["tier"] is None and told.storage is not Storage.AGGREGATED:
            continue
        facts = facts_in(row)
        match = rule_set.judge(facts).for_kind(told.kind)
        outdated = is_outdated(told, match)
        if outdated and protective.isdisjoint(match.profiles):
            kind = OverrideKind.CHARGE if CHARGED in match.flags else OverrideKind.PROFILE
            yield Override(kind, selector_for(facts.key), OUTDATED)
