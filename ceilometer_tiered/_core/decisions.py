"""When to poll a series, and what to store.

An agent runs these functions as they stand, and replay compiles these same ones. So they use only
numbers, `math`, each other, and the numeric fields of their arguments. What is looked up for a
tick is passed in: `every`, the ticks between polls in the open window, or 0 outside any; and the
letters of the series' `habit` and `rhythm`.

Busy paths avoid `min` and `max`, which are slow to call.
"""

import math
from enum import StrEnum

from ceilometer_tiered._core.budget import Governor
from ceilometer_tiered._core.levels import rate
from ceilometer_tiered._core.memory import NEVER, Memory, Stir
from ceilometer_tiered._core.orders import Orders
from ceilometer_tiered._core.risk import (
    ACTIVITY_POWER,
    habit_activity,
    passing_risk,
    passing_signs,
    standing_risk,
)
from ceilometer_tiered._core.tick import Tick


class Cause(StrEnum):
    """Why a series is polled at a tick."""

    FULL = "full sampling"
    FLOOR = "floor"
    SCHEDULE = "schedule"
    BOUNDARY = "billing boundary"
    # Only a pollster gives this one, when discovery shows that an instance has changed.
    CHANGE = "change of state"
    DRIFT = "drift"
    BURST = "burst"
    SIBLING = "sibling"
    RISK = "risk"


# Compiled code knows a cause by its place here.
CAUSES = (None, *Cause)
NOT_DUE, FULL, FLOOR, SCHEDULE, BOUNDARY, CHANGE, DRIFT, BURST, SIBLING, RISK = range(len(CAUSES))
_FIRST_UNSCHEDULED = DRIFT

# While the short memory is above this, a poll that risk asks for counts as part of a burst.
_STILL_BURSTING = 0.02

# Drift starts when activity beyond this multiple of the habit, averaged over the drift memory,
# passes the first mark, and ends when it is back under the second.
_DRIFT_MARGIN = 2
_DRIFT_STARTS = 0.15
_DRIFT_ENDS = 0.05
_MOST_TICKS_A_SURPRISE = 6

# A series that is this active moves anyway, and tells its siblings nothing.
_ALWAYS_MOVING = 1 / 3
# A clear surprise wakes every sibling, until it has been seen a few times whether they join in.
_CLEAR_STIR = 0.5
_STIRS_ON_TRUST = 10
# Coupling is remembered over about this many of the siblings' surprises, a few at a time.
_STIRS_REMEMBERED = 100
_MOST_STIRS_AT_ONCE = 3.0
# Ticks come late, so the one before a boundary is looked for a little early.
_LATENESS = 1.1


def restart(memory: Memory, orders: Orders) -> None:
    """Poll and store at the next tick, and forget everything that was timed in ticks."""
    memory.polled_at = memory.kept_at = memory.burst_until = memory.floor_at = 0
    memory.full_at = NEVER
    memory.owed = False
    memory.level = memory.kept = memory.baseline = math.nan
    memory.last_step = memory.short = 0.0
    memory.long = memory.lasting = habit_activity(orders.usual)


def take_orders(memory: Memory, orders: Orders) -> None:
    """What was seen is kept, and the next poll is never put off."""
    memory.drifting = False
    memory.excess = 0.0
    memory.lasting = habit_activity(orders.usual)
    if memory.polled_at:
        memory.floor_at = min(memory.floor_at, _next_floor(orders, memory.polled_at))


def due(
    memory: Memory, orders: Orders, tick: Tick, every: int, habit: int, rhythm: int, stir: float
) -> int:
    now = tick.number
    if now >= memory.floor_at:
        return FLOOR if orders.tiered else FULL
    if not orders.tiered:
        return FULL if now >= memory.full_at else NOT_DUE
    wait = now - memory.polled_at
    if wait <= 0:
        return NOT_DUE
    if every and (now - orders.phase) % every < wait:
        return SCHEDULE
    if now >= memory.full_at:
        return DRIFT if memory.drifting else FULL
    if orders.charged and _is_beside_a_boundary(memory, orders, tick):
        return BOUNDARY
    if now <= memory.burst_until:
        return BURST
    if stir > _CLEAR_STIR and memory.stirred < _STIRS_ON_TRUST:
        return SIBLING
    if not (stir or memory.long or memory.lasting):
        return NOT_DUE
    signs = passing_signs(wait, habit, orders.usual, rhythm, stir)
    if memory.risk + passing_risk(signs, tick.weights) < tick.threshold:
        return NOT_DUE
    return SIBLING if stir else BURST if memory.short > _STILL_BURSTING else RISK


