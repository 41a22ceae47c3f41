"""What the decisions remember. Every field is a number, so that replay can keep them in arrays."""

import math
from dataclasses import dataclass

NEVER = 1 << 62


@dataclass(slots=True, eq=False)
class Memory:
    """Of one series. Moments are tick numbers, and a level that is not known is NaN."""

    polled_at: int = 0
    kept_at: int = 0
    kept_in_hour: int = 0
    floor_at: int = 0
    full_at: int = NEVER
    burst_until: int = 0
    # News from between two ticks of the stock grid is stored again at the next.
    owed: bool = False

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
    stirred: float = 0.0
    joined: float = 0.0
    # The part of the risk that changes only at a poll.
    risk: float = 0.0

    excess: float = 0.0
    drifting: bool = False


@dataclass(slots=True, eq=False)
class Stir:
    """Of one owner: the surprises that its series have found at this tick."""

    amount: float = 0.0
