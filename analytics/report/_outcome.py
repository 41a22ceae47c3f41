"""What a way of polling saved and missed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from analytics.compute.progress import progress
from analytics.history.series import History
from analytics.learning import by_owner
from analytics.presets import Basis
from analytics.replay import ReplaySetup, Savings, Score, savings, score, without_warnings
from analytics.simulator import Track
from ceilometer_tiered.core import TieredError


@dataclass(frozen=True)
class Outcome:
    savings: Savings
    by_fleet: Score
    by_own: Score


def outcome_of(tracks: Sequence[Track]) -> Outcome:
    return Outcome(savings(tracks), score(tracks, Basis.FLEET), score(tracks, Basis.OWN))


def as_cheap_as(outcome: Outcome) -> int:
    """Ticks between fixed polls, rounded so that fixed polling has at least as many to spend."""
    return int(1 / outcome.savings.polls) if outcome.savings.polls else 1


def fixed_polling(tracks: Sequence[Track], every: int) -> Outcome:
    """Stock Ceilometer with a longer interval. It sends what it polls, and restores nothing."""

    def thinned(track: Track) -> Track:
        mask = np.arange(track.series.first, track.series.end) % every == 0
        return Track.of(track.series, track.start, mask, mask)

    outcome = outcome_of(list(map(thinned, tracks)))
    left = outcome.savings
    return replace(outcome, savings=replace(left, stored_points=left.messages))


_MOST_SAMPLES = 4_000_000
_BUDGETS = (0.1, 0.15, 0.25, 0.35, 0.5)


@dataclass(frozen=True)
class Curve:
    """An outcome for each budget that is possible, from `owners` of `all_owners`."""

    outcomes: dict[float, Outcome]
    owners: int
    all_owners: int


def budget_curve(trial: ReplaySetup, chosen: Outcome, most_samples: int = _MOST_SAMPLES) -> Curve:
    """The outcomes at other budgets.

    `chosen` is the whole history's outcome at the trial's own budget.
    """
    owners = by_owner(trial.history)
    sample = _first_few(owners, trial.split, most_samples)
    budget = trial.settings.budget
    outcomes = {budget: chosen}
    if len(sample) < len(owners):
        # Another fleet has other tolerances, so the whole one's point would not lie on this curve.
        outcomes.clear()
        trial = replace(trial, history=[series for owner in sample for series in owner])
    budgets = {budget, *(each for each in _BUDGETS if abs(each - budget) > 0.025)}
    with without_warnings():
        for each in progress(sorted(budgets - set(outcomes)), "trying budgets", "budgets"):
            # The floor alone may take more than a small budget.
            with suppress(TieredError):
                outcomes[each] = outcome_of(trial.at_budget(each).run().tracks)
    return Curve(dict(sorted(outcomes.items())), len(sample), len(owners))


def _first_few(owners: list[History], split: int, room: int) -> list[History]:
    """A sample of the history.

    Whole owners, since siblings wake each other. One at least has samples on both sides.
    """
    usable = False
    for count, owner in enumerate(owners):
        room -= sum(len(series.times) for series in owner)
        if room < 0 and usable:
            return owners[:count]
        usable = usable or any(each.times[0] < split <= each.times[-1] for each in owner)
    return owners
