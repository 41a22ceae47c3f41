"""What a usage calculation is. Name a subclass in the entry points ceilometer_tiered.calculations.

Values and amounts are whole numbers of 10^-18 of the meter's unit, and times are microseconds.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from ceilometer_tiered.core import SeriesKey

__all__ = ["Calculation", "Foldable", "Part", "SeriesKey", "Subtotal"]


@dataclass(slots=True)
class Part:
    """All that is known of one row: a series in one period, under one project, user and flavor."""

    series: SeriesKey
    start: int
    end: int
    # The time and value of each sample, in order.
    samples: list[tuple[int, int]] = field(default_factory=list)
    covered: int = 0
    # For a counter its rise, and otherwise its level times the time, over `known` microseconds.
    accrued: int = 0
    known: int = 0
    # The time and value of each size that held in the period without being sampled.
    held: list[tuple[int, int]] = field(default_factory=list)


class Subtotal(NamedTuple):
    """A calculation's result for one row. The weight is whatever else `merge` needs."""

    amount: int
    weight: int = 0


class Calculation:
    """A calculation that needs all of a period's samples at once."""

    # Whether `accrued` is to be the rise of a counter.
    of_counter = False
    # The quantity is the finished amount over this.
    divisor = 1
    unit_suffix = ""
    # The unit of a quantity that does not depend on the meter's.
    unit = ""

    def measure(self, part: Part) -> Subtotal | None:
        """The subtotal of one row, or None if its quantity is unknown."""
        raise NotImplementedError

    def finish(self, subtotal: Subtotal) -> int:
        return subtotal.amount


class Foldable(Calculation):
    """A calculation whose days follow from its hours, in any order, and months from days."""

    def merge(self, first: Subtotal, second: Subtotal) -> Subtotal:
        raise NotImplementedError
