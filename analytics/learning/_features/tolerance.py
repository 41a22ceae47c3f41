"""The change in each series that matters."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from analytics.compute.arrays import Floats, LazyArrays
from analytics.history.series import History, Shards
from analytics.learning._features.eligibility import TOO_SHORT
from analytics.learning._features.high_level import fleet_high_levels, high_level, high_level_of_all
from analytics.presets import Basis, ToleranceRule, Tolerances
from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.plan import Plan

# Judged by itself alone, an idle series' noise would be all spikes.
_LEAST_SHARE_OF_FLEET = 0.1


def find_tolerances(meters: Sequence[str], levels: Sequence[Floats], rules: Tolerances) -> Floats:
    """One tolerance for each series, given its meter and its levels."""
    members: dict[str, list[int]] = defaultdict(list)
    for index, meter in enumerate(meters):
        members[meter].append(index)
    tolerances = np.empty(len(meters))
    for meter, indexes in members.items():
        rule = rules.rule_for(meter)
        of_meter = LazyArrays(levels.__getitem__, indexes)
        fleet = high_level_of_all(of_meter)
        tolerances[indexes] = [tolerance_of(each, rule, fleet) for each in of_meter]
    return tolerances


def fleet_levels(shards: Shards, rules: Tolerances) -> dict[str, float]:
    """Each meter's high level across the fleet, or 0 if its rule has no use for one."""
    relative = [m for m in shards.steps if rules.rule_for(m).basis is not Basis.ABSOLUTE]
    return dict.fromkeys(shards.steps, 0.0) | fleet_high_levels(shards, relative)


def tolerance_of(levels: Floats, rule: ToleranceRule, fleet_level: float) -> float:
    fleet = fleet_tolerance(rule, fleet_level)
    if rule.basis is not Basis.OWN:
        return fleet
    return max(rule.amount * high_level(levels), _LEAST_SHARE_OF_FLEET * fleet)


def own_tolerance_of(levels: Floats, rule: ToleranceRule, tolerance: float) -> float:
    """By the series' own level, given its tolerance. The other bases already suit the series."""
    if rule.basis is not Basis.FLEET:
        return tolerance
    return max(rule.amount * high_level(levels), _LEAST_SHARE_OF_FLEET * tolerance)


def fleet_tolerance(rule: ToleranceRule, fleet_level: float) -> float:
    return float(rule.amount) if rule.basis is Basis.ABSOLUTE else rule.amount * fleet_level


def tolerances_within(
    plan: Plan, chosen: History, levels: Sequence[Floats], rules: Tolerances
) -> list[float]:
    """Tolerances for a few series. The plan stands in for the fleet, where it has their meter."""
    # A newcomer's tolerance may rest on a few samples, and must not last for that reason.
    young = {
        s.key for s in chosen if (a := plan.series.get(s.key)) and a.reason.startswith(TOO_SHORT)
    }
    planned: dict[tuple[str, Kind], dict[SeriesKey, float]] = defaultdict(dict)
    for key, assignment in plan.series.items():
        if key not in young:
            planned[key.meter, assignment.kind][key] = assignment.tolerance
    ranked = {meter: sorted(each.values()) for meter, each in planned.items()}
    tolerances: list[float] = find_tolerances([s.key.meter for s in chosen], levels, rules).tolist()
    for index, series in enumerate(chosen):
        meter = series.key.meter, series.kind
        rule, fleet = rules.rule_for(series.key.meter), ranked.get(meter)
        if fleet and rule.basis is Basis.OWN:
            # The least in the plan is the fleet's lower limit, if any series is idle.
            tolerances[index] = max(rule.amount * high_level(levels[index]), fleet[0])
        elif fleet and rule.basis is Basis.FLEET:
            tolerances[index] = planned[meter].get(series.key, fleet[len(fleet) // 2])
    return tolerances
