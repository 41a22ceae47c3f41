"""Sharing work between agents that coordinate through tooz."""

from collections.abc import Sequence
from typing import Any

from ceilometer.polling.manager import hash_of_set

GROUP = "tiered"
_MOST_TRIES = 100_000


def is_ours(manager: Any, item: object) -> bool:
    if not manager.partition_coordinator:
        return True
    return bool(manager.hashrings[manager.construct_group_id(GROUP)].belongs_to_self(str(item)))


def own_share(manager: Any, resources: Sequence[str]) -> list[str]:
    """Of static resources. As under stock, only agents with the same list share it."""
    if not (resources and manager.partition_coordinator):
        return list(resources)
    group = manager.construct_group_id(hash_of_set(resources))
    if group not in manager.hashrings:
        manager.hashrings[group] = manager.partition_coordinator.join_partitioned_group(group)
    return [each for each in resources if manager.hashrings[group].belongs_to_self(str(each))]


def own_token(manager: Any) -> str:
    """A made-up resource that the agent will not give away to another."""
    tokens = (f"tick-{number}" for number in range(_MOST_TRIES))
    return next((token for token in tokens if is_ours(manager, token)), "tick")
