"""The filling rule, for the publisher's numbers and the driver's arrays alike."""

from typing import Any


def rise(is_counter: Any, start: Any, end: Any, share: Any) -> Any:
    """How far a series is above one reading, at a share of the way to the next.

    A gauge is held, so that a step stays a step. A counter follows the straight line.
    """
    return (end - start) * share * is_counter


def is_reset(is_counter: Any, start: Any, end: Any) -> Any:
    """Whether a counter started again between two readings, where nothing may be filled."""
    return is_counter & (end < start)
