"""When to poll a series, and what to store.

An agent runs these functions as they stand, and replay compiles these same ones. So they use only
numbers, `math`, each other, and the numeric fields of their arguments. What is looked up for a
tick is passed in: `every`, the ticks between polls in the open window, or 0 outside any; and the
letters of the series' daily and intra-hour profiles.

Busy paths avoid `min` and `max`, which are slow to call.
"""

import math

from ceilometer_tiered.core import StrEnum
from ceilometer_tiered.core.decisions._budget import BudgetController
from ceilometer_tiered.core.decisions._predictors import (
    risk_after_poll,
    risk_at_tick,
    tick_predictors,
)
from ceilometer_tiered.core.decisions._state import (
    NEVER,
    HighLevel,
    SamplerConfig,
    SamplerState,
    SiblingActivity,
    rate,
)
from ceilometer_tiered.core.decisions._tick import Tick
from ceilometer_tiered.core.decisions._watch import keep_between_looks, keep_look
from ceilometer_tiered.core.risk import ACTIVITY_POWER, letter_activity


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

# Drift starts when activity beyond this multiple of the daily profile, averaged over the drift
# memory, passes the first mark, and ends when it is back under the second.
_DRIFT_MARGIN = 2
_DRIFT_STARTS = 0.15
_DRIFT_ENDS = 0.05
_MOST_TICKS_A_SURPRISE = 6

# A series that is this active moves anyway, and tells its siblings nothing.
_ALWAYS_MOVING = 1 / 3
# A clear surprise wakes every sibling, until it has been seen a few times whether they join in.
_CLEAR_SIBLING_ACTIVITY = 0.5
_SIBLING_CHANGES_ON_TRUST = 10
# Coupling is remembered over about this many of the siblings' surprises, a few at a time.
_SIBLING_CHANGES_REMEMBERED = 100
_MOST_SIBLING_CHANGES_AT_ONCE = 3.0
# Ticks come late, so the one before a boundary is looked for a little early.
_LATENESS = 1.1


def restart(state: SamplerState, config: SamplerConfig) -> None:
    """Poll and store at the next tick, and forget everything that was timed in ticks."""
    state.polled_at = state.kept_at = state.burst_until = state.floor_at = 0
    state.full_at = NEVER
    state.resend = False
    state.look_at = math.inf
    state.level = state.kept = state.baseline = math.nan
    state.last_step = state.short = 0.0
    state.long = state.lasting = letter_activity(config.usual)


def take_config(state: SamplerState, config: SamplerConfig) -> None:
    """What was seen is kept, and the next poll is never put off."""
    state.drifting = False
    state.excess = 0.0
    if config.watched:
        # What a reader has was judged by another tolerance, or not watched at all.
        state.kept = math.nan
    else:
        state.look_at = math.inf
    state.lasting = letter_activity(config.usual)
    if state.polled_at:
        state.floor_at = min(state.floor_at, _next_floor(config, state.polled_at))


def due(
    state: SamplerState,
    config: SamplerConfig,
    tick: Tick,
    every: int,
    daily_profile: int,
    intra_hour_profile: int,
    sibling_activity: float,
) -> int:
    now = tick.number
    if now >= state.floor_at:
        return FLOOR if config.tiered else FULL
    if not config.tiered:
        return FULL if now >= state.full_at else NOT_DUE
    wait = now - state.polled_at
    if wait <= 0:
        return NOT_DUE
    if every and (now - config.phase) % every < wait:
        return SCHEDULE
    if now >= state.full_at:
        return DRIFT if state.drifting else FULL
    if config.charged and _is_beside_a_boundary(state, config, tick):
        return BOUNDARY
    if now <= state.burst_until:
        return BURST
    if (
        sibling_activity > _CLEAR_SIBLING_ACTIVITY
        and state.sibling_changes < _SIBLING_CHANGES_ON_TRUST
    ):
        return SIBLING
    if not (sibling_activity or state.long or state.lasting):
        return NOT_DUE
    predictors = tick_predictors(
        wait, daily_profile, config.usual, intra_hour_profile, sibling_activity
    )
    if state.risk + risk_at_tick(predictors, tick.weights) < tick.threshold:
        return NOT_DUE
    return SIBLING if sibling_activity else BURST if state.short > _STILL_BURSTING else RISK


