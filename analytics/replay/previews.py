"""What a plan can be expected to see, save and lose, before it is applied."""

from dataclasses import dataclass

import numpy as np

from analytics.history.grid import RegularSeries, regularise
from analytics.history.series import History, between, span
from analytics.history.shards import as_shards
from analytics.learning.response import TICKS_AN_INTERVAL
from analytics.learning.sample import by_owner
from analytics.learning.simulator import AgentOptions
from analytics.learning.steps import default_steps
from analytics.replay.scoring import at_fixed_interval, score, sum_errors, yardsticks
from analytics.replay.trial import play
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import DAY, WEEK

_MOST_SAMPLES = 3_000_000
# A series whose polls were skipped holds its spikes and little else, and would mislead.
_LEAST_COVERAGE = 0.75
_FEWEST_LEVELS = 12
_OWNERS_A_SUM = 10


@dataclass(frozen=True)
class Preview:
    """A plan's expected figures, by the fleet's yardstick, or None where they are unknown.

    History has nothing between its steps, so `readings`, `unseen` and `unseen_by_stock` take its
    step for the tick, and five steps for the default interval. The rest are shares of its samples.
    """

    series: int = 0
    days: float = 0.0
    # As a multiple of stock's, and the share of spikes that a reader does not see.
    readings: float | None = None
    unseen: float | None = None
    unseen_by_stock: float | None = None
    # With --skip-polls. The last is the worst meter's error in sums over ten instances.
    skip_polls: float | None = None
    skip_wrong: float | None = None
    skip_unseen: float | None = None
    skip_sum_error: float | None = None
    # Under the plan's own storage, with no poll skipped.
    stored: float | None = None
    stored_wrong: float | None = None


def preview(plan: Plan, history: History, most_samples: int = _MOST_SAMPLES) -> Preview:
    """Replay the history's last week. This is optimistic, since the plan learned from that week."""
    history = [series for series in history if len(series.times) > 1]
    fleet = _sample(plan, history, most_samples) if history else []
    if not fleet:
        return Preview()
    first = min(int(series.times[0]) for series in fleet)
    last = max(int(series.times[-1]) + series.step for series in fleet)
    slower = AgentOptions(True, TICKS_AN_INTERVAL * min(s.step for s in fleet), skip_polls=False)
    runs = [
        play(plan, fleet, first, options)
        for options in (slower, AgentOptions(True), AgentOptions(True, skip_polls=False))
    ]
    runs.append(at_fixed_interval(runs[0], slower.ticks_an_interval))
    tolerances = yardsticks(runs[0], in_hindsight=True)
    tiers, skipping, storing, stock = (score(tracks, tolerances) for tracks in runs)
    return Preview(
        series=len(fleet),
        days=round((last - first) / DAY, 4),
        readings=tiers.polls / stock.polls if stock.polls else None,
        unseen=tiers.unseen,
        unseen_by_stock=stock.unseen,
        skip_polls=skipping.polls,
        skip_wrong=skipping.wrong,
        skip_unseen=skipping.unseen,
        skip_sum_error=max(sum_errors(runs[1], _OWNERS_A_SUM).values(), default=None),
        stored=storing.stored,
        stored_wrong=storing.wrong,
    )


def _sample(plan: Plan, history: History, room: int) -> list[RegularSeries]:
    """Whole owners, since siblings wake each other and share calls, in the order of their hash."""
    steps, end = default_steps(as_shards(history)), span(history)[1] + 1
    owners = by_owner(sorted(between(history, end - WEEK, None), key=lambda each: each.key))
    # With a very short step, a week of even one owner is too much.
    rate = max(sum(1 / steps[series.key.meter] for series in each) for each in owners)
    start = end - min(WEEK, int(room / rate))
    sample: list[RegularSeries] = []
    for owner in owners:
        grids = (regularise(s, steps[s.key.meter]) for s in between(owner, start, None))
        dense = [series for series in grids if _is_dense(plan, series)]
        room -= sum(len(series.values) for series in dense)
        if room < 0 and sample:
            break
        sample += dense
    return sample


def _is_dense(plan: Plan, series: RegularSeries) -> bool:
    told = plan.series.get(series.facts.key)
    # Polls at the floor, in a file that declares no interval, look like a whole slow series.
    if told and told.tier and 2 * series.step > plan.tiers[told.tier].floor:
        return False
    levels = int((~np.isnan(series.levels())).sum())
    return levels >= max(_LEAST_COVERAGE * len(series.values), _FEWEST_LEVELS)
