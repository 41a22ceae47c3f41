"""The scale on which change is measured, shared by learning and the sampler.

Activity is how much of a surprise a step is, from 0 to 1. Risk is the activity to be expected at
the next tick: a weighted sum of the series' habit, its own recent activity and its siblings'.
"""

import math

# Steps below the tolerance hint at larger ones, but noise must count for next to nothing.
ACTIVITY_POWER = 3

HABIT_WEIGHT = 0.7
SHORT_WEIGHT = 0.3
LONG_WEIGHT = 0.3
SIBLING_WEIGHT = 0.05

_LETTERS_PER_DOUBLING = 3
_FIRST, _LAST = ord("a"), ord("z")


def habit_activity(letter: str) -> float:
    """The activity that a letter of a habit stands for: a is none, z is 1."""
    return 0.0 if letter == "a" else math.exp2((ord(letter) - _LAST) / _LETTERS_PER_DOUBLING)


def habit_letter(activity: float) -> str:
    if activity <= 0:
        return "a"
    code = _LAST + round(math.log2(activity) * _LETTERS_PER_DOUBLING)
    return chr(min(max(code, _FIRST), _LAST))
