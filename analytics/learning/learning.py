"""From history to a plan."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from analytics.history.series import History, Shards, as_shards
from analytics.learning.correlation import find_correlations, profiles_for
from analytics.learning.eligibility import ENDED
from analytics.learning.features import FleetFeatures, extract_features
from analytics.learning.response import with_responses
from analytics.learning.sample import shuffled
from analytics.learning.tiers import general_tier, place_series
from analytics.learning.windows import require_affordable, with_affordable_floor
from analytics.presets import Settings
from ceilometer_tiered.core import Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.calls import CALL_OF_METER
from ceilometer_tiered.core.plan import Assignment, Plan, Provenance
from ceilometer_tiered.core.policy import UNMATCHED, Policy, PolicyRow, RuleSet, Sampling, Storage
from ceilometer_tiered.core.risk import usual_weight
from ceilometer_tiered.core.times import WEEK, format_time

LOG = logging.getLogger(__name__)

# Older weeks say little about the next one.
RECENT = 8 * WEEK
BY_POLICY = "policy: its profile asks for conservative sampling"
_OWNERS_FOR_ONE_CONTROL, _MOST_CONTROLS = 100, 10


@dataclass(frozen=True)
class Forced:
    """Rules that every series is put under, whatever its profile."""

    sampling: Sampling | None = None
    storage: Storage | None = None

    def onto(self, rule_set: RuleSet) -> RuleSet:
        if not (self.sampling or self.storage):
            return rule_set

        def force(policy: Policy) -> Policy:
            return Policy(self.sampling or policy.sampling, self.storage or policy.storage)

        rows = rule_set.mapping.rows
        rows += (PolicyRow({}, UNMATCHED),) if rows[-1].when else ()
        forced = tuple(replace(row, policy=force(row.policy)) for row in rows)
        return replace(rule_set, mapping=replace(rule_set.mapping, rows=forced))


def learn(history: History | Shards, settings: Settings, rule_set: RuleSet) -> Plan:
    shards = _recent(as_shards(history))
    settings = with_affordable_floor(settings, min(shards.steps.values()))
    fleet = extract_features(shards, settings)
    _warn_of_idle_profiles(rule_set, [each.facts for each in fleet.series])
    tick = min(each.step for each in fleet.series)
    series = {
        each.facts.key: assign(
            each.facts, each.kind, each.tolerance, each.shortcoming, rule_set, settings
        )
        for each in fleet.series
    }
    tierable = select_tierable(fleet, series)
    require_affordable(settings, [each.step for each in tierable.series])
    plan = Plan(
        tick=tick,
        zone=settings.zone,
        tiers={},
        series=series,
        tuning=settings.tuning,
        rule_set=rule_set,
        learned=Provenance(*shards.span, settings.method, settings.name, settings.budget),
        general=general_tier(tierable, settings, tick),
        tolerances={(k.meter, each.kind): fleet.tolerances[k.meter] for k, each in series.items()},
    )
    return with_responses(with_places(plan, tierable, settings), fleet.sample, settings.fit_weights)


def with_correlations(history: History | Shards, rule_set: RuleSet) -> RuleSet:
    """The rules, with each meter that moves with another marked as not independent."""
    found = profiles_for(find_correlations(history))
    return replace(rule_set, profiles=(*rule_set.profiles, *found))


def assign(
    facts: Facts,
    kind: Kind,
    tolerance: float,
    shortcoming: str,
    rule_set: RuleSet,
    settings: Settings,
) -> Assignment:
    """A series under its policy, with no tier yet."""
    match = rule_set.judge(facts).for_kind(kind)
    return Assignment(
        kind=kind,
        sampling=match.policy.sampling,
        tier=None,
        tolerance=tolerance,
        storage=match.policy.storage,
        reason=shortcoming if match.policy.sampling is Sampling.TIERED else BY_POLICY,
        flags=tuple(sorted(match.flags)),
        profiles=match.profiles,
        deadband=settings.deadband,
    )


def select_tierable(fleet: FleetFeatures, series: Mapping[SeriesKey, Assignment]) -> FleetFeatures:
    tiered = [series[each.facts.key].sampling is Sampling.TIERED for each in fleet.series]
    return fleet.select(np.array(tiered) & [not each.shortcoming for each in fleet.series])


def with_places(plan: Plan, tierable: FleetFeatures | None, settings: Settings) -> Plan:
    """The plan with these series in tiers, no empty tier, and a control group."""
    placement = place_series(tierable, plan, settings)
    series = dict(plan.series)
    for key, (tier, weight) in placement.places.items():
        series[key] = replace(series[key], tier=tier, weight=weight, reason="")
    used = {each.tier for each in series.values()}
    tiers = {
        name: tier for name, tier in {**plan.tiers, **placement.opened}.items() if name in used
    }
    tuning = plan.tuning
    if weights := [each.weight for each in series.values() if each.tier]:
        tuning = replace(tuning, usual_weight=float(f"{usual_weight(weights):.2g}"))
    control = _control_group(series, plan.control)
    return replace(plan, series=series, tiers=tiers, tuning=tuning, control=control)


def _control_group(series: Mapping[SeriesKey, Assignment], old: tuple[str, ...]) -> tuple[str, ...]:
    """One owner in a hundred by hash: those that were in it, then instances that have spikes."""
    merit: dict[str, tuple[bool, bool]] = {}
    for key, each in series.items():
        if each.sampling is Sampling.TIERED and not each.reason.startswith(ENDED):
            owner, own = owner_of(key.resource_id), (key.meter in CALL_OF_METER, each.weight > 0)
            merit[owner] = max(own, merit.get(owner, own))
    size = min(max(len(merit) // _OWNERS_FOR_ONE_CONTROL, 1), _MOST_CONTROLS)
    ranked = sorted(shuffled(merit), key=lambda owner: (owner in old, merit[owner]), reverse=True)
    return tuple(sorted(ranked[:size]))


def _recent(shards: Shards) -> Shards:
    first, last = shards.span
    if last - first < RECENT:
        return shards
    recent = shards.between(last - RECENT + 1, None)
    LOG.warning(
        "learning from the last eight weeks, up to %s; %d series have no sample in them",
        format_time(last),
        len(shards.extents) - len(recent.extents),
    )
    return recent


def _warn_of_idle_profiles(rule_set: RuleSet, fleet: list[Facts]) -> None:
    for profile in rule_set.profiles:
        if not any(profile.selector.matches(f, owner_of(f.key.resource_id)) for f in fleet):
            LOG.warning(
                "the profile %r selects nothing in this history; agents still apply it to the "
                "projects and metadata that they see",
                profile.name,
            )
