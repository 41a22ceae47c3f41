"""The decisions as an agent drives them: samplers, their registry, and the poll step."""

from ceilometer_tiered.core.sampling._config import (
    SamplerConfigFactory,
    is_thinned,
    watched_keep_alive,
)
from ceilometer_tiered.core.sampling._counters import PollCost, PollCounters
from ceilometer_tiered.core.sampling._forecast import describe_watch, next_poll
from ceilometer_tiered.core.sampling._registry import SamplerRegistry, affected_series
from ceilometer_tiered.core.sampling._sampler import Sampler
from ceilometer_tiered.core.sampling._shadow import Shadow, ShadowSample
from ceilometer_tiered.core.sampling._step import PolledMeter, due_calls, poll_rounds

__all__ = [
    "PollCost",
    "PollCounters",
    "PolledMeter",
    "Sampler",
    "SamplerConfigFactory",
    "SamplerRegistry",
    "Shadow",
    "ShadowSample",
    "affected_series",
    "describe_watch",
    "due_calls",
    "is_thinned",
    "next_poll",
    "poll_rounds",
    "watched_keep_alive",
]
