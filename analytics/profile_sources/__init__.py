"""Sources that fill in profiles: inventories, billing, alarms, correlation and metadata.

A plugin subclasses `Source`, and names it in the entry points ceilometer_tiered.profile_sources.
"""

from analytics.profile_sources.cloudkitty import read_cloudkitty
from analytics.profile_sources.files import read_profile_files
from analytics.profile_sources.graph import dependents_of
from analytics.profile_sources.loading import open_sources, register_source_options, source_options
from analytics.profile_sources.rest import ask_url, batches, name_of, reply_of
from analytics.profile_sources.source import Source
from analytics.profiling import Answer, Charge, Correlation, Dependency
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
    "ask_url",
    "batches",
    "dependents_of",
    "name_of",
    "open_sources",
    "read_cloudkitty",
    "read_profile_files",
    "register_source_options",
    "reply_of",
    "source_options",
]
