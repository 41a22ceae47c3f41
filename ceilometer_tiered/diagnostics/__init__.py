"""What checks report, and the arguments that they take. Quick to import, for --help."""

from ceilometer_tiered.diagnostics._arguments import add_conf, add_timeout, seconds_argument
from ceilometer_tiered.diagnostics._findings import (
    Finding,
    Severity,
    describe,
    finding_of,
    guarded,
    has_error,
    listing,
    masked,
)

__all__ = [
    "Finding",
    "Severity",
    "add_conf",
    "add_timeout",
    "describe",
    "finding_of",
    "guarded",
    "has_error",
    "listing",
    "masked",
    "seconds_argument",
]
