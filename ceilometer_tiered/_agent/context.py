"""What everything on one thread shares during one tick."""

from dataclasses import dataclass, field
from typing import Any

from oslo_utils import timeutils

from ceilometer_tiered._agent.heartbeats import Heartbeats
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered._agent.watch import Watch
from ceilometer_tiered.core.decisions import Tick
from ceilometer_tiered.core.plan import EffectivePlan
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
    # In shadow mode, at the ticks at which stock polls.
    shadow: Shadow | None = None
    discovered: dict[str, Any] = field(default_factory=dict)
    # Samples that keep their own timestamps, which the agent would overwrite.
    backdated: list[Any] = field(default_factory=list)

    @property
    def is_stock(self) -> bool:
        """Whether nothing asks for less than stock's samples, or for more."""
        effective_plan = self.registry.effective_plan
        return not (may_save(effective_plan) or effective_plan.overrides)


def may_save(effective_plan: EffectivePlan) -> bool:
    return bool(effective_plan.plan or effective_plan.unplanned)


def read_clock() -> float:
    return timeutils.utcnow(with_timezone=True).timestamp()
