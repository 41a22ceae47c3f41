"""Which of libvirt's groups of statistics gives each stock meter, and what reading one costs.

An agent asks each pollster. Replay has only a meter's name, and so needs this table.
"""

_METERS = {
    "cpu": (
        "cpu", "cpu_l3_cache", "cpu_util", "power.state", "vcpus",
        "perf.cache.misses", "perf.cache.references", "perf.cpu.cycles", "perf.instructions",
    ),
    "memory": (
        "memory", "memory.available", "memory.usage", "memory.resident",
        "memory.swap.in", "memory.swap.out", "memory.bandwidth.local", "memory.bandwidth.total",
    ),
    "disks": (
        "disk.device.allocation", "disk.device.capacity", "disk.device.usage",
        *(
            f"disk.device.{way}.{what}"
            for way in ("read", "write")
            for what in ("bytes", "latency", "requests")
        ),
    ),
    "nics": tuple(
        f"network.{way}.{what}"
        for way in ("incoming", "outgoing")
        for what in ("bytes", "bytes.delta", "packets", "packets.drop", "packets.error")
    ),
}  # fmt: skip
CALL_OF_METER = {meter: call for call, meters in _METERS.items() for meter in meters}

# Milliseconds of CPU for one instance, libvirtd's and the agent's together.
_COST_OF_CALL = {"cpu": 0.4, "memory": 0.6, "disks": 1.0, "nics": 0.1}
_COST_OF_ANOTHER_CALL = 0.5
# A nominal charge for sending and storing a reading, so that no call's readings come free.
_COST_OF_READING = 0.5


def cost_of(call: str, readings: int) -> float:
    """What the budget is charged for one call. A pollster that gives one reading costs 1."""
    return _COST_OF_CALL.get(call, _COST_OF_ANOTHER_CALL) + _COST_OF_READING * readings
