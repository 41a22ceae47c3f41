"""The plan that agents obey. docs/plan-format.md describes each field."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Kind, SeriesKey, StrEnum
from ceilometer_tiered.core.policy import RuleSet, Sampling
from ceilometer_tiered.core.risk import QUIETEST, Weights, usual_letter
from ceilometer_tiered.core.schedule import Schedule
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE


class StorageMode(StrEnum):
    """Which polled samples are sent."""

    ALL = "conservative"
    ON_CHANGE = "on_change"
    FOLLOW = "follow"
    # Usage is folded where the samples arrive, so the agent sends them all.
    USAGE = "usage"


@dataclass(frozen=True, slots=True)
class Relation:
    """A follower's level is slope x its leader's + intercept. Both are on one resource."""

    leader: str
    slope: float
    intercept: float


@dataclass(frozen=True, slots=True)
class StorageRule:
    keep: StorageMode = StorageMode.ALL
    deadband: float = 0.0
    keep_alive: int = HOUR
    relation: Relation | None = None


@dataclass(frozen=True, slots=True)
class Assignment:
    """What one series is told. Without a tier it is at full sampling, and the reason says why."""

    kind: Kind
    sampling: Sampling
    tier: str | None
    tolerance: float
    storage: StorageRule = StorageRule()
    daily_profile: bytes = b""
    intra_hour_profile: bytes = b""
    reason: str = ""
    flags: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    # By the series' own level. Without it, a watching agent estimates it.
    own_tolerance: float | None = None


@dataclass(frozen=True)
class Tuning:
    """How samplers answer what they see. Durations are in seconds."""

    slot: int = 15 * MINUTE
    # The odds of a change that earn a poll.
    threshold: float = 0.004
    allowance: float = 0.08
    short_memory: int = 15 * MINUTE
    long_memory: int = 4 * HOUR
    drift_memory: int = 2 * DAY
    weights: Weights = field(default_factory=Weights)
    # For each letter, the multiple of the allowance that goes to a series of that usual activity.
    # So a host of busy instances may spend what a host of idle ones does not need.
    appetites: tuple[float, ...] = ()

    def budget_weight(self, daily_profile: bytes) -> float:
        return (
            self.appetites[round(usual_letter(daily_profile)) - QUIETEST] if self.appetites else 1.0
        )


@dataclass(frozen=True)
class WatchSettings:
    """What the watch goes by where a series' assignment and its tier say nothing."""

    keep_alive: int = HOUR
    # The fleet's, by meter and type, for series that came after the plan.
    tolerances: Mapping[tuple[str, Kind], float] = field(default_factory=dict)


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
    tiers: Mapping[str, Schedule]
    series: Mapping[SeriesKey, Assignment]
    tuning: Tuning = Tuning()
    expires: int | None = None
    rule_set: RuleSet | None = None
    learned: Provenance | None = None
    watch: WatchSettings = WatchSettings()

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and now >= self.expires
