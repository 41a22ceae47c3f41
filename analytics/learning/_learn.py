"""From history to a plan."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.history.series import History, Shards, as_shards
from analytics.learning._features.fleet import FleetFeatures, SeriesFeatures, extract_features
from analytics.learning._risk.calibration import calibrate
from analytics.learning._storage.correlation import find_correlations, profiles_for
from analytics.learning._storage.rules import Rules, storage_rule, with_fleet_followers
from analytics.learning._tiers.budget import longest_silence, with_affordable_floor
from analytics.learning._tiers.placement import Place, Placement, place_series
from analytics.presets import Settings
from analytics.profiling import Correlation
from ceilometer_tiered.core import SeriesKey, owner_of
from ceilometer_tiered.core.plan import Assignment, Plan, Provenance, WatchSettings
from ceilometer_tiered.core.policy import (
    UNMATCHED,
    Policy,
    PolicyMatch,
    PolicyRow,
    RuleSet,
    Sampling,
    Storage,
)
from ceilometer_tiered.core.times import WEEK, format_time

LOG = logging.getLogger(__name__)

# Older weeks say little about the next one.
RECENT = 8 * WEEK
BY_POLICY = Place(None, "policy: its profile asks for conservative sampling")


@dataclass(frozen=True)
class Forced:
    """Rules that every series is put under, whatever its profile."""

    sampling: Sampling | None = None
    storage: Storage | None = None

    def onto(self, rule_set: RuleSet) -> RuleSet:
        def force(policy: Policy) -> Policy:
            return Policy(self.sampling or policy.sampling, self.storage or policy.storage)

        rows = (*rule_set.mapping.rows, PolicyRow({}, UNMATCHED))
        forced = tuple(replace(row, policy=force(row.policy)) for row in rows)
        return replace(rule_set, mapping=replace(rule_set.mapping, rows=forced))


def learn(
    history: History | Shards,
    settings: Settings,
    rule_set: RuleSet,
    forced: Forced | None = None,
    correlations: Sequence[Correlation] = (),
) -> Plan:
    forced = forced or Forced()
    shards = _recent(as_shards(history))
    tick = min(shards.steps.values())
    settings = with_affordable_floor(settings, tick)
    fleet = extract_features(shards, settings)
    matches = _judge(fleet.series, rule_set, forced)
    rules = {
        each.facts.key: storage_rule(each.tolerance, match, forced.storage, settings)
        for each, match in zip(fleet.series, matches, strict=True)
    }
    if forced.storage is None:
        rules = with_fleet_followers(rules, shards, correlations)
    placement = place_series(_tierable(fleet, matches, rules), settings, tick)
    plan = Plan(
        tick=tick,
        zone=settings.zone,
        tiers=placement.schedules,
        series=_assignments(fleet.series, matches, rules, placement),
        tuning=placement.tuning,
        rule_set=rule_set,
        learned=Provenance(
            fleet.first, fleet.last, settings.method, settings.name, settings.budget
        ),
        watch=WatchSettings(
            settings.watch_keep_alive,
            {(each.facts.key.meter, each.kind): each.fleet_tolerance for each in fleet.series},
        ),
    )
    return replace(plan, tuning=calibrate(plan, fleet, settings))


def learn_with_correlations(
    history: History | Shards, settings: Settings, rule_set: RuleSet, forced: Forced | None = None
) -> Plan:
    """Learn, first marking as not independent each meter that moves with another."""
    shards = as_shards(history)
    found = find_correlations(shards)
    rule_set = replace(rule_set, profiles=(*rule_set.profiles, *profiles_for(found)))
    return learn(shards, settings, rule_set, forced, found)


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


def _judge(features: list[SeriesFeatures], rule_set: RuleSet, forced: Forced) -> list[PolicyMatch]:
    _warn_of_idle_profiles(rule_set, features)
    matches = [rule_set.judge(each.facts).for_kind(each.kind) for each in features]
    if forced.sampling is None:
        return matches
    return [replace(v, policy=replace(v.policy, sampling=forced.sampling)) for v in matches]


def _tierable(fleet: FleetFeatures, matches: list[PolicyMatch], rules: Rules) -> FleetFeatures:
    features = [replace(s, keep_alive=longest_silence(rules[s.facts.key])) for s in fleet.series]
    tiered = np.array([match.policy.sampling is Sampling.TIERED for match in matches])
    return replace(fleet, series=features).select(tiered)


def _assignments(
    features: list[SeriesFeatures], matches: list[PolicyMatch], rules: Rules, placement: Placement
) -> dict[SeriesKey, Assignment]:
    series = {}
    for each, match in zip(features, matches, strict=True):
        place = placement.places.get(each.facts.key, BY_POLICY)
        series[each.facts.key] = Assignment(
            kind=each.kind,
            sampling=match.policy.sampling,
            tier=place.tier,
            tolerance=each.tolerance,
            storage=rules[each.facts.key],
            daily_profile=place.daily_profile,
            intra_hour_profile=place.intra_hour_profile,
            reason=place.reason,
            flags=tuple(sorted(match.flags)),
            profiles=match.profiles,
            own_tolerance=each.own_tolerance,
        )
    return series


def _warn_of_idle_profiles(rule_set: RuleSet, features: list[SeriesFeatures]) -> None:
    for profile in rule_set.profiles:
        if not any(
            profile.selector.matches(each.facts, owner_of(each.facts.key.resource_id))
            for each in features
        ):
            LOG.warning(
                "the profile %r selects nothing in this history; agents still apply it to the "
                "projects and metadata that they see",
                profile.name,
            )
