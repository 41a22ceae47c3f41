"""Which ticks an agent really polled. Gnocchi cannot tell a restored point from a real one."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, cast

from ceilometer_tiered.core import Field, SeriesKey

_MOST_TICKS = 10_000


@dataclass(frozen=True)
class PollRecord:
    """`times` are when a run of ticks began. Bit i of a series is set if it was read at tick i.

    Every series that the agent followed during those ticks is there, polled or not.
    """

    times: tuple[float, ...]
    polled: Mapping[SeriesKey, int]


def encode_record(record: PollRecord) -> dict[str, object]:
    """Siblings are mostly polled together, so each resource lists its meters by their bits."""
    resources: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, bits in record.polled.items():
        resources[key.resource_id][f"{bits:x}"].append(key.meter)
    return {"times": list(record.times), "polled": {r: dict(m) for r, m in resources.items()}}


def decode_record(record: Field, resources: Container[str] | None = None) -> PollRecord:
    """A record, whole or with the series of these resources only."""
    if isinstance(ticks := record["times"].value, list) and len(ticks) > _MOST_TICKS:
        record["times"].fail(f"a poll record has over {_MOST_TICKS} ticks", "Check what sent it")
    times = tuple(time.number(0, 1e10) for time in record["times"].items())
    if not times:
        record["times"].fail("a poll record has no ticks", "Check what sent it")
    followed = record["polled"]
    polled: dict[SeriesKey, int] = {}
    # Learning goes through millions of entries, which is too many to make a Field of each.
    try:
        for resource_id, by_bits in cast(Any, followed.value or {}).items():
            if resources is None or resource_id in resources:
                for bits, meters in by_bits.items():
                    if bits.strip("0123456789abcdef"):
                        raise ValueError(f"{bits[:40]!r} is not hexadecimal")
                    if type(meters) is not list or set(map(type, meters)) - {str}:
                        raise ValueError("its meters are not a list of names")
                    number = int(bits, 16)
                    for meter in meters:
                        polled[SeriesKey(resource_id, meter)] = number
    except ValueError as error:
        followed.fail(str(error), "Check what sent it")
    except AttributeError:
        followed.fail("it is not a mapping of resources to mappings", "Check what sent it")
    return PollRecord(times, polled)
