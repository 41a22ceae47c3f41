"""Every decision, and no clock, file or socket: the pollster and replay both run this.

This level has what all of the project speaks of: errors, documents and series.
"""

from ceilometer_tiered.core.enums import StrEnum
from ceilometer_tiered.core.errors import FieldError, Location, TieredError
from ceilometer_tiered.core.fields import TRUTH, Field, Scalar, suggest
from ceilometer_tiered.core.series import (
    STOCK_KINDS,
    Facts,
    Kind,
    SeriesKey,
    flatten_metadata,
    is_reading,
    owner_of,
)

__all__ = [
    "STOCK_KINDS",
    "TRUTH",
    "Facts",
    "Field",
    "FieldError",
    "Kind",
    "Location",
    "Scalar",
    "SeriesKey",
    "StrEnum",
    "TieredError",
    "flatten_metadata",
    "is_reading",
    "owner_of",
    "suggest",
]