def is_unscheduled(cause: int) -> bool:
    """Whether the plan did not foresee a poll, so that the budget's allowance pays for it."""
    return cause >= _FIRST_UNSCHEDULED


def observe(
    memory: Memory,
    orders: Orders,
    tick: Tick,
    governor: Governor,
    stir: Stir,
    value: float,
    at: float,
    cause: int,
    expected: float,
    every: int,
    soon: int,
    habit: int,
) -> bool:
    """Take a reading made at a time in seconds. Return whether to store it.

    `expected` is the level that a reader would assume otherwise, and `soon` is `every` at the next
    tick.
    """
    _pay(memory, orders, tick, cause, governor)
    level = _level_of(memory, orders, value, at)
    stir.amount += _weigh(memory, orders, tick, level, cause, every, habit)
    return _keep(memory, orders, tick, level, cause, expected, soon)


def find_nothing(memory: Memory, orders: Orders, tick: Tick) -> None:
    """A poll found no sample. Ask as often as stock would until the series is back."""
    _advance(memory, orders, tick)
    memory.full_at = _next_full(orders, tick.number)
    memory.burst_until = 0
    memory.kept = math.nan


def following(memory: Memory, led: float, slope: float, intercept: float) -> float:
    """What a reader expects of a follower, given its leader's last stored level."""
    return slope * led + intercept if memory.kept == memory.kept else math.nan


def compare_with_siblings(memory: Memory, number: int, stir: Stir) -> None:
    """After a tick that stirred an owner, learn how far this series moves when the others do."""
    others = stir.amount - memory.surprise
    if memory.polled_at == number and others > 0:
        others = others if others < _MOST_STIRS_AT_ONCE else _MOST_STIRS_AT_ONCE
        fading = 1 - others / _STIRS_REMEMBERED
        memory.stirred = memory.stirred * fading + others
        memory.joined = memory.joined * fading + others * memory.last_step


def _pay(memory: Memory, orders: Orders, tick: Tick, cause: int, governor: Governor) -> None:
    """Settle with the budget for a reading, before it is weighed."""
    if orders.budgeted and memory.polled_at:
        cost = 1.0 if is_unscheduled(cause) or (cause == FULL and not orders.tiered) else 0.0
        allowed = governor.allowance * orders.appetite * (tick.number - memory.polled_at)
        governor.debt += cost - allowed


def _level_of(memory: Memory, orders: Orders, value: float, at: float) -> float:
    if not (orders.cumulative or orders.delta):
        return value
    level = rate(memory.value, memory.read_at, value, at, orders.cumulative)
    memory.value, memory.read_at = value, at
    return level


def _weigh(
    memory: Memory, orders: Orders, tick: Tick, level: float, cause: int, every: int, habit: int
) -> float:
    """Learn from a level. Return what it tells the series' siblings."""
    wait = tick.number - memory.polled_at
    # A budget may thin the polls of a restless series, which must not hide its drift.
    span = min(wait, _MOST_TICKS_A_SURPRISE) if memory.last_step == 1 else 1
    _advance(memory, orders, tick)
    before = memory.level
    step = abs(level - before)
    if level == level:
        memory.level = level
        if not orders.tiered or before != before:
            memory.baseline = level
        elif before != memory.baseline:
            _move_baseline(memory, orders, before, tick.baseline_decay**wait)
    if not orders.tiered:
        return 0.0
    if step > orders.tolerance:
        # Whatever the weights, a surprise is followed up, unless even odds no longer earn a poll.
        if cause != BURST and tick.threshold < 0:
            memory.burst_until = tick.number + 1
        _remember(memory, tick, 1.0, every, habit, span)
    elif step * 10 > orders.tolerance:
        _remember(memory, tick, (step / orders.tolerance) ** ACTIVITY_POWER, every, habit, 1)
    memory.risk = standing_risk(memory, orders.tolerance, tick.weights)
    return memory.surprise


