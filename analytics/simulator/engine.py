"""The loop of an agent, compiled. Every decision in it is the core's own function."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics.compute.arrays import Floats, Ints, Letters
from analytics.compute.jit import compiled, compiled_part
from analytics.simulator.records import CORE_DIGEST, Records
from ceilometer_tiered.core import decisions
from ceilometer_tiered.core.risk import Response

PREDICTORS = tuple(field.name for field in fields(Response))[1:]


class AgentArrays(NamedTuple):
    """What a tracker holds. Series are in order of owner and call."""

    series: Records
    calls: Records
    # Where each call's series start, and each owner's calls.
    call_starts: Ints
    owner_starts: Ints
    tiers: Records
    budgets: Records


class TickBlock(NamedTuple):
    """By tick and series. `predictors`, unless empty, gets the model's inputs at each decision."""

    ticks: Records
    values: Floats
    times: Floats
    causes: Letters
    predictors: NDArray[np.float32]


@compiled_part
def _play_call(agent: Any, block: Any, now: int, call: int, heard: float) -> float:
    """Make the call if it is due. Return what its readings tell their siblings."""
    tick, state = block.ticks[now], agent.calls[call]
    first, end = agent.call_starts[call], agent.call_starts[call + 1]
    if len(block.predictors) and state.made_at != tick.number:
        for one in range(first, end):
            _note_predictors(block.predictors[now, one], agent.series[one], agent, tick, heard)
    members = agent.series[first:end]
    cause, told = decisions.decide(state, members, agent.tiers, tick, agent.budgets, heard), 0.0
    for one in range(first, end if cause else first):
        value, time = block.values[now, one], block.times[now, one]
        if value == value:
            block.causes[now, one] = cause
            told += decisions.observe(agent.series[one], agent.tiers, tick.number, value, time)
    return told


@compiled_part
def _note_predictors(predictors: Floats, series: Any, agent: Any, tick: Any, heard: float) -> None:
    rule = series.rule
    if rule.tier != decisions.NO_TIER and series.read_at and tick.number % rule.default:
        wait = tick.number - series.read_at
        passing = decisions.tick_predictors(series, agent.tiers[rule.tier], tick, wait, heard)
        for place, each in enumerate(decisions.poll_predictors(series) + passing):
            predictors[place] = each


def _build(core: int) -> Callable[[AgentArrays, TickBlock], int]:
    """The loop closes over the core's digest, so that numba compiles it anew when that changes."""

    @compiled()
    def run(agent: AgentArrays, block: TickBlock) -> int:
        for now in range(len(block.ticks)):
            for budget in agent.budgets:
                decisions.settle(budget)
            for owner in range(len(agent.owner_starts) - 1):
                # Each further round is for the calls that a sibling's spike has woken.
                heard, found = -1.0, 0.0
                while found > heard:
                    heard = found
                    for call in range(agent.owner_starts[owner], agent.owner_starts[owner + 1]):
                        found += _play_call(agent, block, now, call, heard)
        return core

    return run


run = _build(CORE_DIGEST)
