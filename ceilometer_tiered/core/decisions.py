"""When to make a call, what its readings teach, and which value to store.

An agent runs these functions as they stand, and replay compiles these same ones. So they use only
numbers, `math`, each other, and the numeric fields of their arguments. Moments and waits are in
ticks, and an unknown level is NaN. Busy paths avoid `min` and `max`, which are slow to call.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ceilometer_tiered.core import StrEnum
from ceilometer_tiered.core.plan.model import ACTIVITY_POWER, PER_LETTER, Response


class Cause(StrEnum):
    """Why a call is made at a tick."""

    DEFAULT = "default interval"
    INCIDENT = "incident"
    CRITICAL = "critical"
    CONTROL = "control group"
    PIN = "pin"
    FLOOR = "floor"
    SCHEDULE = "schedule"
    BURST = "burst"
    SIBLING = "sibling"
    RISK = "risk"


# Compiled code knows a cause by its place here. The budget pays for those from SCHEDULE on.
CAUSES = (None, *Cause)
NOT_DUE, DEFAULT, INCIDENT, CRITICAL, CONTROL, PIN, FLOOR, SCHEDULE, BURST, SIBLING, RISK = range(
    len(CAUSES)
)
NO_TIER = -1
# An agent has a budget for the default intervals that it may skip, and one for the ticks between.
AT_DEFAULT, BETWEEN = range(2)
# The rest of the second is left for the control group, critical series and incidents.
FAST_SHARE = 0.9

# Past this many ticks, waiting adds nothing.
_LONGEST_WAIT = 64
# An owner with hundreds of series always has some that move.
_MOST_HEARD = 8.0
# A series that is this active moves anyway, and tells its siblings nothing.
_ALWAYS_MOVING = 1 / 3
# In tolerances, so that one wild sample counts for no more than a plain spike.
_FARTHEST_DEPARTURE, _FARTHEST_PULL = 3.0, 2.0
# While the short memory is above this, a poll that risk asks for counts as part of a burst.
_STILL_BURSTING = 0.02
# Overspending by a quarter of what was lately earned raises the threshold e-fold. A higher gain
# would hold the budget more tightly, but would fight the daily cycle.
_GAIN = 4.0
_FEWEST_TICKS_EARNED = 12
_HIGHEST_RISK = 7.0
# Most spikes end at the next tick, however quiet the series was before.
_LEAST_RISK_AFTER_SPIKE = -2.0


@dataclass(frozen=True, slots=True)
class LocalTick:
    """One run of the pollster. Minutes are of the local week."""

    number: int
    minute: int
    next_minute: int
    # Whether anything may be read between default intervals.
    fast: bool


@dataclass(frozen=True, slots=True)
class Memory:
    """What is left of a memory after one tick, and what a spike adds to it."""

    decay: float
    gain: float


@dataclass(frozen=True, slots=True)
class TierTable:
    """A tier at the agent's tick. The tables have an entry for each minute of the week."""

    # The ticks between polls in the open window, or 0 outside any.
    windows: Sequence[int]
    pattern: Sequence[int]
    response: Response
    short: Memory
    long: Memory
    lasting: Memory
    baseline: Memory


@dataclass(frozen=True, slots=True)
class Rule:
    """How one series is polled and stored."""

    default: int
    cumulative: bool = False
    delta: bool = False
    # Whether it may go unread at a default interval.
    skips: bool = False
    # If not 0, it is read once in so many ticks, at this phase and for this cause.
    floor: int = 0
    phase: int = 0
    cause: int = FLOOR
    # Its place among the tables.
    tier: int = NO_TIER
    tolerance: float = math.inf
    weight: float = 0.0
    # The share of ticks that it may be read at, and the multiple of that which it earns.
    budget: float = 0.0
    appetite: float = 1.0
    # Of aggregated storage: a gauge's deadband or a counter's step. 0 is exact.
    grain: float = 0


@dataclass(slots=True, eq=False)
class SeriesState:
    """What is remembered of one series."""

    rule: Rule
    read_at: int = 0
    # The last reading, and its time in seconds.
    value: float = math.nan
    time: float = math.inf
    level: float = math.nan
    # Where the level has lately been. One that has left it is likely to come back.
    baseline: float = math.nan
    # Activity: of the last step, and its mean over each memory. `lasting` counts only spikes.
    last_step: float = 0.0
    short: float = 0.0
    long: float = 0.0
    lasting: float = 0.0
    # The part of the risk that changes only at a poll.
    risk: float = 0.0


