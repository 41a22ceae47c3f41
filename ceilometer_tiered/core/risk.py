"""The parameters of the model of the next change, and the letters that a plan writes them in.

Activity is the size of a step, from 0 to 1 for one past the tolerance. Risk is the log of the odds
of such a step at this tick.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

__all__ = [
    "ACTIVITY_POWER",
    "AVERAGE",
    "BUSIEST",
    "FAINTEST",
    "HIGHEST_THRESHOLD",
    "LOWEST_THRESHOLD",
    "PER_LETTER",
    "QUIETEST",
    "Weights",
    "letter_activity",
    "usual_letter",
]
# Odds below these are not worth a poll, whatever is left of the budget.
LOWEST_THRESHOLD = 2e-4
HIGHEST_THRESHOLD = 1e3


# Steps below the tolerance hint at larger ones, but noise must count for next to nothing.
ACTIVITY_POWER = 3

# A daily profile's letters run from no activity to 1. An intra-hour profile's are multiples of the
# series' own mean.
QUIETEST, BUSIEST = b"az"
AVERAGE = ord("m")
FAINTEST = 2.0**-10
PER_LETTER = -math.log(FAINTEST) / (BUSIEST - QUIETEST)


@dataclass(frozen=True, slots=True)
class Weights:
    """Learning fits these to each fleet, starting from the defaults. All but the base are >= 0."""

    base: float = -11.0
    # Of the predictors that change only at a poll.
    last_step: float = 0.2
    short: float = 0.4
    long: float = 0.4
    lasting: float = 0.2
    coupling: float = 0.2
    departure: float = 0.2
    # Of those that change at each tick.
    wait: float = 0.8
    habit: float = 0.3
    rhythm: float = 0.8
    siblings: float = 0.5


def letter_activity(letter: float) -> float:
    return FAINTEST * math.expm1((letter - QUIETEST) * PER_LETTER)


@lru_cache(maxsize=2048)
def usual_letter(daily_profile: bytes) -> float:
    """A daily profile's mean activity, as a letter or between two."""
    total = sum(
        letter_activity(letter) * daily_profile.count(letter)
        for letter in sorted(set(daily_profile))
    )
    return QUIETEST + math.log1p(total / max(len(daily_profile), 1) / FAINTEST) / PER_LETTER
