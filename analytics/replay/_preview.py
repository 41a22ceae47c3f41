"""What a plan can be expected to save and miss, before it is applied."""

from dataclasses import asdict, dataclass, field, replace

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
from analytics.simulator import AgentOptions, Track
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import DAY, WEEK

_MOST_SAMPLES = 3_000_000
# A series that was already tiered holds its surprises and little else, and would mislead.
_LEAST_COVERAGE = 0.75
_FEWEST_LEVELS = 12


Figures = dict[str, float | None]

_COSTS = ("polls", "calls", "messages", "stored_points", "stored_points_without_restoring", "sent")
_MISSES = ("missed", "missed_of_anomalies", "wrong", "unseen")
_AT_FULL_SAMPLING: Figures = {
    **dict.fromkeys(_COSTS, 1.0),
    **{f"{name}{yardstick}": 0.0 for name in _MISSES for yardstick in ("", "_own")},
}


@dataclass(frozen=True)
class Preview:
    """A plan's expected figures. Costs are shares of stock's, and `_own` is the other yardstick.

    `sent`, `wrong` and `unseen` are for agents that watch, and the rest for those that cannot.
    """

    series: int = 0
    days: float = 0.0
    sent: float | None = None
    wrong: float | None = None
    wrong_own: float | None = None
    unseen: float | None = None
    unseen_own: float | None = None
    polls: float | None = None
    calls: float | None = None
    messages: float | None = None
    stored_points: float | None = None
    stored_points_without_restoring: float | None = None
    missed: float | None = None
    missed_of_anomalies: float | None = None
    missed_own: float | None = None
    missed_of_anomalies_own: float | None = None
    # The same figures for just the series that the plan thins, which the next cannot replay.
    of_thinned: Figures | None = None


@dataclass
class _Sample:
    """The series that can be replayed, and the ticks of those that are too thinned for that."""

    dense: list[RegularSeries] = field(default_factory=list)
    thinned_tiered: int = 0
    thinned_untiered: int = 0


def preview(
    plan: Plan, history: History, most_samples: int = _MOST_SAMPLES, earlier: Preview | None = None
) -> Preview:
    """Replay the history's last week. This is optimistic, since the plan learned from that week.

    A series that was thinned cannot be replayed. Given the `earlier` plan's preview, it counts
    as that plan's thinned ones did, and otherwise it is left out. Unknown figures are None.
    """
    history = [series for series in history if len(series.times) > 1]
    sample = _sample(plan, history, most_samples) if history else _Sample()
    fleet = sample.dense
    if not (fleet or (earlier and sample.thinned_tiered)):
        return Preview()
    first = min((int(series.times[0]) for series in fleet), default=0)
    last = max((int(series.times[-1]) + series.step for series in fleet), default=0)
    runs = [
        play(plan, fleet, first, AgentOptions(watch)) if fleet else [] for watch in (False, True)
    ]
    thins = [track.polled.mean() < _LEAST_COVERAGE for track in runs[0]]
    thinned = [list(map(_counted_if, run, thins)) if any(thins) else [] for run in runs]
    of_all, of_thinned = [_weighed(*runs)], [_weighed(*thinned)]
    if earlier:
        figures = earlier.of_thinned or {name: getattr(earlier, name) for name in _AT_FULL_SAMPLING}
        of_all += [(sample.thinned_tiered, figures), (sample.thinned_untiered, _AT_FULL_SAMPLING)]
        of_thinned.append((sample.thinned_tiered, figures))
    days = round((last - first) / DAY, 4)
    return Preview(len(fleet), days, of_thinned=_mean(of_thinned) or None, **_mean(of_all))


def _counted_if(track: Track, counts: bool) -> Track:
    """A track with nothing played is not counted, but still sets the fleet's yardstick."""
    return track if counts else replace(track, start=len(track.outcomes))


def _weighed(unwatched: list[Track], watched: list[Track]) -> tuple[int, Figures]:
    """The number of samples in two replays of the same series, and their figures."""
    if not unwatched:
        return 0, {}
    figures: Figures = asdict(savings(unwatched))
    for yardstick, suffix in ((Basis.FLEET, ""), (Basis.OWN, "_own")):
        polling, watching = (score(t, yardstick, in_hindsight=True) for t in (unwatched, watched))
        figures |= {
            f"missed{suffix}": polling.missed,
            f"missed_of_anomalies{suffix}": polling.missed_of_anomalies,
            f"wrong{suffix}": watching.wrong,
            f"unseen{suffix}": watching.unseen,
            "sent": watching.stored,
        }
    return polling.samples, figures


def _mean(parts: list[tuple[int, Figures]]) -> Figures:
    parts = [part for part in parts if part[0]]
    if len(parts) < 2:
        return parts[0][1] if parts else {}
    total = sum(weight for weight, _ in parts)
    return {
        name: None
        if any(figures.get(name) is None for _, figures in parts)
        else sum(weight * (figures[name] or 0) for weight, figures in parts) / total
        for name in _AT_FULL_SAMPLING
    }


def _sample(plan: Plan, history: History, room: int) -> _Sample:
    """Whole owners, since siblings wake each other and share calls, in the order of their hash."""
    steps, end = meter_steps(history), span(history)[1] + 1
    owners = by_owner(sorted(between(history, end - WEEK, None), key=lambda each: each.key))
    # With a very short step, a week of even one owner is too much.
    rate = max(sum(1 / steps[series.key.meter] for series in each) for each in owners)
    start = end - min(WEEK, int(room / rate))
    sample = _Sample()
    for owner in owners:
        grids = {s: _if_dense(plan, s, steps[s.key.meter]) for s in between(owner, start, None)}
        room -= sum(len(grid.values) for grid in grids.values() if grid)
        if room < 0 and sample.dense:
            break
        for series, grid in grids.items():
            ticks = int(series.times[-1] - series.times[0]) // min(
                steps[series.key.meter], plan.tick
            )
            if grid:
                sample.dense.append(grid)
            elif _tier_of(plan, series.key):
                sample.thinned_tiered += ticks
            else:
                sample.thinned_untiered += ticks
    return sample


def _tier_of(plan: Plan, key: SeriesKey) -> str | None:
    return plan.series[key].tier if key in plan.series else None


def _if_dense(plan: Plan, series: SeriesHistory, step: int) -> RegularSeries | None:
    assignment = plan.series.get(series.key)
    # Polls at the floor, in a file that declares no interval, look like a whole slow series.
    if assignment and assignment.tier and too_slow(step, plan.tiers[assignment.tier].floor):
        return None
    regular = regularise(series, step)
    levels = int((~np.isnan(regular.levels())).sum())
    return regular if levels >= max(_LEAST_COVERAGE * len(regular.values), _FEWEST_LEVELS) else None
