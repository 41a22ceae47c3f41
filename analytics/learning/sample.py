"""A part of the fleet that is small enough to replay."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from analytics.common.arrays import Ints
from analytics.history.series import History
from analytics.history.shards import Shards
from ceilometer_tiered.core import SeriesKey, owner_of

_MOST_SAMPLES = 6_000_000


def by_owner(history: History) -> list[History]:
    """Each owner's series, in such an order that the first few owners are a fair sample."""
    owners: dict[str, History] = defaultdict(list)
    for series in history:
        owners[owner_of(series.key.resource_id)].append(series)
    return [owners[name] for name in shuffled(owners)]


def shuffled(owners: Iterable[str]) -> list[str]:
    """Owners in the order of a hash, which is the same in every run and in every fleet."""
    return sorted(owners, key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest())


def sampled_owners(shards: Shards, most_samples: int | None = None) -> list[str]:
    """The `first_owners` of a history, counting its gaps as samples too."""
    sizes = (
        (each.facts.key, (each.last - each.first) // shards.steps[each.facts.key.meter] + 1)
        for each in shards.extents
    )
    return first_owners(sizes, most_samples or _MOST_SAMPLES)


def first_owners(sizes: Iterable[tuple[SeriesKey, int]], room: int) -> list[str]:
    """The first owners by hash whose series fit in the room, and at least one.

    They are whole, as siblings wake each other.
    """
    ticks: Counter[str] = Counter()
    for key, size in sizes:
        ticks[owner_of(key.resource_id)] += size
    chosen: list[str] = []
    for owner in shuffled(ticks):
        room -= ticks[owner]
        if room < 0 and chosen:
            break
        chosen.append(owner)
    return chosen


def sampled_history(shards: Shards, most_samples: int | None = None) -> History:
    """The series of the `sampled_owners`."""
    owners = set(sampled_owners(shards, most_samples))
    keys = (each.facts.key for each in shards.extents)
    return shards.load(key for key in keys if owner_of(key.resource_id) in owners)


def at_most(most: int, count: int) -> Ints:
    """Row numbers, in order. The seed is fixed, so that the same input gives the same plan."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
