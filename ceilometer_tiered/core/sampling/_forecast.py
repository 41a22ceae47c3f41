"""When a series will be polled, and what its risk is then, asked of a real sampler."""

import math
from dataclasses import asdict, dataclass

from ceilometer_tiered.core import Facts, Kind
from ceilometer_tiered.core.decisions import Cause, Tick, poll_predictors, tick_predictors
from ceilometer_tiered.core.plan import EffectivePlan
from ceilometer_tiered.core.sampling._config import SamplerConfigFactory
from ceilometer_tiered.core.sampling._registry import SamplerRegistry
from ceilometer_tiered.core.sampling._sampler import Sampler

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
    effective_plan: EffectivePlan,
    facts: Facts,
    after: float,
    tick_seconds: int,
    default_interval: int,
) -> Forecast:
    """The first poll after one at this time, if nothing surprises. A surprise brings it forward."""
    assignment = effective_plan.plan.series.get(facts.key) if effective_plan.plan else None
    registry = SamplerRegistry(tick_seconds)
    registry.obey(effective_plan)
    sampler = registry.register(
        facts, assignment.kind if assignment else Kind.GAUGE, default_interval
    )
    number = int(after // tick_seconds)
    sampler.observe(registry.begin(number), 0, after, Cause.FULL)
    while True:
        number += 1
        tick = registry.begin(number)
        if cause := sampler.due(tick):
            risk = _spell_out(sampler, tick) if sampler.config.tiered else None
            return Forecast(number * tick_seconds, cause, risk)


def describe_watch(
    effective_plan: EffectivePlan, facts: Facts, kind: Kind, default_interval: int
) -> dict[str, object] | None:
    """How an agent that has a look for a series would watch it, or None if it would not.

    An `estimated` tolerance is an upper limit, or None if the agent estimates that too.
    """
    factory = SamplerConfigFactory(effective_plan, default_interval)
    config = factory.config_for(facts, kind, default_interval, has_look=True)
    if not config.watched:
        return None
    return {
        "tolerance": config.deadband if math.isfinite(config.deadband) else None,
        "estimated": config.estimated,
        "keep_alive": config.keep_alive * default_interval,
    }


def _spell_out(sampler: Sampler, tick: Tick) -> list[str]:
    config, weights = sampler.config, asdict(tick.weights)
    wait, daily_profile = tick.number - sampler.polled_at, config.daily_profile[tick.slot]
    predictors = poll_predictors(sampler, config.tolerance) + tick_predictors(
        wait, daily_profile, config.usual, config.intra_hour_profile_at(tick.minute_of_hour), 0
    )
    base = weights.pop("base")
    parts = {name: weights[name] * sign for name, sign in zip(weights, predictors, strict=True)}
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
