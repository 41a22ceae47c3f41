"""Sharing work between agents that coordinate through tooz."""

from typing import Any

GROUP = "tiered"
_MOST_TRIES = 100_000


def is_ours(manager: Any, item: object) -> bool:
    if not manager.partition_coordinator:
        return True
    return bool(manager.hashrings[manager.construct_group_id(GROUP)].belongs_to_self(str(item)))


def own_token(manager: Any) -> str:
    """A made-up resource that the agent will not give away to another."""
    tokens = (f"tick-{number}" for number in range(_MOST_TRIES))
    return next((token for token in tokens if is_ours(manager, token)), "tick")
