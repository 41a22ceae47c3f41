"""From history to a plan: change points, SAX, clusters, patterns, windows and responses."""

from analytics.learning.calendar import WeekCalendar
from analytics.learning.change_points import find_changes
from analytics.learning.correlation import find_correlations, profiles_for
from analytics.learning.learning import Forced, learn, with_correlations
from analytics.learning.reclassifying import Reclassified, reclassify
from analytics.learning.response import TICKS_AN_INTERVAL
from analytics.learning.sample import by_owner, first_owners, sampled_history
from analytics.learning.sax import encode_sax
from analytics.learning.steps import default_steps
from analytics.learning.tolerances import find_tolerances
from analytics.learning.windows import ImpossibleBudget

__all__ = [
    "TICKS_AN_INTERVAL",
    "Forced",
    "ImpossibleBudget",
    "Reclassified",
    "WeekCalendar",
    "by_owner",
    "default_steps",
    "encode_sax",
    "find_changes",
    "find_correlations",
    "find_tolerances",
    "first_owners",
    "learn",
    "profiles_for",
    "reclassify",
    "sampled_history",
    "with_correlations",
]
