"""What is left of each of stock's costs. They differ, so no one figure is "the saving"."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analytics.compute.arrays import Ints
from analytics.simulator import Track
from ceilometer_tiered.core import TieredError, owner_of

# The inspector method behind each of stock Ceilometer's compute pollsters.
_METERS_OF_CALL = {
    "inspect_instance": (
        "cpu", "vcpus", "power.state", "memory", "memory.available", "memory.usage",
        "memory.resident", "memory.swap.in", "memory.swap.out", "perf.cpu.cycles",
        "perf.instructions", "perf.cache.references", "perf.cache.misses",
    ),
    "inspect_disks": tuple(
        f"disk.device.{way}.{what}"
        for way in ("read", "write")
        for what in ("bytes", "latency", "requests")
    ),
    "inspect_disk_info": ("disk.device.capacity", "disk.device.allocation", "disk.device.usage"),
    "inspect_vnics": tuple(
        f"network.{way}.{what}"
        for way in ("incoming", "outgoing")
        for what in ("bytes", "bytes.delta", "packets", "packets.drop", "packets.error")
    ),
    "inspect_vnic_rates": ("network.incoming.bytes.rate", "network.outgoing.bytes.rate"),
}  # fmt: skip
_CALL_OF_METER = {meter: call for call, meters in _METERS_OF_CALL.items() for meter in meters}
# These are read from what discovery found.
_WITHOUT_A_CALL = ("disk.ephemeral.size", "disk.root.size")


@dataclass(frozen=True)
class Savings:
    """Each is a share of what stock does, so 1 means that nothing is saved."""

    polls: float
    calls: float
    messages: float
    stored_points: float
    stored_points_without_restoring: float


def savings(tracks: Sequence[Track]) -> Savings:
    """Counted over the samples that the score counts: those after the split that have a level."""
    samples = polls = messages = 0
    sharing: dict[tuple[str, str], list[Track]] = defaultdict(list)
    for track in tracks:
        cells = _played(track)
        samples += len(cells)
        polls += int(track.polled[cells].sum())
        messages += int(track.stored[cells].sum())
        resource, meter = track.series.facts.key
        if meter not in _WITHOUT_A_CALL:
            sharing[owner_of(resource), _CALL_OF_METER.get(meter, meter)].append(track)
    if not samples:
        raise TieredError("nothing after the split can be counted", "Choose an earlier --split")
    counts = [_count_calls(group) for group in sharing.values()]
    stock_calls = sum(stock for _, stock in counts)
    looks: set[int] = set()
    for track in tracks:
        looks.update(_looks(track).tolist())
    return Savings(
        polls=polls / samples,
        calls=(len(looks) + sum(made for made, _ in counts)) / stock_calls if stock_calls else 1.0,
        messages=messages / samples,
        # A restoring sink fills in every point that was skipped or held back.
        stored_points=1.0,
        stored_points_without_restoring=messages / samples,
    )


def _played(track: Track) -> Ints:
    return track.start + np.flatnonzero(~np.isnan(track.series.levels()[track.start :]))


def _looks(track: Track) -> Ints:
    """When a series was looked at, in seconds. One call looks at the whole fleet."""
    return (track.series.first + np.flatnonzero(track.looked)) * track.series.step


def _count_calls(group: list[Track]) -> tuple[int, int]:
    """The ticks at which any of the series was polled, and those at which stock would poll."""
    made, stock = [], []
    for track in group:
        cells = _played(track)
        stock.append((track.series.first + cells) * track.series.step)
        made.append(stock[-1][(track.polled & ~track.looked)[cells]])
    return len(np.unique(np.concatenate(made))), len(np.unique(np.concatenate(stock)))
