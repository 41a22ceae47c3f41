"""Switching the plugin on and off, and finding what would go wrong. Needs only the base install."""

from analytics.rollout._doctor.add_on import require_add_on, stock_answers
from analytics.rollout._doctor.doctor import Doctor
from analytics.rollout._doctor.neighbours import read_period
from analytics.rollout._editing.change import Change
from analytics.rollout._editing.switch import disabling, enabling, require_plugin
from analytics.rollout._site import Site, find_site
from analytics.rollout._verify import Verification, verify

__all__ = [
    "Change",
    "Doctor",
    "Site",
    "Verification",
    "disabling",
    "enabling",
    "find_site",
    "read_period",
    "require_add_on",
    "require_plugin",
    "stock_answers",
    "verify",
]
