"""The parameters of the model of the next spike, and the letters that a plan writes profiles in.

Activity is the size of a step, from 0 to 1 for a spike: a step past the tolerance. Risk is the log
of the odds that a poll would find one.
"""

import math
from dataclasses import dataclass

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


def appetite(weight: float) -> float:
    """A series' claim on the budget, so that a busy host may spend what an idle one does not."""
    return math.pow(weight + _LEAST_WEIGHT, _APPETITE_POWER)


def usual_weight(weights: list[float]) -> float:
    """The weight whose appetite is the mean of these weights' appetites."""
    mean = math.fsum(map(appetite, weights)) / len(weights)
    return max(math.pow(mean, 1 / _APPETITE_POWER) - _LEAST_WEIGHT, 0.0)
