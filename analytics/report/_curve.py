"""Misses against budget."""

from contextlib import suppress
from dataclasses import dataclass, replace

from analytics._progress import progress
from analytics.history._series import History
from analytics.replay._trial import Trial, by_owner, without_warnings
from analytics.report._outcome import Outcome, outcome_of
from ceilometer_tiered._core.errors import TieredError

_MOST_SAMPLES = 4_000_000
_BUDGETS = (0.1, 0.15, 0.25, 0.35, 0.5)


@dataclass(frozen=True)
class Curve:
    """An outcome for each budget that is possible, from `owners` of `all_owners`."""

    outcomes: dict[float, Outcome]
    owners: int
    all_owners: int


def budget_curve(trial: Trial, chosen: Outcome, most_samples: int = _MOST_SAMPLES) -> Curve:
    """`chosen` is the whole history's outcome at the trial's own budget."""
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
    """Whole owners, since siblings wake each other. One at least has samples on both sides."""
    usable = False
    for count, owner in enumerate(owners):
        room -= sum(len(series.times) for series in owner)
        if room < 0 and usable:
            return owners[:count]
        usable = usable or any(each.times[0] < split <= each.times[-1] for each in owner)
    return owners