def is_unscheduled(cause: int) -> bool:
    """Whether the plan did not foresee a poll, so that the budget's allowance pays for it."""
    return cause >= _FIRST_UNSCHEDULED


def is_look(state: SamplerState, config: SamplerConfig, tick: Tick) -> bool:
    """Whether a reading at this tick, not yet observed, is the watch's."""
    return config.watched and tick.number >= state.floor_at


def observe(
    state: SamplerState,
    config: SamplerConfig,
    tick: Tick,
    controller: BudgetController,
    sibling_activity: SiblingActivity,
    fleet: HighLevel,
    value: float,
    at: float,
    cause: int,
    expected: float,
    every: int,
    soon: int,
    daily_profile: int,
) -> bool:
    """Take a reading made at a time in seconds. Return whether to store it.

    `expected` is the level that a reader would assume otherwise, and `soon` is `every` at the next
    tick.
    """
    looked = is_look(state, config, tick)
    _pay(state, config, tick, cause, controller)
    level = _level_of(state, config, value, at)
    sibling_activity.amount += _weigh(state, config, tick, level, cause, every, daily_profile)
    if not config.watched:
        return _keep(state, config, tick, level, cause, expected, soon)
    state.full_at = NEVER
    if config.delta:
        value = state.total = state.total + value
    if looked:
        return keep_look(state, config, tick, fleet, value, at, cause == CHANGE)
    return keep_between_looks(state, config, math.nan if cause == CHANGE else level, cause > 0)


def find_nothing(state: SamplerState, config: SamplerConfig, tick: Tick) -> None:
    """A poll found no sample. Ask as often as stock would until the series is back."""
    _advance(state, config, tick)
    state.full_at = _next_full(config, tick.number)
    state.burst_until = 0
    state.kept, state.look_at = math.nan, math.inf


def following(state: SamplerState, led: float, slope: float, intercept: float) -> float:
    """What a reader expects of a follower, given its leader's last stored level."""
    return slope * led + intercept if state.kept == state.kept else math.nan


def compare_with_siblings(
    state: SamplerState, number: int, sibling_activity: SiblingActivity
) -> None:
    """After a tick at which an owner's series moved, learn how far this one moves with them."""
    others = sibling_activity.amount - state.surprise
    if state.polled_at == number and others > 0:
        others = others if others < _MOST_SIBLING_CHANGES_AT_ONCE else _MOST_SIBLING_CHANGES_AT_ONCE
        fading = 1 - others / _SIBLING_CHANGES_REMEMBERED
        state.sibling_changes = state.sibling_changes * fading + others
        state.joined = state.joined * fading + others * state.last_step


def _pay(
    state: SamplerState, config: SamplerConfig, tick: Tick, cause: int, controller: BudgetController
) -> None:
    """Settle with the budget for a reading, before it is weighed."""
    if config.budgeted and state.polled_at:
        cost = 1.0 if is_unscheduled(cause) or (cause == FULL and not config.tiered) else 0.0
        allowed = controller.allowance * config.budget_weight * (tick.number - state.polled_at)
        controller.debt += cost - allowed


def _level_of(state: SamplerState, config: SamplerConfig, value: float, at: float) -> float:
    if not (config.cumulative or config.delta):
        return value
    level = rate(state.value, state.read_at, value, at, config.cumulative)
    state.value, state.read_at = value, at
    return level


def _weigh(
    state: SamplerState,
    config: SamplerConfig,
    tick: Tick,
    level: float,
    cause: int,
    every: int,
    daily_profile: int,
) -> float:
    """Learn from a level. Return what it tells the series' siblings."""
    wait = tick.number - state.polled_at
    # A budget may thin the polls of a restless series, which must not hide its drift.
    span = min(wait, _MOST_TICKS_A_SURPRISE) if state.last_step == 1 else 1
    _advance(state, config, tick)
    before = state.level
    step = abs(level - before)
    if level == level:
        state.level = level
        if not config.tiered or before != before:
            state.baseline = level
        elif before != state.baseline:
            _move_baseline(state, config, before, tick.baseline_decay**wait)
    if not config.tiered:
        return 0.0
    if step > config.tolerance:
        # Whatever the weights, a surprise is followed up, unless even odds no longer earn a poll.
        if cause != BURST and tick.threshold < 0:
            state.burst_until = tick.number + 1
        _remember(state, tick, 1.0, every, daily_profile, span)
    elif step * 10 > config.tolerance:
        _remember(state, tick, (step / config.tolerance) ** ACTIVITY_POWER, every, daily_profile, 1)
    state.risk = risk_after_poll(state, config.tolerance, tick.weights)
    return state.surprise