@dataclass(slots=True, eq=False)
class CallState:
    """One call for one owner, which reads all its series at once."""

    cost: float = 1.0
    made_at: int = 0
    earned_at: int = 0


@dataclass(slots=True, eq=False)
class Budget:
    """Feedback on the threshold: the risk, for each unit of cost, that earns a call."""

    # What is left of `lately` after one tick.
    decay: float
    least: float = -math.inf
    threshold: float = -math.inf
    # At this tick.
    earned: float = 0.0
    spent: float = 0.0
    lately: float = 0.0


def settle(budget: Budget) -> None:
    """Start a tick: raise the threshold if the last one overspent, and lower it if not.

    A new agent has earned little, so it finds its threshold quickly, whatever its tick and fleet.
    """
    budget.lately = budget.lately * budget.decay + budget.earned
    threshold = budget.threshold
    if budget.earned:
        scale = budget.lately + _FEWEST_TICKS_EARNED * budget.earned
        threshold += _GAIN * (budget.spent - budget.earned) / scale
    budget.threshold = max(min(threshold, 2 * _HIGHEST_RISK), budget.least)
    budget.earned = budget.spent = 0.0


def decide(
    call: CallState,
    members: Sequence[SeriesState],
    tiers: Sequence[TierTable],
    tick: LocalTick,
    budgets: Sequence[Budget],
    heard: float,
) -> int:
    """Why to make a call now, if at all. `heard` is what its owner's other calls have found."""
    number, made_at = tick.number, call.made_at
    if made_at == number:
        return NOT_DUE
    # If the clock went back, every floor is taken to have passed.
    wait = number - made_at if number > made_at else number
    cause, payer, bursting = NOT_DUE, BETWEEN, False
    odds = allowed = counted = 0.0
    for series in members:
        rule = series.rule
        on_default = number % rule.default == 0
        if not (on_default or tick.fast):
            continue
        # One that the last call did not return is asked for as often as stock would.
        absent = series.read_at != made_at
        at_floor = rule.floor > 0 and (number - rule.phase) % rule.floor < wait
        if (on_default and (absent or not rule.skips)) or (at_floor and rule.cause != FLOOR):
            call.made_at = number
            return DEFAULT if on_default and not rule.skips else rule.cause
        if at_floor:
            cause = FLOOR
        if rule.tier == NO_TIER or absent:
            continue
        tier = tiers[rule.tier]
        every = tier.windows[tick.minute]
        if every and not cause and number % every < wait:
            cause = SCHEDULE
        if on_default:
            payer = AT_DEFAULT
        share = rule.budget - rule.default / rule.floor if on_default else rule.budget * FAST_SHARE
        if share > 0:
            allowed += share * rule.appetite
            counted += 1
            odds += _odds(series, tier, tick, wait, heard)
            bursting = bursting or series.short > _STILL_BURSTING
    budget = budgets[payer]
    if counted and call.earned_at != number:
        call.earned_at = number
        budget.earned += call.cost * allowed / counted
    if not cause and odds > call.cost * math.exp(budget.threshold):
        cause = SIBLING if heard else BURST if bursting else RISK
    if cause:
        call.made_at = number
    if cause >= SCHEDULE:
        budget.spent += call.cost
    return cause


def observe(
    series: SeriesState, tiers: Sequence[TierTable], number: int, value: float, time: float
) -> float:
    """Learn from a reading made at a time in seconds. Return what it tells the series' siblings."""
    rule, before = series.rule, series.level
    level = value
    if rule.cumulative or rule.delta:
        level = rate(series.value, series.time, value, time, rule.cumulative)
    wait = number - series.read_at if 0 < series.read_at < number else 1
    series.read_at, series.value, series.time = number, value, time
    if level == level:
        series.level = level
    if rule.tier == NO_TIER:
        return 0.0
    tier, tolerance = tiers[rule.tier], rule.tolerance
    step, activity = abs(level - before), 0.0
    if step > tolerance:
        activity = 1.0
    elif step * 10 > tolerance:
        activity = (step / tolerance) ** ACTIVITY_POWER
    if series.baseline != series.baseline:
        series.baseline = series.level
    elif before != series.baseline:
        # It trails a poll behind, or a spike would hide its own departure.
        pull, reach = before - series.baseline, _FARTHEST_PULL * tolerance
        pull = reach if pull > reach else -reach if pull < -reach else pull
        series.baseline += pull * (1 - tier.baseline.decay**wait)
    series.last_step = activity
    series.short = _remember(series.short, tier.short, wait, activity)
    series.long = _remember(series.long, tier.long, wait, activity)
    series.lasting = _remember(series.lasting, tier.lasting, wait, 1.0 if activity == 1 else 0.0)
    assess(series, tier)
    calm = 1 - series.long / _ALWAYS_MOVING
    return activity * calm if calm > 0 else 0.0


