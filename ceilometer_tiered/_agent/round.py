"""What everything in a pollster shares during one tick."""

from dataclasses import dataclass, field
from typing import Any

from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.shadow import Shadow
from ceilometer_tiered._core.tally import Tally
from ceilometer_tiered._core.tick import Tick


@dataclass(frozen=True, slots=True)
class Round:
    manager: Any
    roster: Roster
    tick: Tick
    now: float
    tally: Tally
    agent_cache: dict[str, Any]
    recorder: Recorder | None
    # By default interval, for those whose tick this is.
    shadows: dict[int, Shadow] = field(default_factory=dict)
    discovered: dict[str, Any] = field(default_factory=dict)
    # Samples that keep their own timestamps, which the agent would overwrite.
    backdated: list[Any] = field(default_factory=list)
