"""One sample a host and default interval, from which the Gnocchi add-on gets its watched series.

A heartbeat repeats the latest readings of every series, with the time at which each was first
sent. So whichever heartbeat arrives can supply all that Gnocchi has missed, and a lost one costs
only its own tick. Times are in milliseconds.
"""

import base64
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ceilometer_tiered.core import SeriesKey, TieredError
from gnocchi_tiered import Flag

HEARTBEAT_METER = "tiered.heartbeat"
# In a heartbeat's metadata, and in the note of each sample that a heartbeat carries.
HEARTBEAT_KEY = "heartbeat"

_FORMAT = 1
_LARGEST = 64 << 20


def as_milliseconds(time: float) -> int:
    # By way of microseconds, which is what Gnocchi gets of a restored point.
    return round(time * 1e6) // 1000


class SentReading(NamedTuple):
    time: int
    value: float
    flags: int
    sent: int


class CarriedSample(NamedTuple):
    """What a sample's note says if a heartbeat carries its reading.

    Gnocchi then needs the sample itself only to make its resource or update the attributes.
    """

    heartbeat: int
    time: int
    flags: int
    describes: int


@dataclass(slots=True)
class CarriedSeries:
    """`forgotten` is when the newest reading that is no longer here was sent."""

    unit: str | None
    project: str | None
    keep_alive: int
    forgotten: int = 0
    readings: list[SentReading] = field(default_factory=list)

    def since(self, time: int) -> list[SentReading]:
        """What a store lacks that has all that was sent up to this time."""
        missing = [reading for reading in self.readings if reading.sent > time]
        if missing and self.forgotten > time:
            missing[0] = missing[0]._replace(flags=missing[0].flags | Flag.FIRST)
        return missing


class ControlReading(NamedTuple):
    """What the look saw of a series in the control group. What is None is not stored."""

    value: float
    tolerance: float | None
    samples_sent: int | None


@dataclass(frozen=True)
class Heartbeat:
    """`tick` is the seconds between the agent's ticks, or 0 if it took no look at this time."""

    number: int
    time: int
    started: int
    tick: int
    series: Mapping[SeriesKey, CarriedSeries]
    control: Mapping[SeriesKey, ControlReading]

    def encode(self) -> dict[str, object]:
        series = [
            [*key, each.unit, each.project, each.keep_alive, each.forgotten, each.readings]
            for key, each in self.series.items()
        ]
        control = [[*key, *reading] for key, reading in self.control.items()]
        # As one text, which the bus and the signature need not walk through.
        body = zlib.compress(json.dumps([series, control], separators=(",", ":")).encode(), 1)
        return {
            "format": _FORMAT,
            "number": self.number,
            "time": self.time,
            "started": self.started,
            "tick": self.tick,
            "body": base64.b64encode(body).decode(),
        }


def decode_heartbeat(value: Any) -> Heartbeat:
    try:
        if value["format"] != _FORMAT:
            raise TieredError("a heartbeat is of a newer format", "Upgrade this node")
        text = zlib.decompressobj().decompress(base64.b64decode(value["body"]), _LARGEST)
        series, control = json.loads(text)
        return Heartbeat(
            int(value["number"]),
            int(value["time"]),
            int(value["started"]),
            int(value["tick"]),
            dict(_decode_series(series)),
            {SeriesKey(*each[:2]): ControlReading(*each[2:]) for each in control},
        )
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise TieredError(f"a heartbeat is damaged: {error!r}", "Check what sent it") from None


def _decode_series(entries: list[list[Any]]) -> Iterator[tuple[SeriesKey, CarriedSeries]]:
    for resource_id, meter, unit, project, keep_alive, forgotten, readings in entries:
        sent = list(map(SentReading._make, readings))
        series = CarriedSeries(unit, project, keep_alive, forgotten, sent)
        yield SeriesKey(resource_id, meter), series
