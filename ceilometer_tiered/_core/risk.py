"""The model of the next change, and the scale on which change is measured.

Activity is how much of a surprise a step is, from 0 to 1. Risk is the log of the odds of a step
past the tolerance at this tick: a weighted sum of signs, each of which is a logarithm too. So a
sign multiplies the odds, and a series that has never moved shows none.

An agent runs this for every series, so where it can it avoids `min` and `math.log`, which are slow.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

from ceilometer_tiered._core.memory import Memory

# Steps below the tolerance hint at larger ones, but noise must count for next to nothing.
ACTIVITY_POWER = 3

# A habit's letters run from no activity to 1. A rhythm's are multiples of the series' own mean.
NO_HABIT, BUSIEST = b"az"
EVEN_RHYTHM = ord("m")
FAINTEST = 2.0**-10
PER_LETTER = -math.log(FAINTEST) / (BUSIEST - NO_HABIT)

# Past this many ticks, waiting adds nothing: a series that never moves is left to its floor.
_LONGEST_WAIT = 64
# An owner with hundreds of series always has some that move.
_MOST_STIR = 8.0
_FARTHEST_DEPARTURE = 3.0


@dataclass(frozen=True, slots=True)
class Weights:
    """Learning fits these to each fleet, starting from the defaults. All but the base are >= 0."""

    base: float = -11.0
    # The standing signs.
    last_step: float = 0.2
    short: float = 0.4
    long: float = 0.4
    lasting: float = 0.2
    coupling: float = 0.2
    departure: float = 0.2
    # The passing signs.
    wait: float = 0.8
    habit: float = 0.3
    rhythm: float = 0.8
    siblings: float = 0.5


def standing_signs(
    memory: Memory, tolerance: float
) -> tuple[float, float, float, float, float, float]:
    """What the polls so far have shown. Each is measured against what would be negligible."""
    departure = abs(memory.level - memory.baseline) / tolerance if tolerance else 0.0
    departure = _FARTHEST_DEPARTURE if departure > _FARTHEST_DEPARTURE else departure
    return (
        math.log1p(memory.last_step / 3e-3),
        math.log1p(memory.short / 1e-3),
        math.log1p(memory.long / 3e-4),
        math.log1p(memory.lasting / 1e-4),
        math.log((1 + (memory.joined + memory.lasting) / 1e-3) / (1 + memory.stirred)),
        math.log1p(departure / 0.05) if departure > 0 else 0.0,
    )


def passing_signs(
    wait: int, habit: int, usual: float, rhythm: int, stir: float
) -> tuple[float, float, float, float]:
    """What belongs to this tick. `usual` is the series' mean activity, in a habit's letters."""
    return (
        math.log1p((wait if wait < _LONGEST_WAIT else _LONGEST_WAIT) - 1),
        (habit - usual) * PER_LETTER,
        (rhythm - EVEN_RHYTHM) * PER_LETTER,
        math.log1p((stir if stir < _MOST_STIR else _MOST_STIR) / 0.01) if stir > 0 else 0.0,
    )


def standing_risk(memory: Memory, tolerance: float, weights: Weights) -> float:
    last_step, short, long, lasting, coupling, departure = standing_signs(memory, tolerance)
    return (
        weights.base
        + weights.last_step * last_step
        + weights.short * short
        + weights.long * long
        + weights.lasting * lasting
        + weights.coupling * coupling
        + weights.departure * departure
    )


def passing_risk(signs: tuple[float, float, float, float], weights: Weights) -> float:
    wait, habit, rhythm, siblings = signs
    return (
        weights.wait * wait
        + weights.habit * habit
        + weights.rhythm * rhythm
        + weights.siblings * siblings
    )


def habit_activity(letter: float) -> float:
    return FAINTEST * math.expm1((letter - NO_HABIT) * PER_LETTER)


@lru_cache(maxsize=2048)
def usual_letter(habit: bytes) -> float:
    """A habit's mean activity, as a letter or between two."""
    total = sum(habit_activity(letter) * habit.count(letter) for letter in sorted(set(habit)))
    return NO_HABIT + math.log1p(total / max(len(habit), 1) / FAINTEST) / PER_LETTER
