"""Whether a node's agents would start and work, for the pre-start check and for doctor."""

from ceilometer_tiered.checks._consumers import count_consumers
from ceilometer_tiered.checks._plan import check_plan
from ceilometer_tiered.checks._polling import check_polling, require_pollster
from ceilometer_tiered.checks._probe import PROBES, probe
from ceilometer_tiered.checks._publishers import (
    check_publishers,
    connect_to_gnocchi,
    require_publisher,
    within,
)

__all__ = [
    "PROBES",
    "check_plan",
    "check_polling",
    "check_publishers",
    "connect_to_gnocchi",
    "count_consumers",
    "probe",
    "require_pollster",
    "require_publisher",
    "within",
]
