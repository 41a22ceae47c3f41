"""From history to a plan: a fresh one, or one in which only some series are learned again."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np

from analytics.history.series import History
from analytics.history.shards import Shards, as_shards
from analytics.learning.correlation import find_correlations, profiles_for
from analytics.learning.features import ENDED, TOO_SHORT, FleetFeatures, Known, extract_features
from analytics.learning.presets import Basis, Settings
from analytics.learning.response import with_responses
from analytics.learning.revisions import SeriesChange, summarise_assignment
from analytics.learning.sample import shuffled
from analytics.learning.tiers import general_tier, place_series
from analytics.learning.windows import with_affordable_floor, within_budget
from ceilometer_tiered.core import Facts, Kind, SeriesKey, owner_of
from ceilometer_tiered.core.calls import CALL_OF_METER
from ceilometer_tiered.core.plan import Assignment, Plan, Provenance
from ceilometer_tiered.core.plan.model import usual_weight
from ceilometer_tiered.core.policy import UNMATCHED, Policy, PolicyRow, RuleSet, Sampling, Storage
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
    settings = within_budget(settings, [each.step for each in tierable.series])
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


@dataclass(frozen=True)
class Reclassified:
    """The new plan and its changes. `kept` says why a tiered series could not be judged."""

    plan: Plan
    changes: tuple[SeriesChange, ...]
    kept: Mapping[SeriesKey, str]


def reclassify(plan: Plan, history: History, settings: Settings, rule_set: RuleSet) -> Reclassified:
    """Judge and place each series in the history again.

    A series may come with no samples, to have only its policy applied.
    """
    settings = with_affordable_floor(replace(settings, zone=plan.zone), plan.tick)
    ends = [int(series.times[-1]) for series in history if len(series.times)]
    now = max([*ends, plan.learned.last if plan.learned else 0])
    history = sorted((s.between(now - RECENT + 1, None) for s in history), key=lambda s: s.key)
    known = Known(now, _settled_tolerances(plan, history))
    timed = [series for series in history if len(series.times) > 1]
    fleet = extract_features(as_shards(timed), settings, known) if timed else None
    found = {each.facts.key: each for each in fleet.series} if fleet else {}
    series, tolerances, kept = dict(plan.series), dict(plan.tolerances), {}
    for each in history:
        key, old, features = each.key, plan.series.get(each.key), found.get(each.key)
        # What was learned for another type of series is in other units.
        old = old if old and old.kind is each.kind else None
        shortcoming = features.shortcoming if features else f"{TOO_SHORT}: it has no samples"
        tolerance = features.tolerance if features else known.tolerances.get(key.meter, 0.0)
        is_of_fleet = settings.tolerances.rule_for(key.meter).basis is Basis.FLEET
        is_settled = old and not old.reason.startswith(TOO_SHORT)
        if old and (not features or (is_settled and (is_of_fleet or shortcoming))):
            tolerance = old.tolerance
        new = assign(each.facts, each.kind, tolerance, shortcoming, rule_set, settings)
        if old and old.tier and new.sampling is Sampling.TIERED:
            new = replace(new, tier=old.tier, weight=old.weight, reason="")
            if shortcoming:
                kept[key] = shortcoming
        series[key] = new
        if fleet and features:
            tolerances[key.meter, each.kind] = fleet.tolerances[key.meter]
    result = replace(
        plan,
        series=series,
        tolerances=tolerances,
        rule_set=rule_set,
        tuning=replace(plan.tuning, budget=settings.budget),
        learned=plan.learned and replace(plan.learned, budget=settings.budget),
    )
    tierable = fleet and select_tierable(fleet, series)
    result = with_places(result, tierable, settings)
    if len(result.tiers) < settings.most_tiers <= len(plan.tiers):
        # A tier that was emptied has made room for another.
        result = with_places(result, tierable, settings)
    pairs = (
        SeriesChange(
            each.key, *(summarise_assignment(p.series.get(each.key)) for p in (plan, result))
        )
        for each in history
    )
    return Reclassified(result, tuple(each for each in pairs if each.old != each.new), kept)


def _settled_tolerances(plan: Plan, history: History) -> dict[str, float]:
    """The plan stands in for the fleet, unless a meter's tolerance rests on a few samples."""
    wanted = {(series.key.meter, series.kind) for series in history}
    chosen = {series.key for series in history}
    planned = defaultdict(list)
    for key, each in plan.series.items():
        is_young = key in chosen and each.reason.startswith(TOO_SHORT)
        if (key.meter, each.kind) in wanted and not is_young:
            planned[key.meter, each.kind].append(each.tolerance)
    return {
        meter: plan.tolerances.get((meter, kind), median_high(each))
        for (meter, kind), each in planned.items()
    }
