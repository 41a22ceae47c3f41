"""A pollster's heartbeats for the Gnocchi add-on, one for each default interval."""

import hashlib
from collections.abc import Iterator
from typing import Any

from ceilometer.sample import TYPE_GAUGE, Sample

from ceilometer_tiered.core.restore import HEARTBEAT_KEY, HEARTBEAT_METER, HeartbeatLog
from ceilometer_tiered.core.times import as_timestamp

# A number travels as a measure's value, so a float must hold it exactly.
_NUMBER_BYTES = 6


class Heartbeats:
    def __init__(self, host: str, tick: int, control_share: float) -> None:
        self._host, self._tick, self._control_share = host, tick, control_share
        self._logs: dict[int, HeartbeatLog] = {}

    def log(self, interval: int, now: float) -> HeartbeatLog:
        if interval not in self._logs:
            name = hashlib.blake2s(f"{interval}:{self._host}".encode(), digest_size=_NUMBER_BYTES)
            number = int(name.hexdigest(), 16) | 1
            self._logs[interval] = HeartbeatLog(number, now, self._tick, self._control_share)
        return self._logs[interval]

    def samples(self, now: float, number: int | None = None) -> Iterator[Any]:
        """Those that are due at a tick, or with no tick's number, the last before a stop."""
        for interval, log in self._logs.items():
            is_due = number is None or not number % max(1, interval // self._tick)
            if is_due and (heartbeat := log.beat(now)):
                stamp, metadata = as_timestamp(now), {HEARTBEAT_KEY: heartbeat}
                yield Sample(
                    HEARTBEAT_METER, TYPE_GAUGE, "tick", 1, None, None, self._host, stamp, metadata
                )
