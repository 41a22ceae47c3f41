"""Some series learned again, within a plan that otherwise stands."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median_high

from analytics.history.series import History, as_shards
from analytics.learning.eligibility import TOO_SHORT
from analytics.learning.features import Known, extract_features
from analytics.learning.learning import RECENT, assign, select_tierable, with_places
from analytics.learning.windows import with_affordable_floor
from analytics.presets import Basis, Settings
from analytics.revisions import SeriesChange, summarise_assignment
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import RuleSet, Sampling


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
