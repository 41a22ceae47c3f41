"""The Gnocchi add-on: a storage driver that keeps sparse points and fills them on read.

This level has what Gnocchi and Ceilometer's side agree on, and needs only the standard library.
"""

from gnocchi_tiered._protocol import (
    BYTES_AT_REST,
    CONTROL_METRIC,
    END_OF_MARKERS,
    HEARTBEAT_METRIC,
    LONGEST_KEEP_ALIVE,
    MARKER_TIME_WRAP,
    METRICD_IS_STOCK,
    PROBE_TIME,
    RAW_MEASURES,
    SENT_METRIC,
    STORED_POINTS,
    TOLERANCE_METRIC,
    UNBROKEN_RUNS,
    Flag,
    Marker,
    unpack_marker,
)
from gnocchi_tiered._rule import is_reset, rise

__all__ = [
    "BYTES_AT_REST",
    "CONTROL_METRIC",
    "END_OF_MARKERS",
    "HEARTBEAT_METRIC",
    "LONGEST_KEEP_ALIVE",
    "MARKER_TIME_WRAP",
    "METRICD_IS_STOCK",
    "PROBE_TIME",
    "RAW_MEASURES",
    "SENT_METRIC",
    "STORED_POINTS",
    "TOLERANCE_METRIC",
    "UNBROKEN_RUNS",
    "Flag",
    "Marker",
    "is_reset",
    "rise",
    "unpack_marker",
]
