"""What the probes of one polled resource share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ceilometer_tiered._core.trail import Gap


@dataclass(slots=True)
class ResourceContext:
    """`samples` holds the last one sent for each resource id, as a model for backdated ones."""

    outages: Sequence[Gap]
    samples: dict[str, Any] = field(default_factory=dict)
