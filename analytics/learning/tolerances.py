"""The change in each series that matters: a share of its high level, or of its fleet's.

A fleet's percentile is found exactly, without holding the fleet. The bits of floats that have no
sign sort as the floats do, so a pass counts the sizes by their leading bits, and the next counts
more finely those that share the percentile's. Two passes nearly always do, and three always.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from analytics.common.arrays import Floats, Ints, LazyArrays
from analytics.history.grid import regularise
from analytics.history.series import History
from analytics.history.shards import Shards
from analytics.learning.presets import Basis, ToleranceRule, Tolerances

# Judged by itself alone, an idle series' noise would be all spikes.
_LEAST_SHARE_OF_FLEET = 0.1

_QUANTILE = 0.99
_BITS_A_PASS = 22
_FEW_ENOUGH_TO_LIST = 1 << 20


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


@dataclass(frozen=True)
class _PercentileSearch:
    """The percentile is between two of the sizes whose bits are from `low` to `high`."""

    low: int = 0
    high: int = np.iinfo(np.int64).max
    ignored_bits: int = 2 * _BITS_A_PASS
    # Where it comes among those sizes, and how far it is towards the next. The first pass tells.
    rank: int | None = None
    fraction: float = 0


@dataclass(frozen=True, eq=False)
class _Histogram:
    prefixes: Ints
    counts: Ints
    peak: float

    def __add__(self, other: "_Histogram") -> "_Histogram":
        prefixes, places = np.unique(np.append(self.prefixes, other.prefixes), return_inverse=True)
        counts = np.zeros(len(prefixes), np.int64)
        np.add.at(counts, places, np.append(self.counts, other.counts))
        return _Histogram(prefixes, counts, max(self.peak, other.peak))


def high_level(levels: Floats) -> float:
    sizes = _sizes(levels)
    if not len(sizes):
        return 0.0
    return float(np.quantile(sizes, _QUANTILE, overwrite_input=True)) or float(sizes.max())


def high_level_of_all(levels: Sequence[Floats]) -> float:
    """The `high_level` of these together, of which only the largest hundredth is held."""
    count = sum(len(each) - int(np.isnan(each).sum()) for each in levels)
    if not count:
        return 0.0
    position = (count - 1) * _QUANTILE
    needed = count - int(position)
    held: list[Floats] = []
    size = 0
    for each in levels:
        held.append(_sizes(each))
        size += len(held[-1])
        if size > max(2 * needed, _FEW_ENOUGH_TO_LIST):
            held, size = [_largest(held, needed)], needed
    top = np.sort(_largest(held, needed))
    return float(np.quantile(top[:2], position % 1)) or float(top[-1])


def _largest(parts: list[Floats], count: int) -> Floats:
    return np.partition(np.concatenate(parts), -count)[-count:].copy()


def fleet_high_levels(shards: Shards, steps: Mapping[str, int]) -> dict[str, float]:
    """For each meter, the `high_level` of all its series' levels together."""
    found = dict.fromkeys(steps, 0.0)
    searches = dict.fromkeys(steps, _PercentileSearch())
    while searches:
        totals: dict[str, _Histogram] = {}
        for histograms in shards.map(partial(_count, steps, searches), "finding tolerances"):
            for meter, histogram in histograms.items():
                totals[meter] = totals[meter] + histogram if meter in totals else histogram
        outcomes = {meter: _narrow(searches[meter], total) for meter, total in totals.items()}
        found |= {meter: each for meter, each in outcomes.items() if isinstance(each, float)}
        searches = {
            meter: each for meter, each in outcomes.items() if isinstance(each, _PercentileSearch)
        }
    return found


def _sizes(levels: Floats) -> Floats:
    return np.abs(levels[~np.isnan(levels)], dtype=np.float64)


def _count(
    steps: Mapping[str, int], searches: Mapping[str, _PercentileSearch], history: History
) -> dict[str, _Histogram]:
    levels = defaultdict(list)
    for series in history:
        if series.key.meter in searches:
            levels[series.key.meter].append(regularise(series, steps[series.key.meter]).levels())
    histograms = {}
    for meter, each in levels.items():
        search, sizes = searches[meter], _sizes(np.concatenate(each))
        if len(sizes):
            bits = sizes.view(np.int64)
            prefixes = bits[(bits >= search.low) & (bits <= search.high)] >> search.ignored_bits
            histograms[meter] = _Histogram(
                *np.unique(prefixes, return_counts=True), float(sizes.max())
            )
    return histograms


def _narrow(search: _PercentileSearch, histogram: _Histogram) -> _PercentileSearch | float:
    ends = np.cumsum(histogram.counts)
    rank, fraction = search.rank, search.fraction
    if rank is None:
        position = (int(ends[-1]) - 1) * _QUANTILE
        rank, fraction = int(position), position % 1
    below, above = np.searchsorted(ends, [rank, min(rank + 1, ends[-1] - 1)], "right")
    if not search.ignored_bits:
        neighbours = histogram.prefixes[[below, above]].view(np.float64)
        return float(np.quantile(neighbours, fraction)) or histogram.peak
    passed = int(ends[below] - histogram.counts[below])
    few = ends[above] - passed <= _FEW_ENOUGH_TO_LIST
    return _PercentileSearch(
        low=int(histogram.prefixes[below]) << search.ignored_bits,
        high=(int(histogram.prefixes[above]) + 1 << search.ignored_bits) - 1,
        ignored_bits=0 if few else search.ignored_bits - _BITS_A_PASS,
        rank=rank - passed,
        fraction=fraction,
    )
