"""A few of an agent's true readings, which the service compares with Gnocchi's answers."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ceilometer_tiered.core import Field
from ceilometer_tiered.delivery._running import (
    optional_number,
    optional_text,
    short_text,
    some_items,
)

_MOST_SERIES = 16
_MOST_READINGS = 64
# The end of the year 2199.
_LAST_TIME = 7_258_118_400


class TrueReading(NamedTuple):
    """`allowed` is how far a reader's value may be from it, if that is known.

    `sent` is the time of the first sample sent since, with which it is restored.
    """

    time: float
    value: float
    allowed: float | None
    sent: float | None


@dataclass(frozen=True)
class SeenSeries:
    resource_id: str
    meter: str
    project_id: str | None
    interval: int
    in_heartbeat: bool
    readings: tuple[TrueReading, ...]


def decode_seen(value: object) -> list[SeenSeries]:
    return [
        SeenSeries(
            short_text(series["resource_id"]),
            short_text(series["meter"]),
            optional_text(series["project_id"]),
            series["interval"].integer(1, _LAST_TIME),
            series["in_heartbeat"].boolean(),
            tuple(map(_reading, some_items(series["readings"], _MOST_READINGS))),
        )
        for series in some_items(Field(value, strict=False), _MOST_SERIES)
    ]


def _reading(reading: Field) -> TrueReading:
    parts = some_items(reading)
    if len(parts) < len(TrueReading._fields):
        reading.fail("a reading is cut short", "Check what sent it")
    time, value = parts[0].number(0, _LAST_TIME), parts[1].number(-math.inf)
    return TrueReading(time, value, optional_number(parts[2]), optional_number(parts[3]))
