"""The change in each series that matters."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from analytics._arrays import Floats
from analytics.learning._settings import Basis, Tolerances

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


def _high_level(levels: Floats) -> float:
    """The 99th percentile, or the peak of something that is zero nearly always."""
    sizes = np.abs(levels[~np.isnan(levels)])
    if not len(sizes):
        return 0.0
    return float(np.percentile(sizes, 99, overwrite_input=True)) or float(sizes.max())
