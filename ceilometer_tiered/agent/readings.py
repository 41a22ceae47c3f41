"""What pollsters give, on its way to the exporter and the bus."""

from dataclasses import dataclass, field
from typing import Any

from oslo_serialization import jsonutils

from ceilometer_tiered.batch import Resource


@dataclass(slots=True)
class Readings:
    """Of one meter at one time. `call` is the libvirt group or the pollster that gave them."""

    name: str
    type: str
    unit: Any
    timestamp: str
    interval: int
    call: str
    fast: bool = False
    resources: list[Resource] = field(default_factory=list)
    volumes: list[Any] = field(default_factory=list)
    # The last values of gauges whose poll was skipped.
    repeated: bool = False

    def as_messages(self) -> list[dict[str, Any]]:
        """In the form that Ceilometer's exporter takes."""
        return [
            resource._asdict()
            | {
                "counter_name": self.name,
                "counter_type": self.type,
                "counter_unit": self.unit,
                "counter_volume": volume,
                "resource_metadata": resource.metadata,
            }
            for resource, volume in zip(self.resources, self.volumes, strict=True)
        ]


def from_messages(
    messages: list[dict[str, Any]], interval: int, call: str, fast: bool = False
) -> list[Readings]:
    """From the dictionaries that stock would put on the bus."""
    found: dict[object, Readings] = {}
    # As oslo.messaging does, this turns dates, sets and the like into what JSON has.
    for message in jsonutils.loads(jsonutils.dumps(messages)):
        name, unit = message["counter_name"], message["counter_unit"]
        key = name, message["counter_type"], unit, message["timestamp"]
        readings = found.setdefault(key, Readings(*key, interval, call, fast))
        ids = map(message.get, Resource._fields[:-1])
        readings.resources.append(Resource._make((*ids, message["resource_metadata"])))
        readings.volumes.append(message["counter_volume"])
    return list(found.values())
