"""The first documented home of `analytics.profile_sources.Source`, which plugins still import."""

from analytics.profile_sources import Source

__all__ = ["Source"]
