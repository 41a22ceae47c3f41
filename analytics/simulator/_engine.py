"""The loop of an agent, compiled. Every decision in it is the core's own function."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics.compute.arrays import Floats, Ints, Letters
from analytics.compute.jit import compiled, compiled_part
from analytics.simulator._records import Records, make_compilable
from ceilometer_tiered.core import decisions, risk

# What happened at a cell, as bits.
POLLED, LOOKED, STORED, WITH_PREVIOUS = 1, 2, 4, 8
# The weights' order, without the base.
PREDICTORS = tuple(field.name for field in fields(risk.Weights))[1:]
_SIBLINGS = PREDICTORS.index("siblings")


class SimulatorState(NamedTuple):
    """The arrays that the compiled loop works on. Most have one row for each series."""

    states: Records
    config: Records
    # The series by owner, leaders before followers, and where each owner starts in that list.
    order: Ints
    owners: Ints
    # By tier and minute of the week; and each series' row in that.
    windows: Ints
    tiers: Ints
    daily_profiles: Letters
    # By minute of the hour.
    intra_hour_profiles: Letters
    # The row of a follower's leader, or -1; then its slope and intercept.
    leaders: Ints
    lines: Floats
    # What a delta has built up since it was last read.
    unread: Floats
    # The tick at which a series began to drift, or 0.
    drifted: Ints
    # The polls that the allowance has paid for.
    spent: Floats
    # The estimate for each meter, and each series' row in that.
    high_levels: Records
    meters: Ints
    # One record each.
    controller: Records
    sibling_activity: Records


class Block(NamedTuple):
    """By tick and series. `predictors`, unless empty, gets the model's inputs at each decision."""

    ticks: Records
    values: Floats
    times: Floats
    outcomes: Letters
    predictors: NDArray[np.float32]


@compiled_part
def _play_owner(sim: SimulatorState, block: Block, now: int, members: Ints) -> None:
    sibling_activity: Any = sim.sibling_activity[0]
    sibling_activity.amount = 0.0
    # The second round is for those that a sibling's surprise has woken.
    for _ in range(2):
        heard = sibling_activity.amount
        for one in members:
            _play_series(sim, block, now, one, heard)
        if not sibling_activity.amount:
            return
    for one in members:
        decisions.compare_with_siblings(sim.states[one], block.ticks[now].number, sibling_activity)


@compiled_part
def _play_series(sim: SimulatorState, block: Block, now: int, one: int, heard: float) -> None:
    state, config, tick = sim.states[one], sim.config[one], block.ticks[now]
    every = sim.windows[sim.tiers[one], tick.minute]
    daily_profile = sim.daily_profiles[one, tick.slot]
    intra_hour_profile = sim.intra_hour_profiles[one, tick.minute_of_hour]
    value = block.values[now, one]
    if config.delta and value == value:
        sim.unread[one] += 0.0 if heard else value
        value = sim.unread[one]
    if len(block.predictors) and config.tiered and not every and state.polled_at:
        _note_predictors(
            block.predictors[now, one],
            state,
            config,
            tick.number,
            daily_profile,
            intra_hour_profile,
            heard,
        )
    cause = decisions.due(state, config, tick, every, daily_profile, intra_hour_profile, heard)
    if not cause:
        return
    if value != value:
        decisions.find_nothing(state, config, tick)
        return
    sim.unread[one] = 0.0
    sim.spent[one] += decisions.is_unscheduled(cause)
    expected = state.kept
    if sim.leaders[one] >= 0:
        led = sim.states[sim.leaders[one]].kept
        expected = decisions.following(state, led, sim.lines[one, 0], sim.lines[one, 1])
    soon = sim.windows[sim.tiers[one], tick.next_minute]
    looked = decisions.is_look(state, config, tick)
    kept = decisions.observe(
        state,
        config,
        tick,
        sim.controller[0],
        sim.sibling_activity[0],
        sim.high_levels[sim.meters[one]],
        value,
        block.times[now, one],
        cause,
        expected,
        every,
        soon,
        daily_profile,
    )
    if state.drifting and not sim.drifted[one]:
        sim.drifted[one] = tick.number
    outcome = LOOKED if looked else POLLED
    if kept:
        outcome |= POLLED | STORED
        if config.watched and state.with_previous:
            outcome |= WITH_PREVIOUS
    block.outcomes[now, one] = outcome


@compiled_part
def _note_predictors(
    predictors: Floats,
    state: Any,
    config: Any,
    number: int,
    daily_profile: int,
    intra_hour_profile: int,
    heard: float,
) -> None:
    """The second round adds only the siblings' predictor, since a poll has changed the others."""
    own = state.surprise if state.polled_at == number else 0.0
    wait = max(number - state.polled_at, 1)
    passing = decisions.tick_predictors(
        wait, daily_profile, config.usual, intra_hour_profile, heard - own
    )
    if heard:
        predictors[_SIBLINGS] = passing[-1]
        return
    for place, each in enumerate(decisions.poll_predictors(state, config.tolerance) + passing):
        predictors[place] = each


def _build(core: int) -> Callable[[SimulatorState, Block], int]:
    # numba keys its cache on this file and on what the function closes over. Without the core's
    # digest it would go on using code that it compiled from an older core.
    @compiled()
    def run(sim: SimulatorState, block: Block) -> int:
        for now in range(len(block.ticks)):
            block.ticks[now].threshold = decisions.current_threshold(sim.controller[0])
            for owner in range(len(sim.owners) - 1):
                members = sim.order[sim.owners[owner] : sim.owners[owner + 1]]
                _play_owner(sim, block, now, members)
        return core

    return run


run = _build(make_compilable(decisions, risk))
