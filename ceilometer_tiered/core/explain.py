"""How a tier or a series is polled and stored, in plain words."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import groupby

from ceilometer_tiered.core import Facts, Kind, decisions
from ceilometer_tiered.core.decisions import BETWEEN, NO_TIER, Cause
from ceilometer_tiered.core.plan import Assignment, EffectivePlan, Plan, Tier
from ceilometer_tiered.core.plan.model import AVERAGE, PER_LETTER
from ceilometer_tiered.core.policy import CHARGED, Sampling, Storage
from ceilometer_tiered.core.schedule import DAY_MINUTES, format_clock, format_days
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.core.tracker import Series, Tracker

_PREDICTORS = {
    "counter": "being a counter, which takes two readings",
    "weight": "its activity in learning",
    "last_step": "its last step",
    "short": "activity in the last minutes",
    "long": "activity in the last hours",
    "lasting": "spikes in the last day",
    "departure": "being off its usual level",
    "wait": "the wait since its last poll",
    "pattern": "its tier's pattern at that time",
    "siblings": "a sibling's spike",
}
_NEGLIGIBLE = 0.05
# A profile's peak is worth a mention from twice the mean.
PEAK = AVERAGE + round(math.log(2) / PER_LETTER)
_MOST_LISTED = 4


@dataclass(frozen=True)
class Explanation:
    """`risk` spells out the odds of a spike at the next poll. It is None without a tier."""

    polled: str
    stored: str
    reason: str
    next_poll: int
    cause: Cause
    risk: list[str] | None


def describe_tier(
    plan: Plan,
    name: str | None,
    tick: int | None = None,
    interval: int | None = None,
    skip_polls: bool = False,
) -> dict[str, str]:
    """How often a tier is `polled`, `when`, and how it is `stored`. None is the general tier.

    The agents' tick and default interval are named in seconds only if they are given.
    """
    tier = plan.general if name is None else plan.tiers[name]
    members = [
        each
        for each in plan.series.values()
        if each.tier == name and each.sampling is Sampling.TIERED
    ]
    return {
        "polled": _how_often(tier, tick, interval, skip_polls and name is not None),
        "when": _when(tier, plan.tick),
        "stored": _how_stored(members),
    }


def explain_series(
    effective_plan: EffectivePlan,
    facts: Facts,
    kind: Kind,
    now: float,
    tick: int,
    interval: int,
    skip_polls: bool = False,
) -> Explanation:
    """Asks a real sampler for the first poll after one now. A spike would bring it forward."""
    tracker = Tracker(tick, skip_polls)
    tracker.obey(effective_plan)
    series = tracker.track(facts, kind, interval, facts.key.meter)
    first = number = int(now // tick)
    tracker.begin(number, number * tick, True)
    tracker.observe(series, 0)
    cause = None
    while not cause:
        number += 1
        tracker.begin(number, number * tick, True)
        cause = next(iter(tracker.due().values()), None)
    told = tracker.rules.assignment_of(facts, kind)
    is_tiered = series.rule.tier != NO_TIER
    return Explanation(
        polled=_polled(series, tick),
        stored=_stored(series),
        reason=_reason(effective_plan.plan, facts, told),
        next_poll=number * tick,
        cause=cause,
        risk=_spell_out(tracker, series, number - first) if is_tiered else None,
    )


def _how_often(tier: Tier, tick: int | None, interval: int | None, skips: bool) -> str:
    default = f"every {format_duration(interval)}" if interval else "at every default interval"
    fastest = f"every {format_duration(tick)}" if tick else "at every tick"
    if skips:
        return (
            f"At least every {format_duration(max(tier.floor, interval or 0))}, "
            f"and up to {fastest.removeprefix('at ')} while a spike is likely."
        )
    if tick and interval and tick >= interval:
        return f"{default.capitalize()}. A shorter tick would let it be polled in between."
    polled = f"{default.capitalize()}, and {fastest} while a spike is likely"
    if tier.polls is None:
        return f"{polled}."
    share = f"about {tier.polls:.0%}" if tier.polls >= 0.01 else "under 1%"
    return f"{polled}: {share} of the ticks in between."


def _when(tier: Tier, learned_at: int) -> str:
    windows = [
        f"{format_days(each.days)} {format_clock(each.start)}-{format_clock(each.end)}"
        + (f" (every {format_duration(each.interval)})" if each.interval > learned_at else "")
        for each in tier.windows
    ]
    hours = [
        f":{start:02}" if end == start + 1 else f":{start:02}-:{end:02}"
        for start, end in peaks(tier.hourly, 60)
    ]
    times = [f"{format_clock(a)}-{format_clock(b)}" for a, b in peaks(tier.daily, DAY_MINUTES)]
    likely = [
        *([f"at {_listed(hours)} of each hour"] if hours else []),
        *([f"at {_listed(times)}"] if times and not windows else []),
    ]
    sentences = [
        *([f"Always in its windows: {_listed(windows)}."] if windows else []),
        *([f"More readily {', and '.join(likely)}."] if likely else []),
        "At any time after a change, its own or another meter's of the same instance.",
    ]
    return " ".join(sentences)


def peaks(profile: bytes, minutes: int) -> list[tuple[int, int]]:
    """The spans of a profile's period, in minutes, that are well over its mean, the most first."""
    spans = []
    for is_peak, run in groupby(enumerate(profile), lambda part: part[1] >= PEAK):
        places, letters = zip(*run, strict=True)
        if is_peak:
            mass = sum(math.exp(letter * PER_LETTER - AVERAGE * PER_LETTER) for letter in letters)
            spans.append((-mass, places[0], places[-1] + 1))
    return [(a * minutes // len(profile), b * minutes // len(profile)) for _, a, b in sorted(spans)]


def _listed(items: list[str]) -> str:
    rest = len(items) - _MOST_LISTED
    return ", ".join(sorted(items[:_MOST_LISTED])) + (f" and {rest} more" if rest > 0 else "")


def _how_stored(members: Iterable[Assignment]) -> str:
    kept = [each.storage is Storage.AGGREGATED and CHARGED not in each.flags for each in members]
    if not any(kept):
        return "Every reading, exactly."
    aggregated = "a gauge holds until it moves by its tolerance, and a counter rises in whole steps"
    if all(kept):
        return f"Aggregated: {aggregated}."
    return f"Exactly, but for {sum(kept):,} of its {len(kept):,} series, in which {aggregated}."


def _polled(series: Series, tick: int) -> str:
    rule, fastest = series.rule, format_duration(tick)
    every = format_duration((rule.floor or rule.default) * tick)
    if rule.floor and rule.cause != decisions.FLOOR:
        return f"every {every} ({decisions.CAUSES[rule.cause]})"
    if rule.tier == NO_TIER or (rule.floor or rule.default) == 1:
        return f"every {every}"
    return f"at least every {every}, and every {fastest} in its tier's windows or near a spike"


def _stored(series: Series) -> str:
    grain = series.rule.grain
    if not grain:
        return "every reading, exactly"
    if series.rule.cumulative:
        return f"aggregated: it rises in whole steps of {grain:.4g}"
    return f"aggregated: it holds until it has moved by more than {grain:.4g}"


def _reason(plan: Plan | None, facts: Facts, told: Assignment) -> str:
    if plan is None:
        return "there is no plan"
    if told.tier:
        activity = f"about {told.weight:.2%} of its steps were spikes"
        activity = activity if told.weight >= 5e-5 else "it had hardly a spike"
        return told.reason or f"{activity}, and this tier's pattern fits it best"
    if told.sampling is Sampling.CONSERVATIVE:
        return "policy: its profile asks for conservative sampling"
    reason = told.reason if facts.key in plan.series else "not in the plan"
    if math.isinf(told.tolerance):
        return f"{reason}, which has no tolerance for its meter"
    return f"{reason or 'it has no tier of its own'}; so it is in the general tier"


def _spell_out(tracker: Tracker, series: Series, wait: int) -> list[str]:
    tier = tracker.rules.tiers[series.rule.tier]
    predictors = decisions.poll_predictors(series)
    at_tick = decisions.tick_predictors(series, tier, tracker.tick, wait, 0)
    powers = asdict(tier.response)
    base = powers.pop("base")
    parts = {n: powers[n] * each for n, each in zip(powers, predictors + at_tick, strict=True)}
    least = _odds(tracker.budgets[BETWEEN].least)
    return [
        f"{_odds(base + sum(parts.values()))}, where under {least} earns no extra poll",
        f"{_odds(base)} for a series of this tier that never moves",
        *(
            f"x {math.exp(min(part, 99)):.3g} for {_PREDICTORS[name]}"
            for name, part in sorted(parts.items(), key=lambda pair: -abs(pair[1]))
            if abs(part) > _NEGLIGIBLE
        ),
    ]


def _odds(risk: float) -> str:
    return f"1 in {1 + math.exp(min(-risk, 99)):,.{0 if risk < -2 else 1}f}"
