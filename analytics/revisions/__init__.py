"""How plans change: differences, drift, and the series to learn again. Needs no NumPy."""

from analytics.revisions._diff import (
    AssignmentSummary,
    PlanDiff,
    SeriesChange,
    diff_plans,
    summarise_assignment,
)
from analytics.revisions._drift import RELEARN_AFTER, SWINGS_FORGOTTEN_AFTER, Drift, awaits_a_tier
from analytics.revisions._holding import carry_over, moved_series, resources_past_limit
from analytics.revisions._selection import Selection

__all__ = [
    "RELEARN_AFTER",
    "SWINGS_FORGOTTEN_AFTER",
    "AssignmentSummary",
    "Drift",
    "PlanDiff",
    "Selection",
    "SeriesChange",
    "awaits_a_tier",
    "carry_over",
    "diff_plans",
    "moved_series",
    "resources_past_limit",
    "summarise_assignment",
]
