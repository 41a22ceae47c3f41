"""What everything in a pollster shares during one tick."""

from dataclasses import dataclass, field
from typing import Any

from oslo_utils import timeutils

from ceilometer_tiered._agent.heartbeats import Heartbeats
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered._agent.watch import Watch
from ceilometer_tiered.core.decisions import Tick
from ceilometer_tiered.core.sampling import PollCounters, SamplerRegistry, Shadow


@dataclass(frozen=True, slots=True)
class TickContext:
    manager: Any
    registry: SamplerRegistry
    tick: Tick
    now: float
    counters: PollCounters
    agent_cache: dict[str, Any]
    recorder: Recorder | None
    watch: Watch
    heartbeats: Heartbeats | None
    # By default interval, for those whose tick this is.
    shadows: dict[int, Shadow] = field(default_factory=dict)
    discovered: dict[str, Any] = field(default_factory=dict)
    # Samples that keep their own timestamps, which the agent would overwrite.
    backdated: list[Any] = field(default_factory=list)


def read_clock() -> float:
    return timeutils.utcnow(with_timezone=True).timestamp()
