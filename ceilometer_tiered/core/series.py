"""What a series is, and what it belongs to."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ceilometer_tiered.core.enums import StrEnum

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OWNER_OF_CONTAINER = re.compile(r"[0-9a-f]{32}(?=/)")


class Kind(StrEnum):
    """Ceilometer's three sample types."""

    GAUGE = "gauge"
    DELTA = "delta"
    CUMULATIVE = "cumulative"


class SeriesKey(NamedTuple):
    resource_id: str
    meter: str

    def __str__(self) -> str:
        return f"{self.meter} on {self.resource_id}"


@dataclass(frozen=True, slots=True)
class Facts:
    """What selectors can see of a series. Nested metadata keys are joined with dots."""

    key: SeriesKey
    project_id: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)


def owner_of(resource_id: str) -> str:
    """The instance behind a disk or NIC, the project behind a container, else the resource.

    Series with one owner are siblings. It is read from the id alone so that replay, which has no
    discovery, groups them as the agent does.
    """
    found = _UUID.search(resource_id) or _OWNER_OF_CONTAINER.match(resource_id)
    return found.group() if found else resource_id


def flatten_metadata(metadata: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in metadata.items():
        if isinstance(value, Mapping):
            flat.update(flatten_metadata(value, f"{prefix}{key}."))
        elif value is not None:
            flat[f"{prefix}{key}"] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


_COUNTERS = (
    "cpu",
    "memory.swap.in",
    "memory.swap.out",
    *(
        f"disk.device.{direction}.{what}"
        for direction in ("read", "write")
        for what in ("bytes", "latency", "requests")
    ),
    *(
        f"network.{direction}.{what}"
        for direction in ("incoming", "outgoing")
        for what in ("bytes", "packets", "packets.drop", "packets.error")
    ),
)
_DELTAS = ("network.incoming.bytes.delta", "network.outgoing.bytes.delta")

# Every other stock meter that is polled is a gauge.
STOCK_KINDS = dict.fromkeys(_COUNTERS, Kind.CUMULATIVE) | dict.fromkeys(_DELTAS, Kind.DELTA)


def is_reading(value: object) -> bool:
    """Whether a sample's volume is a number that a sampler can judge."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
