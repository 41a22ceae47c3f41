"""Readings turned into the level by which a series is judged."""

import math


def rate(before: float, since: float, value: float, at: float, cumulative: bool) -> float:
    """Per second, of a counter or else a delta, between two readings and their times.

    It is NaN where none can be known: at first, across a reset, or if the clock went back.
    """
    if at <= since or (cumulative and value < before):
        return math.nan
    return (value - before if cumulative else value) / (at - since)
