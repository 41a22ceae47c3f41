"""What is known of stock Ceilometer's meters by their names."""

from ceilometer_tiered._core.series import Kind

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
