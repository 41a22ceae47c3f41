"""Some series learned again, within a plan that otherwise stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType

from analytics.compute.arrays import Floats, LazyArrays
from analytics.compute.progress import progress
from analytics.history.series import History, SeriesHistory, meter_steps, regularise
from analytics.learning._features.eligibility import TOO_GAPPY, TOO_SHORT
from analytics.learning._features.tolerance import own_tolerance_of, tolerances_within
from analytics.learning._learn import BY_POLICY, RECENT
from analytics.learning._reclassify.forecast import ActivityForecast, Forecaster
from analytics.learning._reclassify.moves import move_series, windows_by_slot
from analytics.learning._reclassify.thinned import refreshed_daily_profile
from analytics.learning._storage.rules import Rules, storage_rule, with_followers
from analytics.learning._tiers.budget import rebalance, with_affordable_floor
from analytics.learning._tiers.placement import Place
from analytics.presets import Settings
from analytics.profiling import Correlation
from analytics.revisions import SeriesChange, summarise_assignment
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Assignment, Plan
from ceilometer_tiered.core.policy import PolicyMatch, RuleSet, Sampling

# By the preset's rule, and by the series' own level.
_Tolerances = tuple[float, float]


@dataclass(frozen=True)
class Reclassified:
    """The new plan and its changes. `kept` says why a tiered series could not be judged."""

    plan: Plan
    changes: tuple[SeriesChange, ...]
    kept: Mapping[SeriesKey, str]


def reclassify(
    plan: Plan,
    history: History,
    settings: Settings,
    rule_set: RuleSet,
    drifted: Mapping[SeriesKey, int] = MappingProxyType({}),
    correlations: Sequence[Correlation] = (),
    quiet: bool = False,
) -> Reclassified:
    """Judge and place each series in the history again. `drifted` says when one began to drift.

    A series may come with no samples, to have only its policy applied.
    """
    settings = replace(settings, zone=plan.zone, slot=plan.tuning.slot)
    settings = with_affordable_floor(settings, plan.tick)
    ends = [int(series.times[-1]) for series in history if len(series.times)]
    now = max([*ends, plan.learned.last if plan.learned else 0])
    history = sorted((s.between(now - RECENT + 1, None) for s in history), key=lambda s: s.key)
    steps = _steps(history, plan.tick)
    tolerances = _tolerances(plan, history, steps, settings)
    forecaster = Forecaster(settings, now, windows_by_slot(plan))

    series, forecasts, kept = dict(plan.series), {}, {}
    for each in history if quiet else progress(history, "reclassifying", "series"):
        key = each.key
        new = _judged(plan, each, tolerances.get(key), rule_set.judge(each.facts), settings)
        if new.sampling is Sampling.CONSERVATIVE:
            series[key] = _placed(new, BY_POLICY)
            continue
        found = forecaster.forecast(each, steps[key.meter], new, drifted.get(key))
        if isinstance(found, ActivityForecast):
            series[key], forecasts[key] = new, found
        elif new.tier is None or found.conclusive:
            if found.reason.startswith(TOO_SHORT):
                # An agent's running estimate is better than one from a few samples.
                new = replace(new, own_tolerance=None)
            series[key] = _placed(new, Place(None, found.reason))
        else:
            old = _judged(plan, each, None, rule_set.judge(each.facts), settings)
            if found.reason.startswith(TOO_GAPPY):
                regular, fast = regularise(each, steps[key.meter]), forecaster.windows[new.tier] > 0
                old = replace(
                    old, daily_profile=refreshed_daily_profile(regular, old, fast, settings)
                )
            series[key], kept[key] = old, found.reason

    held = {each.tier for key, each in series.items() if each.tier and key not in forecasts}
    moves = move_series(plan, forecasts, held, settings)
    series |= {key: _placed(series[key], place) for key, place in moves.places.items()}
    rules = with_followers(_rules(series), history, correlations, _rules(plan.series))
    series |= {each.key: replace(series[each.key], storage=rules[each.key]) for each in history}

    used = {each.tier for each in series.values()}
    tiers = {name: each for name, each in {**plan.tiers, **moves.opened}.items() if name in used}
    result = replace(plan, tiers=tiers, series=series, rule_set=rule_set)
    pairs = (
        SeriesChange(
            each.key,
            summarise_assignment(plan.series.get(each.key)),
            summarise_assignment(series[each.key]),
        )
        for each in history
    )
    changes = tuple(each for each in pairs if each.old != each.new)
    return Reclassified(rebalance(plan, result, settings.budget, quiet), changes, kept)


def _steps(history: History, tick: int) -> dict[str, int]:
    timed = [series for series in history if len(series.times) > 1]
    return {series.key.meter: tick for series in history} | (meter_steps(timed) if timed else {})


def _tolerances(
    plan: Plan, history: History, steps: Mapping[str, int], settings: Settings
) -> dict[SeriesKey, _Tolerances]:
    """New tolerances. A planned series without samples is left out, and so keeps its own."""
    chosen = [each for each in history if len(each.times) or each.key not in plan.series]

    def levels_of(each: SeriesHistory) -> Floats:
        return regularise(each, steps[each.key.meter]).levels() if len(each.times) else each.values

    levels = LazyArrays(levels_of, chosen)
    found = tolerances_within(plan, chosen, levels, settings.tolerances)
    tolerances = {}
    for each, its_levels, tolerance in zip(chosen, levels, found, strict=True):
        rule = settings.tolerances.rule_for(each.key.meter)
        own = own_tolerance_of(its_levels, rule, tolerance) if settings.own_level else tolerance
        tolerances[each.key] = tolerance, own
    return tolerances


def _judged(
    plan: Plan,
    series: SeriesHistory,
    tolerances: _Tolerances | None,
    match: PolicyMatch,
    settings: Settings,
) -> Assignment:
    """The series under its policy, still in its old place. With no tolerances it keeps the old."""
    old, match = plan.series.get(series.key), match.for_kind(series.kind)
    # What was learned for another type of series is in other units.
    if old is None or old.kind is not series.kind:
        old = Assignment(series.kind, match.policy.sampling, None, 0.0)
    tolerance, own_tolerance = tolerances or (old.tolerance, old.own_tolerance)
    return replace(
        old,
        sampling=match.policy.sampling,
        tolerance=tolerance,
        own_tolerance=own_tolerance,
        storage=storage_rule(tolerance, match, None, settings),
        flags=tuple(sorted(match.flags)),
        profiles=match.profiles,
    )


def _placed(assignment: Assignment, place: Place) -> Assignment:
    return replace(
        assignment,
        tier=place.tier,
        daily_profile=place.daily_profile,
        intra_hour_profile=place.intra_hour_profile,
        reason=place.reason,
    )


def _rules(series: Mapping[SeriesKey, Assignment]) -> Rules:
    return {key: assignment.storage for key, assignment in series.items()}
