"""Sources that fill in profiles: inventories, billing, alarms, correlation and metadata.

A plugin subclasses `Source`, and names it in the entry points ceilometer_tiered.profile_sources.
"""

from analytics.profile_sources.answer import Answer, Charge, Correlation, Dependency
from analytics.profile_sources.source import Source
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Profile, Selector

__all__ = [
    "Answer",
    "Charge",
    "Correlation",
    "Dependency",
    "Profile",
    "Selector",
    "Source",
    "TieredError",
]
