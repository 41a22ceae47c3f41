"""The change in each series that matters."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from analytics._arrays import Floats
from analytics.history._grid import RegularSeries
from analytics.learning._settings import Basis, Tolerances
from ceilometer_tiered._core.plan import Plan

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
        if rule.basis is Basis.ABSOLUTE:
            tolerances[indexes] = rule.amount
            continue
        fleet = rule.amount * _high_level(np.concatenate([levels[index] for index in indexes]))
        if rule.basis is Basis.FLEET:
            tolerances[indexes] = fleet
        else:
            own = [rule.amount * _high_level(levels[index]) for index in indexes]
            tolerances[indexes] = np.maximum(own, _LEAST_SHARE_OF_FLEET * fleet)
    return tolerances


def tolerances_within(
    plan: Plan, chosen: Sequence[RegularSeries], rules: Tolerances
) -> list[float]:
    """Tolerances for a few series. The plan stands in for the fleet, where it has their meter."""
    planned = defaultdict(list)
    for key, assignment in plan.series.items():
        planned[key.meter, assignment.kind].append(assignment.tolerance)
    for each in planned.values():
        each.sort()
    levels = [series.levels() for series in chosen]
    tolerances: list[float] = find_tolerances(
        [s.facts.key.meter for s in chosen], levels, rules
    ).tolist()
    for index, series in enumerate(chosen):
        key = series.facts.key
        rule, fleet = rules.rule_for(key.meter), planned[key.meter, series.kind]
        if fleet and rule.basis is Basis.OWN:
            # The least in the plan is the fleet's lower limit, if any series is idle.
            tolerances[index] = max(rule.amount * _high_level(levels[index]), fleet[0])
        elif fleet and rule.basis is Basis.FLEET:
            old = plan.series.get(key)
            same = old is not None and old.kind is series.kind
            tolerances[index] = old.tolerance if old and same else fleet[len(fleet) // 2]
    return tolerances


def _high_level(levels: Floats) -> float:
    """The 99th percentile, or the peak of something that is zero nearly always."""
    sizes = np.abs(levels[~np.isnan(levels)])
    if not len(sizes):
        return 0.0
    return float(np.percentile(sizes, 99, overwrite_input=True)) or float(sizes.max())