def _keep(
    memory: Memory, orders: Orders, tick: Tick, level: float, cause: int, expected: float, soon: int
) -> bool:
    on_grid = not tick.number % orders.default
    store = (memory.owed and on_grid) or _is_news(
        memory, orders, tick, abs(level - expected), cause, soon
    )
    # Most sinks take only points on the stock grid, so news from between two is repeated.
    memory.owed = not on_grid and (store or memory.owed)
    memory.full_at = _next_full(orders, tick.number) if memory.owed or memory.drifting else NEVER
    if not store or (orders.delta and not on_grid):
        return False
    memory.kept, memory.kept_at, memory.kept_in_hour = level, tick.number, tick.hour
    return True


def _advance(memory: Memory, orders: Orders, tick: Tick) -> None:
    now = tick.number
    if memory.lasting or memory.long:
        wait = now - memory.polled_at if memory.polled_at else 0
        memory.short *= tick.short_decay**wait
        memory.long *= tick.long_decay**wait
        memory.lasting *= tick.lasting_decay**wait
        memory.excess *= tick.drift_decay**wait
        if memory.excess < _DRIFT_ENDS:
            memory.drifting = False
    memory.last_step = memory.surprise = 0.0
    memory.polled_at = now
    if now >= memory.floor_at:
        memory.floor_at = _next_floor(orders, now)


def _move_baseline(memory: Memory, orders: Orders, before: float, decay: float) -> None:
    """The baseline trails a poll behind, and one wild sample cannot drag it far."""
    pull, reach = before - memory.baseline, 2 * orders.tolerance
    memory.baseline += (reach if pull > reach else -reach if pull < -reach else pull) * (1 - decay)


def _remember(
    memory: Memory, tick: Tick, activity: float, every: int, habit: int, span: int
) -> None:
    memory.last_step = activity
    calm = 1 - memory.long / _ALWAYS_MOVING
    memory.surprise = activity * calm if calm > 0 else 0.0
    memory.short += activity * (1 - tick.short_decay)
    memory.long += activity * (1 - tick.long_decay)
    # What a window foretold says nothing about the rest of the week.
    if not every:
        memory.lasting += activity * (1 - tick.lasting_decay)
        beyond = activity - _DRIFT_MARGIN * habit_activity(habit)
        if beyond > 0:
            memory.excess += beyond * (1 - tick.drift_decay**span)
        if memory.excess > _DRIFT_STARTS:
            memory.drifting = True


def _is_news(
    memory: Memory, orders: Orders, tick: Tick, error: float, cause: int, soon: int
) -> bool:
    if cause == CHANGE:
        return True
    if not orders.holds:
        # A look that came free with another series' poll is stored only if it has moved.
        return cause != NOT_DUE or (orders.tiered and not error <= orders.tolerance)
    if not error <= orders.deadband:
        return True
    # Store now unless a poll is certain to come before the keep-alive runs out.
    deadline = memory.kept_at + orders.keep_alive
    if memory.floor_at <= deadline:
        return False
    if soon == 1 and tick.number < deadline:
        # The next tick may come so late that the window has closed.
        memory.burst_until = max(memory.burst_until, tick.number + 1)
        return False
    return True


def _is_beside_a_boundary(memory: Memory, orders: Orders, tick: Tick) -> bool:
    """Whether stock's last poll of an hour, or its first, would be at this tick."""
    if tick.number % orders.default:
        return False
    first = memory.kept_in_hour != tick.hour
    return first or tick.ticks_left_in_hour <= orders.default * _LATENESS


def _next_floor(orders: Orders, after: int) -> int:
    return after + orders.floor - (after - orders.phase) % orders.floor


def _next_full(orders: Orders, after: int) -> int:
    return after + orders.default - after % orders.default
