"""What a plan can be expected to save and miss, before it is applied."""

from dataclasses import asdict, dataclass

import numpy as np

from analytics.history.series import (
    History,
    RegularSeries,
    SeriesHistory,
    between,
    meter_steps,
    regularise,
    span,
)
from analytics.learning import by_owner, too_slow
from analytics.presets import Basis
from analytics.replay._play import play
from analytics.replay._savings import savings
from analytics.replay._score import score
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import DAY, WEEK

_MOST_SAMPLES = 3_000_000
# A series that was already tiered holds its surprises and little else, and would mislead.
_LEAST_COVERAGE = 0.75
_FEWEST_LEVELS = 12


@dataclass(frozen=True)
class Preview:
    """Costs are shares of stock's. `missed` is a share of samples, by the fleet yardstick."""

    series: int = 0
    days: float = 0.0
    polls: float | None = None
    calls: float | None = None
    messages: float | None = None
    stored_points: float | None = None
    stored_points_without_restoring: float | None = None
    missed: float | None = None
    missed_of_anomalies: float | None = None
    missed_own: float | None = None
    missed_of_anomalies_own: float | None = None


def preview(plan: Plan, history: History, most_samples: int = _MOST_SAMPLES) -> Preview:
    """Replay the history's last week. This is optimistic, since the plan learned from that week.

    The figures are None if no series is dense enough to judge.
    """
    history = [series for series in history if len(series.times) > 1]
    fleet = _sample(plan, history, most_samples) if history else []
    if not fleet:
        return Preview()
    first = min(int(series.times[0]) for series in fleet)
    last = max(int(series.times[-1]) + series.step for series in fleet)
    tracks = play(plan, fleet, first)
    by_fleet, by_own = (score(tracks, each, in_hindsight=True) for each in (Basis.FLEET, Basis.OWN))
    return Preview(
        series=len(fleet),
        days=round((last - first) / DAY, 4),
        **asdict(savings(tracks)),
        missed=by_fleet.missed,
        missed_of_anomalies=by_fleet.missed_of_anomalies,
        missed_own=by_own.missed,
        missed_of_anomalies_own=by_own.missed_of_anomalies,
    )


def _sample(plan: Plan, history: History, room: int) -> list[RegularSeries]:
    """Whole owners, since siblings wake each other and share calls, in the order of their hash."""
    steps, end = meter_steps(history), span(history)[1] + 1
    owners = by_owner(sorted(between(history, end - WEEK, None), key=lambda each: each.key))
    # With a very short step, a week of even one owner is too much.
    rate = max(sum(1 / steps[series.key.meter] for series in each) for each in owners)
    start = end - min(WEEK, int(room / rate))
    fleet: list[RegularSeries] = []
    for owner in owners:
        members = between(owner, start, None)
        dense = [grid for s in members if (grid := _if_dense(plan, s, steps[s.key.meter]))]
        room -= sum(len(series.values) for series in dense)
        if room < 0 and fleet:
            break
        fleet += dense
    return fleet


def _if_dense(plan: Plan, series: SeriesHistory, step: int) -> RegularSeries | None:
    assignment = plan.series.get(series.key)
    # Polls at the floor, in a file that declares no interval, look like a whole slow series.
    if assignment and assignment.tier and too_slow(step, plan.tiers[assignment.tier].floor):
        return None
    regular = regularise(series, step)
    levels = int((~np.isnan(regular.levels())).sum())
    return regular if levels >= max(_LEAST_COVERAGE * len(regular.values), _FEWEST_LEVELS) else None
