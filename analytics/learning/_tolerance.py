"""The change in each series that matters."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from analytics._arrays import Floats
from analytics.history._series import History
from analytics.learning._eligibility import TOO_SHORT
from analytics.learning._settings import Basis, Tolerances
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.series import Kind, SeriesKey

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
            tolerances[index] = max(rule.amount * _high_level(levels[index]), fleet[0])
        elif fleet and rule.basis is Basis.FLEET:
            tolerances[index] = planned[meter].get(series.key, fleet[len(fleet) // 2])
    return tolerances


def _high_level(levels: Floats) -> float:
    """The 99th percentile, or the peak of something that is zero nearly always."""
    sizes = np.abs(levels[~np.isnan(levels)])
    if not len(sizes):
        return 0.0
    return float(np.percentile(sizes, 99, overwrite_input=True)) or float(sizes.max())
