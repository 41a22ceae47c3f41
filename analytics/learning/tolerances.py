"""The change in each series that matters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from analytics.compute.arrays import Floats, LazyArrays
from analytics.history.series import Shards
from analytics.learning.high_level import fleet_high_levels, high_level, high_level_of_all
from analytics.presets import Basis, ToleranceRule, Tolerances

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
        fleet = _of_fleet(rule, high_level_of_all(of_meter))
        tolerances[indexes] = [tolerance_of(each, rule, fleet) for each in of_meter]
    return tolerances


def fleet_tolerances(
    shards: Shards, steps: Mapping[str, int], rules: Tolerances
) -> dict[str, float]:
    """The tolerance of each of these meters across the fleet."""
    relative = {m: s for m, s in steps.items() if rules.rule_for(m).basis is not Basis.ABSOLUTE}
    levels = fleet_high_levels(shards, relative)
    return {meter: _of_fleet(rules.rule_for(meter), levels.get(meter, 0)) for meter in steps}


def tolerance_of(levels: Floats, rule: ToleranceRule, fleet: float) -> float:
    """A series' tolerance, given its meter's across the fleet."""
    if rule.basis is not Basis.OWN:
        return fleet
    return max(rule.amount * high_level(levels), _LEAST_SHARE_OF_FLEET * fleet)


def _of_fleet(rule: ToleranceRule, fleet_level: float) -> float:
    return float(rule.amount) if rule.basis is Basis.ABSOLUTE else rule.amount * fleet_level