def _keep(
    state: SamplerState,
    config: SamplerConfig,
    tick: Tick,
    level: float,
    cause: int,
    expected: float,
    soon: int,
) -> bool:
    on_grid = not tick.number % config.default
    store = (state.resend and on_grid) or _is_worth_storing(
        state, config, tick, abs(level - expected), cause, soon
    )
    # Most sinks take only points on the stock grid, so a change between two is sent again.
    state.resend = not on_grid and (store or state.resend)
    state.full_at = _next_full(config, tick.number) if state.resend or state.drifting else NEVER
    if not store or (config.delta and not on_grid):
        return False
    state.kept, state.kept_at, state.kept_in_hour = level, tick.number, tick.hour
    return True


def _advance(state: SamplerState, config: SamplerConfig, tick: Tick) -> None:
    now = tick.number
    if state.lasting or state.long:
        wait = now - state.polled_at if state.polled_at else 0
        state.short *= tick.short_decay**wait
        state.long *= tick.long_decay**wait
        state.lasting *= tick.lasting_decay**wait
        state.excess *= tick.drift_decay**wait
        if state.excess < _DRIFT_ENDS:
            state.drifting = False
    state.last_step = state.surprise = 0.0
    state.polled_at = now
    if now >= state.floor_at:
        state.floor_at = _next_floor(config, now)


def _move_baseline(state: SamplerState, config: SamplerConfig, before: float, decay: float) -> None:
    """The baseline trails a poll behind, and one wild sample cannot drag it far."""
    pull, reach = before - state.baseline, 2 * config.tolerance
    state.baseline += (reach if pull > reach else -reach if pull < -reach else pull) * (1 - decay)


def _remember(
    state: SamplerState, tick: Tick, activity: float, every: int, daily_profile: int, span: int
) -> None:
    state.last_step = activity
    calm = 1 - state.long / _ALWAYS_MOVING
    state.surprise = activity * calm if calm > 0 else 0.0
    state.short += activity * (1 - tick.short_decay)
    state.long += activity * (1 - tick.long_decay)
    # What a window foretold says nothing about the rest of the week.
    if not every:
        state.lasting += activity * (1 - tick.lasting_decay)
        beyond = activity - _DRIFT_MARGIN * letter_activity(daily_profile)
        if beyond > 0:
            state.excess += beyond * (1 - tick.drift_decay**span)
        if state.excess > _DRIFT_STARTS:
            state.drifting = True


def _is_worth_storing(
    state: SamplerState, config: SamplerConfig, tick: Tick, error: float, cause: int, soon: int
) -> bool:
    if cause == CHANGE:
        return True
    if not config.holds:
        # A look that came free with another series' poll is stored only if it has moved.
        return cause != NOT_DUE or (config.tiered and not error <= config.tolerance)
    if not error <= config.deadband:
        return True
    # Store now unless a poll is certain to come before the keep-alive runs out.
    deadline = state.kept_at + config.keep_alive
    if state.floor_at <= deadline:
        return False
    if soon == 1 and tick.number < deadline:
        # The next tick may come so late that the window has closed.
        state.burst_until = max(state.burst_until, tick.number + 1)
        return False
    return True


def _is_beside_a_boundary(state: SamplerState, config: SamplerConfig, tick: Tick) -> bool:
    """Whether stock's last poll of an hour, or its first, would be at this tick."""
    if tick.number % config.default:
        return False
    first = state.kept_in_hour != tick.hour
    return first or tick.ticks_left_in_hour <= config.default * _LATENESS


def _next_floor(config: SamplerConfig, after: int) -> int:
    return after + config.floor - (after - config.phase) % config.floor


def _next_full(config: SamplerConfig, after: int) -> int:
    return after + config.default - after % config.default
