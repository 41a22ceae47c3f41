"""What to send of a series that is looked at at every default interval.

A reader takes a gauge to hold its last value, and a counter to rise in a straight line between its
readings and, after the last, at the slope of the last two. A sample is sent at the first look that
would make that wrong by more than the tolerance. Like the other rules, this is compiled for replay.
"""

import math

from ceilometer_tiered.core.decisions._state import HighLevel, SamplerConfig, SamplerState, rate
from ceilometer_tiered.core.decisions._tick import Tick

# As in the default tolerance: this share of the 99th percentile, and for a series' own, no less
# than this share of the fleet's.
_SHARE = 0.1
_PERCENTILE = 0.99
# An estimate may be too high, so only part of it is used, and less while it rests on few looks.
_MARGIN = 0.7
_LOOKS_FOR_HALF_TRUST = 72
# Over the looks remembered, this gives the step of the estimate's logarithm.
_GAIN = 150.0


def keep_look(
    state: SamplerState,
    config: SamplerConfig,
    tick: Tick,
    fleet: HighLevel,
    value: float,
    at: float,
    forced: bool,
) -> bool:
    """Whether to send a look. A delta's value is its running total."""
    counts = config.cumulative or config.delta
    level = rate(state.look_value, state.look_at, value, at, True) if counts else value
    state.look_value, state.look_at = value, at
    limit = _estimate(state, config, tick, fleet, level) if config.estimated else config.deadband
    state.limit = limit
    changed = forced or state.resend or not abs(level - state.kept) <= limit
    shown = level
    if counts and not changed:
        mean = (value - state.sent_value) / (at - state.sent_at)
        state.lowest = level if level < state.lowest else state.lowest
        state.highest = level if level > state.highest else state.highest
        changed = state.highest - mean > limit or mean - state.lowest > limit
        shown = level if changed or config.delta else mean
    if not changed and tick.number < state.kept_at + config.keep_alive:
        return False
    # Most sinks take only points on the stock grid.
    state.resend = tick.number % config.default > 0
    if state.resend and config.delta:
        return False
    # Without the look before, a change would be smeared back over the quiet span.
    state.with_previous = config.delta or (counts and changed)
    state.kept, state.kept_at = shown, tick.number
    state.sent_value, state.sent_at = value, at
    state.lowest, state.highest = math.inf, -math.inf
    return True


def keep_between_looks(
    state: SamplerState, config: SamplerConfig, level: float, asked_for: bool
) -> bool:
    """Whether to send a poll that a window or the risk model made between two looks."""
    moved = not abs(level - state.kept) <= state.limit
    if config.delta or not (moved or (asked_for and not config.holds)):
        return False
    state.kept, state.resend, state.with_previous = level, True, config.cumulative
    return True


def _estimate(
    state: SamplerState, config: SamplerConfig, tick: Tick, fleet: HighLevel, level: float
) -> float:
    """The lesser of the fleet's tolerance and the series' own, from the levels seen so far."""
    widest = config.deadband
    if widest == math.inf:
        _follow(fleet, tick, level, 0.0)
        widest = _trust(fleet) * _SHARE * fleet.level
    _follow(state.high, tick, level, widest)
    own = _trust(state.high) * _SHARE * state.high.level
    least = _SHARE * widest
    return widest if own > widest else least if own < least else own


def _follow(high: HighLevel, tick: Tick, level: float, least: float) -> None:
    """Track a percentile by stochastic approximation, which needs no samples kept.

    It starts from below, so that a first spike does not blind the watch.
    """
    if level != level:
        return
    if high.at != tick.number:
        high.looks *= tick.lasting_decay ** abs(tick.number - high.at)
        high.at = tick.number
    high.looks += 1
    size, step = abs(level), _GAIN / (_GAIN + high.looks)
    estimate = high.level if high.level > least else least
    if size > estimate:
        estimate = estimate * math.exp(step * _PERCENTILE) if estimate else size * _SHARE**2
        high.level = size if size < estimate else estimate
    else:
        high.level = estimate * math.exp(step * (_PERCENTILE - 1))


def _trust(high: HighLevel) -> float:
    return _MARGIN * high.looks / (high.looks + _LOOKS_FOR_HALF_TRUST)