def _remember(mean: float, memory: Memory, wait: int, activity: float) -> float:
    return mean * memory.decay**wait + activity * memory.gain


def assess(series: SeriesState, tier: TierTable) -> None:
    """Work out the part of the risk that stands until the next poll."""
    counter, weight, last_step, short, long, lasting, departure = poll_predictors(series)
    response = tier.response
    series.risk = (
        response.base
        + response.counter * counter
        + response.weight * weight
        + response.last_step * last_step
        + response.short * short
        + response.long * long
        + response.lasting * lasting
        + response.departure * departure
    )


def _odds(series: SeriesState, tier: TierTable, tick: LocalTick, wait: int, heard: float) -> float:
    """Of a spike. A series that has never moved is left to its floor and its siblings."""
    if not (heard or series.long or series.rule.weight):
        return 0.0
    waited, pattern, siblings = tick_predictors(series, tier, tick, wait, heard)
    response = tier.response
    risk = series.risk + response.wait * waited
    risk += response.pattern * pattern + response.siblings * siblings
    if series.last_step == 1 and risk < _LEAST_RISK_AFTER_SPIKE:
        risk = _LEAST_RISK_AFTER_SPIKE
    return math.exp(risk if risk < _HIGHEST_RISK else _HIGHEST_RISK)


def poll_predictors(series: SeriesState) -> tuple[float, float, float, float, float, float, float]:
    """Each is a logarithm, scaled by what would be negligible, so it multiplies the odds."""
    rule = series.rule
    departure = abs(series.level - series.baseline) / rule.tolerance if rule.tolerance else 0.0
    departure = _FARTHEST_DEPARTURE if departure > _FARTHEST_DEPARTURE else departure
    return (
        1.0 if rule.cumulative or rule.delta else 0.0,
        math.log1p(rule.weight / 1e-4),
        math.log1p(series.last_step / 3e-3),
        math.log1p(series.short / 1e-3),
        math.log1p(series.long / 3e-4),
        math.log1p(series.lasting / 3e-4),
        math.log1p(departure / 0.3) if departure > 0 else 0.0,
    )


def tick_predictors(
    series: SeriesState, tier: TierTable, tick: LocalTick, wait: int, heard: float
) -> tuple[float, float, float]:
    # A counter shows a spike only between two readings, so it is read a tick ahead of one.
    ahead = series.rule.cumulative or series.rule.delta
    return (
        math.log1p((wait if wait < _LONGEST_WAIT else _LONGEST_WAIT) - 1),
        tier.pattern[tick.next_minute if ahead else tick.minute] * PER_LETTER,
        math.log1p((heard if heard < _MOST_HEARD else _MOST_HEARD) / 0.01) if heard else 0.0,
    )


def rate(before: float, since: float, value: float, time: float, cumulative: bool) -> float:
    """Per second, of a counter or else a delta, between two readings and their times.

    It is NaN where none can be known: at first, across a reset, or if the clock went back.
    """
    if time <= since or (cumulative and value < before):
        return math.nan
    return (value - before if cumulative else value) / (time - since)


def stored_value(value: float, before: float, sent: float, grain: float, cumulative: bool) -> float:
    """Aggregated storage: a gauge holds within its deadband, and a counter moves in whole steps.

    `before` is the reading before this one, and `sent` what was stored for it. A counter's first
    reading is exact, and none is overstated. So it never falls across a restart or a migration.
    """
    if not cumulative:
        return sent if abs(value - sent) <= grain else value
    if not value >= before:
        return value
    steps = (value - sent) // grain
    return sent + steps * grain if steps > 0 and sent + steps * grain <= value else sent
