"""The budget that a miss rate takes."""

import logging
from bisect import bisect_left
from dataclasses import replace
from functools import cache

from analytics.history.series import History, span
from analytics.learning.presets import Basis, Settings
from analytics.learning.simulator import AgentOptions
from analytics.learning.windows import ImpossibleBudget
from analytics.replay.scoring import score, yardsticks
from analytics.replay.trial import ReplaySetup, without_warnings
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.core.times import DAY, WEEK, format_duration

LOG = logging.getLogger(__name__)

_SHORTEST_TRIAL = 2 * DAY
_BUDGETS = [percent / 100 for percent in range(1, 100)]


def budget_for(miss_rate: float, history: History, settings: Settings, rule_set: RuleSet) -> float:
    """The least budget, in whole points, that misses no more in a replay of the history's end."""
    first, last = span(history)
    held_out = min(WEEK, last - first - WEEK)
    if held_out < _SHORTEST_TRIAL:
        raise TieredError(
            f"a miss rate needs nine days of history, and has {format_duration(last - first)}",
            "Give a longer history, or use --budget",
        )
    split = last - held_out + 1
    yardstick = Basis.OWN if settings.tolerances.default.basis is Basis.OWN else Basis.FLEET

    @cache
    def missed(budget: float) -> float:
        trial = ReplaySetup(history, split, replace(settings, budget=budget), rule_set)
        try:
            with without_warnings():
                tracks = trial.run(AgentOptions())
        except ImpossibleBudget:
            return float("inf")
        return score(tracks, yardsticks(tracks, yardstick)).missed

    place = bisect_left(_BUDGETS, True, key=lambda budget: missed(budget) <= miss_rate)
    if place == len(_BUDGETS):
        LOG.warning("only polling at every tick misses no more than %g", miss_rate)
        return 1.0
    LOG.info(
        "A miss rate of %g takes a budget of %g: that missed %.3g of samples by the %s yardstick, "
        "in a replay of the last %s. Other weeks will differ.",
        *(miss_rate, _BUDGETS[place], missed(_BUDGETS[place]), yardstick),
        format_duration(round(held_out / DAY) * DAY),
    )
    return _BUDGETS[place]
