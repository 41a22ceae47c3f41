"""Keeps an agent's unscheduled polls near the allowance that the budget left for them."""

import math
from dataclasses import dataclass

from ceilometer_tiered.core.risk import LOWEST_THRESHOLD

# Overspending by this share of a day's ticks, for every series, raises the threshold e-fold. A
# smaller share would hold the budget more tightly, but would fight the daily cycle.
_DAILY_SHARE_PER_E_FOLD = 0.1
# A calm week must not be saved up and spent on noise.
_MOST_EASING = 2.0
# In e-folds. Past a small debt the threshold climbs steeply, so that the budget holds even if the
# fleet has changed utterly. More than the most could buy nothing, and would take longer to repay.
_SMALL_DEBT, _MOST_DEBT = 0.5, 2.0
_STEEPNESS = 8.0


@dataclass(slots=True, eq=False)
class BudgetController:
    """Feedback on the risk threshold. The debt is the polls overspent by this many series."""

    ticks_a_day: float
    planned: float = 1.0
    allowance: float = 0.0
    series: int = 0
    debt: float = 0.0


def current_threshold(controller: BudgetController) -> float:
    """The risk that earns a poll: higher while samplers overspend, lower while they underspend."""
    planned = math.log(controller.planned)
    e_fold = max(controller.series, 1) * controller.ticks_a_day * _DAILY_SHARE_PER_E_FOLD
    least = min(max(-_MOST_EASING, math.log(LOWEST_THRESHOLD) - planned), 0.0)
    controller.debt = min(max(controller.debt, least * e_fold), _MOST_DEBT * e_fold)
    debt = controller.debt / e_fold
    return planned + debt + _STEEPNESS * max(debt - _SMALL_DEBT, 0.0) ** 2
