"""What stored points cost. The page's script repeats this sum. Needs no NumPy."""

from dataclasses import dataclass

from ceilometer_tiered.core.times import DAY

__all__ = ["BYTES_A_POINT", "GIGABYTE", "MONTH", "Assumptions", "bill"]

# Gnocchi's figure is for one aggregate of one point. The other is a sample with its metadata.
BYTES_A_POINT = {"gnocchi": 8.0, "documents": 1024.0}
MONTH = 30 * DAY
GIGABYTE = 1e9


@dataclass(frozen=True)
class Assumptions:
    """`price` is for a gigabyte kept for a month. Without `series`, the cloud is the history."""

    bytes_a_point: float = BYTES_A_POINT["gnocchi"]
    price: float = 0.07
    months_kept: int = 12
    series: int | None = None
    currency: str = "$"


@dataclass(frozen=True)
class Bill:
    gigabytes_a_month: float
    first_month: float
    first_year: float


def bill(points_a_second: float, assumptions: Assumptions) -> Bill:
    """Each month pays for its own points, and for the earlier months' that are still kept."""
    gigabytes = points_a_second * MONTH * assumptions.bytes_a_point / GIGABYTE
    monthly = gigabytes * assumptions.price
    held = sum(min(month, assumptions.months_kept) for month in range(1, 13))
    return Bill(gigabytes, monthly, monthly * held)
