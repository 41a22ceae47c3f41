"""Switching the plugin on and off, and finding what would go wrong. Needs only the base install."""

from analytics.rollout._doctor.add_on import add_on_faults, require_add_on, stock_answers
from analytics.rollout._doctor.doctor import Doctor
from analytics.rollout._doctor.meters import Meter, describe_meters
from analytics.rollout._doctor.neighbours import read_period
from analytics.rollout._doctor.running import check_running
from analytics.rollout._editing.change import Change
from analytics.rollout._editing.folders import make_folder, resume_node, suspend_node, writing
from analytics.rollout._editing.switch import (
    checking_units,
    configuring,
    disabling,
    enabling,
    feeding_ledger,
    require_plugin,
)
from analytics.rollout._leaving import Leftover, leftovers, retire
from analytics.rollout._service_conf import ServiceChoices, service_conf
from analytics.rollout._site import Site, find_site
from analytics.rollout._verify import Verification, verify

__all__ = [
    "Change",
    "Doctor",
    "Leftover",
    "Meter",
    "ServiceChoices",
    "Site",
    "Verification",
    "add_on_faults",
    "check_running",
    "checking_units",
    "configuring",
    "describe_meters",
    "disabling",
    "enabling",
    "feeding_ledger",
    "find_site",
    "leftovers",
    "make_folder",
    "read_period",
    "require_add_on",
    "require_plugin",
    "resume_node",
    "retire",
    "service_conf",
    "stock_answers",
    "suspend_node",
    "verify",
    "writing",
]
