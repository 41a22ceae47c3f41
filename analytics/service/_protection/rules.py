"""The overrides that follow from profiles."""

import hashlib
import json
from collections.abc import Collection, Iterator

import sqlalchemy as sa

from analytics.store import facts_in
from analytics.store.tables import PLAN_SERIES
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.plan import Override, OverrideKind, StorageMode, selector_for
from ceilometer_tiered.core.policy import (
    CHARGED,
    UNMATCHED,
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
    """Whether this profile alone takes its series out of their tiers."""
    return mapping.policy_for(combine_flags([profile])).sampling is Sampling.CONSERVATIVE


def needs_no_plan(profile: Profile, mapping: PolicyMapping) -> bool:
    """Whether its override does all that a profile asks for, as an alarm's does."""
    flags = combine_flags([profile])
    return CHARGED not in flags and mapping.policy_for(flags) == UNMATCHED


def override_for(profile: Profile, role: str) -> Override:
    """A profile's override. It keeps the selector, so it also covers series in no plan."""
    return Override(_KIND_OF_ROLE.get(role, OverrideKind.PROFILE), profile.selector, profile.name)


def is_outdated(flags: Collection[str], sampling: str, storage: str, match: PolicyMatch) -> bool:
    """Whether a series that was learned with these has another profile or policy by now."""
    return (
        set(flags) != match.flags
        or sampling != match.policy.sampling
        or (storage != StorageMode.ALL) != (match.policy.storage is Storage.AGGREGATED)
    )


def digest_of_rules(rule_set: RuleSet) -> str:
    """A digest of all that decides which series are outdated."""
    profiles = sorted(json.dumps([encode_selector(p.selector), p.flags]) for p in rule_set.profiles)
    text = json.dumps([encode_mapping(rule_set.mapping), profiles])
    return hashlib.sha256(text.encode()).hexdigest()


def overrides_for_outdated(
    connection: sa.Connection, plan_id: int, rule_set: RuleSet
) -> Iterator[Override]:
    """Full sampling for each outdated series that the plan thins and no profile protects."""
    protective = {p.name for p in rule_set.profiles if protects(p, rule_set.mapping)}
    series = PLAN_SERIES.c
    columns = (series.resource_id, series.meter, series.project_id, series.resource_metadata)
    for row in connection.execute(sa.select(*columns, series.entry).filter_by(plan_id=plan_id)):
        # Decoding and checking each assignment would take several times as long.
        entry = json.loads(row.entry)
        storage = entry["storage"]["rule"]
        if entry["tier"] is None and storage in (StorageMode.ALL, StorageMode.USAGE):
            continue
        facts = facts_in(row)
        match = rule_set.judge(facts).for_kind(Kind(entry["type"]))
        outdated = is_outdated(entry.get("flags", ()), entry["sampling"], storage, match)
        if outdated and protective.isdisjoint(match.profiles):
            kind = OverrideKind.CHARGE if CHARGED in match.flags else OverrideKind.PROFILE
            yield Override(kind, selector_for(facts.key), OUTDATED)
