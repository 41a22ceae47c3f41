"""From history to a plan: change points, SAX, clusters and schedules."""

from analytics.learning._features.calendar import WeekCalendar
from analytics.learning._features.change_points import find_changes
from analytics.learning._features.eligibility import too_slow
from analytics.learning._features.sax import encode_sax
from analytics.learning._features.tolerance import find_tolerances
from analytics.learning._learn import Forced, learn, learn_with_correlations
from analytics.learning._reclassify.reclassify import Reclassified, reclassify
from analytics.learning._sample import by_owner, first_owners, sampled_history
from analytics.learning._storage.correlation import correlations_in, find_correlations, profiles_for
from analytics.learning._tiers.budget import ImpossibleBudget

__all__ = [
    "Forced",
    "ImpossibleBudget",
    "Reclassified",
    "WeekCalendar",
    "by_owner",
    "correlations_in",
    "encode_sax",
    "find_changes",
    "find_correlations",
    "find_tolerances",
    "first_owners",
    "learn",
    "learn_with_correlations",
    "profiles_for",
    "reclassify",
    "sampled_history",
    "too_slow",
]
