"""The loop of an agent, compiled. Every decision in it is the core's own function."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics._arrays import Floats, Ints, Letters
from analytics._compiled import compiled, compiled_part
from analytics.playback._records import Records, make_compilable
from ceilometer_tiered._core import budget, decisions, levels, risk

SKIPPED, POLLED, STORED = range(3)
# The weights' order, without the base.
SIGNS = tuple(field.name for field in fields(risk.Weights))[1:]
_SIBLINGS = SIGNS.index("siblings")


class Cast(NamedTuple):
    """One row for each series, unless it says otherwise."""

    memories: Records
    orders: Records
    # The series by owner, leaders before followers, and where each owner starts in that list.
    lineup: Ints
    owners: Ints
    # By tier and minute of the week; and each series' row in that.
    windows: Ints
    tiers: Ints
    habits: Letters
    # By minute of the hour.
    rhythms: Letters
    # The row of a follower's leader, or -1; then its slope and intercept.
    leaders: Ints
    lines: Floats
    # What a delta has built up since it was last read.
    unread: Floats
    # The tick at which a series began to drift, or 0.
    drifted: Ints
    # The polls that the allowance has paid for.
    spent: Floats
    # One record each.
    governor: Records
    stir: Records


class Block(NamedTuple):
    """By tick and series. `signs`, unless empty, gets what each decision by risk went by."""

    ticks: Records
    values: Floats
    times: Floats
    outcomes: Letters
    signs: NDArray[np.float32]


@compiled_part
def _play_owner(cast: Cast, block: Block, now: int, members: Ints) -> None:
    stir: Any = cast.stir[0]
    stir.amount = 0.0
    # The second round is for those that a sibling's surprise has woken.
    for _ in range(2):
        heard = stir.amount
        for one in members:
            _play_series(cast, block, now, one, heard)
        if not stir.amount:
            return
    for one in members:
        decisions.compare_with_siblings(cast.memories[one], block.ticks[now].number, stir)


@compiled_part
def _play_series(cast: Cast, block: Block, now: int, one: int, heard: float) -> None:
    memory, orders, tick = cast.memories[one], cast.orders[one], block.ticks[now]
    every = cast.windows[cast.tiers[one], tick.minute]
    habit, rhythm = cast.habits[one, tick.slot], cast.rhythms[one, tick.beat]
    value = block.values[now, one]
    if orders.delta and value == value:
        cast.unread[one] += 0.0 if heard else value
        value = cast.unread[one]
    if len(block.signs) and orders.tiered and not every and memory.polled_at:
        _note_signs(block.signs[now, one], memory, orders, tick.number, habit, rhythm, heard)
    cause = decisions.due(memory, orders, tick, every, habit, rhythm, heard)
    if not cause:
        return
    if value != value:
        decisions.find_nothing(memory, orders, tick)
        return
    cast.unread[one] = 0.0
    cast.spent[one] += decisions.is_unscheduled(cause)
    expected = memory.kept
    if cast.leaders[one] >= 0:
        led = cast.memories[cast.leaders[one]].kept
        expected = decisions.following(memory, led, cast.lines[one, 0], cast.lines[one, 1])
    soon = cast.windows[cast.tiers[one], tick.next_minute]
    governor, stir, at = cast.governor[0], cast.stir[0], block.times[now, one]
    kept = decisions.observe(
        memory, orders, tick, governor, stir, value, at, cause, expected, every, soon, habit
    )
    if memory.drifting and not cast.drifted[one]:
        cast.drifted[one] = tick.number
    block.outcomes[now, one] = STORED if kept else POLLED


@compiled_part
def _note_signs(
    signs: Floats, memory: Any, orders: Any, number: int, habit: int, rhythm: int, heard: float
) -> None:
    """The second round adds only the siblings' sign, since a poll has changed the others."""
    own = memory.surprise if memory.polled_at == number else 0.0
    wait = max(number - memory.polled_at, 1)
    passing = risk.passing_signs(wait, habit, orders.usual, rhythm, heard - own)
    if heard:
        signs[_SIBLINGS] = passing[-1]
        return
    for place, sign in enumerate(risk.standing_signs(memory, orders.tolerance) + passing):
        signs[place] = sign


def _build(core: int) -> Callable[[Cast, Block], int]:
    # numba keys its cache on this file and on what the function closes over. Without the core's
    # digest it would go on using code that it compiled from an older core.
    @compiled()
    def run(cast: Cast, block: Block) -> int:
        for now in range(len(block.ticks)):
            block.ticks[now].threshold = budget.govern(cast.governor[0])
            for owner in range(len(cast.owners) - 1):
                members = cast.lineup[cast.owners[owner] : cast.owners[owner + 1]]
                _play_owner(cast, block, now, members)
        return core

    return run


run = _build(make_compilable(budget, decisions, levels, risk))
