"""The plan that agents obey. docs/plan-format.md describes each field.

Activity is the size of a step, from 0 to 1 for a spike: a step past the tolerance. Risk is the log
of the odds that a poll would find one.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Kind, SeriesKey
from ceilometer_tiered.core.policy import RuleSet, Sampling, Storage
from ceilometer_tiered.core.schedule import DAY_MINUTES, Schedule
from ceilometer_tiered.core.times import HOUR, MINUTE

# Steps below the tolerance hint at larger ones, but noise must count for next to nothing.
ACTIVITY_POWER = 3

# A profile's letters are multiples of the mean activity: five letters on is four times as much.
QUIETEST, AVERAGE, BUSIEST = b"amz"
PER_LETTER = math.log(4) / 5

# Any series may turn busy, so the idlest still earns a part of the budget.
_LEAST_WEIGHT = 3e-4
_APPETITE_POWER = 0.4


@dataclass(frozen=True, slots=True)
class Response:
    """How a tier answers what its members show: the power to which each predictor is raised.

    Learning fits these, starting from the defaults. All but the base are at least 0.
    """

    base: float = -9.5
    # Of the predictors that change only at a poll.
    counter: float = 0.6
    weight: float = 0.3
    last_step: float = 0.2
    short: float = 0.35
    long: float = 0.2
    lasting: float = 0.3
    departure: float = 0.5
    # Of those that change at each tick.
    wait: float = 0.6
    pattern: float = 0.9
    siblings: float = 0.4


@dataclass(frozen=True)
class Tier(Schedule):
    """What a group of series share. Each profile has a letter for each equal part of its period."""

    weekly: bytes = b""
    daily: bytes = b""
    hourly: bytes = b""
    response: Response = field(default_factory=Response)
    # For people: the share of the ticks between default intervals that learning saw it polled at.
    polls: float | None = None

    def pattern(self) -> list[int]:
        """At each minute of the week, the letters by which the profiles are over the mean."""
        hour, day, week = (
            [profile[part * len(profile) // parts] - AVERAGE for part in range(parts)]
            if profile
            else [0] * parts
            for profile, parts in ((self.hourly, 60), (self.daily, DAY_MINUTES), (self.weekly, 7))
        )
        day = [letters + hour[minute % 60] for minute, letters in enumerate(day)]
        return [letters + of_day for of_day in week for letters in day]


@dataclass(frozen=True, slots=True)
class Assignment:
    """What one series is told. With no tier of its own, the reason says why."""

    kind: Kind
    sampling: Sampling
    tier: str | None
    tolerance: float
    storage: Storage = Storage.CONSERVATIVE
    # Its mean activity at the plan's tick.
    weight: float = 0.0
    reason: str = ""
    flags: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    # Of aggregated storage, in tolerances.
    deadband: float = 1.0


@dataclass(frozen=True)
class Tuning:
    """What all tiers have in common. Durations are in seconds."""

    budget: float = 0.25
    # A series of this weight earns just the budget, and one with no history is taken to have it.
    usual_weight: float = 0.005
    short_memory: int = 15 * MINUTE
    long_memory: int = 4 * HOUR


@dataclass(frozen=True)
class Provenance:
    """Where a plan came from. Agents do not read this."""

    first: int
    last: int
    method: str
    preset: str
    budget: float


@dataclass(frozen=True)
class Plan:
    tick: int
    zone: ZoneInfo
    tiers: Mapping[str, Tier]
    series: Mapping[SeriesKey, Assignment]
    tuning: Tuning = Tuning()
    expires: int | None = None
    rule_set: RuleSet | None = None
    learned: Provenance | None = None
    # For series with no tier of their own, which are never skipped: its floor is not used.
    general: Tier = Tier(HOUR)
    # The fleet's, by meter and type, for series that came after the plan.
    tolerances: Mapping[tuple[str, Kind], float] = field(default_factory=dict)
    # The owners that are read at every tick, to show what the tiers catch.
    control: tuple[str, ...] = ()

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and now >= self.expires


def appetite(weight: float) -> float:
    """A series' claim on the budget, so that a busy host may spend what an idle one does not."""
    return math.pow(weight + _LEAST_WEIGHT, _APPETITE_POWER)


def usual_weight(weights: list[float]) -> float:
    """The weight whose appetite is the mean of these weights' appetites."""
    mean = math.fsum(map(appetite, weights)) / len(weights)
    return max(math.pow(mean, 1 / _APPETITE_POWER) - _LEAST_WEIGHT, 0.0)
