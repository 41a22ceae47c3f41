"""Each meter's default interval, in a history that may also hold the readings between them."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import median_low

import numpy as np

from analytics.history.series import History, SeriesHistory, usual_step
from analytics.history.shards import Shards
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import MINUTE

# A longer wait is a gap, or a poll that was skipped.
_LONGEST_INTERVAL = 30 * MINUTE
_LEAST_COVERAGE, _NEARLY_ALWAYS, _LEAST_AT_THE_CAP = 0.75, 0.98, 0.08
_JITTER = 0.1


def default_steps(shards: Shards) -> dict[str, int]:
    """For each meter, its usual step or, if that leaves many holes, the wait that none exceeds."""
    steps = {each.facts.key: shards.steps[each.facts.key.meter] for each in shards.extents}
    sparse = {
        each.facts.key: step
        for each in shards.extents
        if each.samples > 1
        and (step := steps[each.facts.key]) * each.samples
        < (1 - _JITTER) * (each.last - each.first)
    }
    for found in shards.map_with(_steps_in_shard, sparse, "finding default intervals"):
        steps |= found
    by_meter = defaultdict(list)
    for key, step in steps.items():
        by_meter[key.meter].append(step)
    return {meter: median_low(each) for meter, each in by_meter.items()}


def _steps_in_shard(history: History, usual: Mapping[SeriesKey, int]) -> dict[SeriesKey, int]:
    return {series.key: _step_of(series, usual[series.key]) for series in history}


def _step_of(series: SeriesHistory, usual: int) -> int:
    waits = np.sort(np.diff(series.times))
    waits = waits[waits <= _LONGEST_INTERVAL * (1 + _JITTER)]
    if len(waits) * usual >= _LEAST_COVERAGE * waits.sum():
        return usual
    covered = np.cumsum(waits)
    longest = waits[np.searchsorted(covered, _NEARLY_ALWAYS * covered[-1])]
    alike = waits[np.abs(waits - longest) <= _JITTER * longest]
    # A default interval caps the waits, where samples that were lost at random leave a thin tail.
    if alike.sum() < _LEAST_AT_THE_CAP * covered[-1]:
        return usual
    return usual_step(np.cumsum([0, *alike])) or usual
