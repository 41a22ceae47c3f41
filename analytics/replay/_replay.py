"""Learn from the history before a split, and play the rest."""

from dataclasses import dataclass

from analytics.history._grid import meter_steps, regularise
from analytics.history._series import History, between, span
from analytics.learning._learn import Forced, learn, learn_with_correlations
from analytics.learning._settings import Settings
from analytics.playback._stage import Track
from analytics.replay._loop import Upkeep, play_with_service
from analytics.replay._player import play
from ceilometer_tiered._core.errors import TieredError
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.policy import Rulebook
from ceilometer_tiered._core.times import DAY, format_time

_LONGEST = 2 * 366 * DAY


@dataclass(frozen=True)
class Replay:
    """The plan is the one learned at the split."""

    plan: Plan
    tracks: list[Track]
    upkeep: Upkeep


def replay(
    history: History,
    split: int,
    settings: Settings,
    rulebook: Rulebook,
    forced: Forced | None = None,
    correlate: bool = False,
    relearn: bool = True,
) -> Replay:
    first, last = span(history)
    if not first < split <= last:
        raise TieredError(
            f"the split, {format_time(split)}, is outside the history",
            f"Choose a time between {format_time(first)} and {format_time(last)}",
        )
    if last - split > _LONGEST:
        raise TieredError(
            f"the history runs to {format_time(last)}, over two years past the split",
            "Remove any stray timestamp, or choose a later --split",
        )
    learner = learn_with_correlations if correlate else learn
    plan = learner(between(history, None, split), settings, rulebook, forced)
    steps = meter_steps(history)
    fleet = [regularise(series, steps[series.key.meter]) for series in history]
    if not relearn:
        return Replay(plan, play(plan, fleet, split), Upkeep())
    rulebook = (forced or Forced()).onto(plan.rulebook or rulebook)
    return Replay(plan, *play_with_service(plan, fleet, split, settings, rulebook))
