"""Samplers' state and config. Replay keeps their numeric fields in arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ceilometer_tiered.core.plan import Relation
from ceilometer_tiered.core.risk import AVERAGE, QUIETEST
from ceilometer_tiered.core.schedule import DAY_MINUTES, WEEK_MINUTES

NEVER = 1 << 62


@dataclass(slots=True, eq=False)
class HighLevel:
    """A running estimate of a 99th percentile, from about a week of looks up to a tick."""

    level: float = 0.0
    looks: float = 0.0
    at: int = 0


@dataclass(slots=True, eq=False)
class SamplerState:
    """What is remembered of one series. Moments are ticks, and an unknown level is NaN."""

    polled_at: int = 0
    kept_at: int = 0
    kept_in_hour: int = 0
    floor_at: int = 0
    full_at: int = NEVER
    burst_until: int = 0
    # A change from between two ticks of the stock grid is stored again at the next.
    resend: bool = False

    # The last reading and its time in seconds, for the rate of a counter or a delta.
    value: float = 0
    read_at: float = math.inf
    level: float = math.nan
    kept: float = math.nan
    # Where the level has lately been. One that has left it is likely to come back.
    baseline: float = math.nan

    # Activity: of the last step, and its mean over each of the three memories.
    last_step: float = 0.0
    short: float = 0.0
    long: float = 0.0
    lasting: float = 0.0
    # What the last step told the siblings; how much they have told it; how much it joined in.
    surprise: float = 0.0
    sibling_changes: float = 0.0
    joined: float = 0.0
    # The part of the risk that changes only at a poll.
    risk: float = 0.0

    excess: float = 0.0
    drifting: bool = False

    # Of the watch: the last look, the last one sent, and the range of the rates in between.
    look_value: float = 0
    look_at: float = math.inf
    sent_value: float = 0
    sent_at: float = 0.0
    lowest: float = math.inf
    highest: float = -math.inf
    # The sum of a delta, which is watched as a counter.
    total: float = 0
    # Whether the last sample sent needs the look before it.
    with_previous: bool = False
    # The tolerance at the last look, and what it is estimated from if the plan has none.
    limit: float = 0.0
    high: HighLevel = field(default_factory=HighLevel)


@dataclass(slots=True, eq=False)
class SiblingActivity:
    """The activity that one owner's series have found at this tick."""

    amount: float = 0.0


def rate(before: float, since: float, value: float, at: float, cumulative: bool) -> float:
    """Per second, of a counter or else a delta, between two readings and their times.

    It is NaN where none can be known: at first, across a reset, or if the clock went back.
    """
    if at <= since or (cumulative and value < before):
        return math.nan
    return (value - before if cumulative else value) / (at - since)


NO_WINDOWS = bytes(WEEK_MINUTES)
NO_DAILY_PROFILE = bytes([QUIETEST]) * DAY_MINUTES
NO_INTRA_HOUR_PROFILE = bytes([AVERAGE])


@dataclass(frozen=True, slots=True)
class SamplerConfig:
    """A series' assignment, in ticks. Without a tier, it is polled at its floor alone."""

    default: int
    floor: int
    cumulative: bool = False
    delta: bool = False
    tiered: bool = False
    # Whether the budget pays for its polls. It does for a series that drift took off its tier.
    budgeted: bool = False
    charged: bool = False
    phase: int = 0
    windows: Sequence[int] = NO_WINDOWS
    daily_profile: bytes = NO_DAILY_PROFILE
    usual: float = QUIETEST
    budget_weight: float = 1.0
    intra_hour_profile: bytes = NO_INTRA_HOUR_PROFILE
    tolerance: float = 0.0
    # Whether samples within the deadband are held back.
    holds: bool = False
    deadband: float = 0.0
    keep_alive: int = 0
    relation: Relation | None = None
    # A watched series' floor is the default interval, and its deadband is the watch's tolerance.
    watched: bool = False
    # Whether that is only an upper limit, and the tolerance is estimated from the looks.
    estimated: bool = False

    def intra_hour_profile_at(self, minute: int) -> int:
        return self.intra_hour_profile[minute * len(self.intra_hour_profile) // 60]
