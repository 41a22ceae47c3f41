"""The loop of an agent, compiled. Every decision in it is the core's own function."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from functools import cache
from operator import attrgetter
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints, Letters
from analytics.learning.jit import compiled, compiled_part
from ceilometer_tiered.core import decisions, score
from ceilometer_tiered.core.plan.model import Response
from ceilometer_tiered.core.schedule import WEEK_MINUTES

Records = np.recarray[Any, Any]

_TYPES: dict[Any, Any] = {
    bool: np.bool_,
    int: np.int64,
    float: np.float64,
    Sequence[int]: (np.int32, WEEK_MINUTES),
}

PREDICTORS = tuple(field.name for field in fields(Response))[1:]


def as_records(kind: type, values: Iterable[object]) -> Records:
    values = list(values)
    records = np.zeros(len(values), _record_type(kind))
    if values:
        _fill(records, values)
    return records.view(np.recarray)


@cache
def _record_type(kind: Any) -> np.dtype[Any]:
    types: dict[str, Any] = {each.name: each.type for each in fields(kind)}
    members = [(name, _TYPES.get(each) or _record_type(each)) for name, each in types.items()]
    return np.dtype(members, align=True)


def _fill(records: NDArray[np.void], values: list[object]) -> None:
    for name in records.dtype.names or ():
        column = list(map(attrgetter(name), values))
        if records.dtype[name].names:
            _fill(records[name], column)
        else:
            records[name] = column


def _make_compilable(*modules: ModuleType) -> int:
    digest = hashlib.sha256()
    for module in modules:
        digest.update(inspect.getsource(module).encode())
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                # They allocate nothing, and so need not count references.
                register_jitable(_nrt=False)(function)
    return int.from_bytes(digest.digest()[:7])


# numba keys its cache on a function's own file and on what it closes over. One that calls the core
# must close over this, or it would go on using code that was compiled from an older core.
CORE_DIGEST = _make_compilable(decisions, score)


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
