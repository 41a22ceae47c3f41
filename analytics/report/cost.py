"""What stored points cost. The page's script repeats this sum. Needs no NumPy."""

from dataclasses import dataclass

from ceilometer_tiered.core.times import DAY

__all__ = ["BYTES_A_DOCUMENT", "GIGABYTE", "MONTH", "Assumptions", "bill"]

# A sample with its metadata.
BYTES_A_DOCUMENT = 1024.0
MONTH = 30 * DAY
GIGABYTE = 1e9


@dataclass(frozen=True)
class Assumptions:
    """What the cost model is told. `price` is for a gigabyte kept for a month.

    Without `bytes_a_point`, points are measured in Gnocchi's format. Without `series`, the cloud
    is the history.
    """

    bytes_a_point: float | None = None
    price: float = 0.07
    months_kept: int = 12
    series: int | None = None
    currency: str = "$"


@dataclass(frozen=True)
class Bill:
    gigabytes_a_month: float
    first_month: float
    first_year: float


def bill(bytes_a_second: float, assumptions: Assumptions) -> Bill:
    """Each month pays for its own points, and for the earlier months' that are still kept."""
    gigabytes = bytes_a_second * MONTH / GIGABYTE
    monthly = gigabytes * assumptions.price
    held = sum(min(month, assumptions.months_kept) for month in range(1, 13))
    return Bill(gigabytes, monthly, monthly * held)
