"""When a series will be polled, and what its risk is then, asked of a real sampler."""

import math
from dataclasses import asdict, dataclass

from ceilometer_tiered._core.directive import Directive
from ceilometer_tiered._core.risk import passing_signs, standing_signs
from ceilometer_tiered._core.roster import Roster
from ceilometer_tiered._core.sampler import Cause, Sampler
from ceilometer_tiered._core.series import Facts, Kind
from ceilometer_tiered._core.tick import Tick

_NAMES = {
    "last_step": "its last step",
    "short": "activity in the last minutes",
    "long": "activity in the last hours",
    "lasting": "activity in the last days",
    "coupling": "moving with its siblings",
    "departure": "being off its usual level",
    "wait": "the wait since its last poll",
    "habit": "the time of day",
    "rhythm": "the minute of the hour",
    "siblings": "a sibling's surprise",
}
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Forecast:
    """`risk` spells out the odds of a change at that poll. It is None at full sampling."""

    when: int
    cause: Cause
    risk: list[str] | None


def next_poll(
    directive: Directive, facts: Facts, after: float, tick_seconds: int, default_interval: int
) -> Forecast:
    """The first poll after one at this time, if nothing surprises. A surprise brings it forward."""
    assignment = directive.plan.series.get(facts.key) if directive.plan else None
    roster = Roster(tick_seconds)
    roster.obey(directive)
    sampler = roster.enrol(facts, assignment.kind if assignment else Kind.GAUGE, default_interval)
    number = int(after // tick_seconds)
    sampler.observe(roster.begin(number), 0, after, Cause.FULL)
    while True:
        number += 1
        tick = roster.begin(number)
        if cause := sampler.due(tick):
            risk = _spell_out(sampler, tick) if sampler.orders.tiered else None
            return Forecast(number * tick_seconds, cause, risk)


def _spell_out(sampler: Sampler, tick: Tick) -> list[str]:
    orders, weights = sampler.orders, asdict(tick.weights)
    wait, habit = tick.number - sampler.polled_at, orders.habit[tick.slot]
    signs = standing_signs(sampler, orders.tolerance) + passing_signs(
        wait, habit, orders.usual, orders.rhythm_at(tick.beat), 0
    )
    base = weights.pop("base")
    parts = {name: weights[name] * sign for name, sign in zip(weights, signs, strict=True)}
    return [
        f"{_odds(base + sum(parts.values()))}, where {_odds(tick.threshold)} earns a poll",
        f"{_odds(base)} for a series that never moves",
        *(
            f"x {math.exp(min(part, 99)):.3g} for {_NAMES[name]}"
            for name, part in sorted(parts.items(), key=lambda pair: -abs(pair[1]))
            if abs(part) > _NEGLIGIBLE
        ),
    ]


def _odds(risk: float) -> str:
    return f"1 in {1 + math.exp(min(-risk, 99)):,.{0 if risk < -2 else 1}f}"
