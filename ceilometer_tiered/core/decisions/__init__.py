"""When to poll a series and what to store, as functions of numbers that numba can compile."""

from ceilometer_tiered.core.decisions._budget import BudgetController, current_threshold
from ceilometer_tiered.core.decisions._predictors import poll_predictors, tick_predictors
from ceilometer_tiered.core.decisions._rules import (
    CAUSES,
    NOT_DUE,
    Cause,
    compare_with_siblings,
    due,
    find_nothing,
    following,
    is_look,
    is_unscheduled,
    observe,
    restart,
    take_config,
)
from ceilometer_tiered.core.decisions._state import (
    NEVER,
    NO_DAILY_PROFILE,
    NO_INTRA_HOUR_PROFILE,
    NO_WINDOWS,
    HighLevel,
    SamplerConfig,
    SamplerState,
    SiblingActivity,
    rate,
)
from ceilometer_tiered.core.decisions._tick import Tick, TickCounter, make_tick

__all__ = [
    "CAUSES",
    "NEVER",
    "NOT_DUE",
    "NO_DAILY_PROFILE",
    "NO_INTRA_HOUR_PROFILE",
    "NO_WINDOWS",
    "BudgetController",
    "Cause",
    "HighLevel",
    "SamplerConfig",
    "SamplerState",
    "SiblingActivity",
    "Tick",
    "TickCounter",
    "compare_with_siblings",
    "current_threshold",
    "due",
    "find_nothing",
    "following",
    "is_look",
    "is_unscheduled",
    "make_tick",
    "observe",
    "poll_predictors",
    "rate",
    "restart",
    "take_config",
    "tick_predictors",
]
