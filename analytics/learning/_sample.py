"""A part of the fleet that is small enough to replay."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from analytics.history._series import History
from analytics.history._shards import Shards
from ceilometer_tiered._core.series import SeriesKey, owner_of

_MOST_SAMPLES = 6_000_000


def sampled_owners(shards: Shards, most_samples: int | None = None) -> list[str]:
    """Whole owners, since siblings wake each other, in the order of their hash. At least one."""
    ticks: Counter[str] = Counter()
    for each in shards.extents:
        key = each.facts.key
        ticks[owner_of(key.resource_id)] += (each.last - each.first) // shards.steps[key.meter] + 1
    chosen: list[str] = []
    room = most_samples or _MOST_SAMPLES
    for owner in sorted(ticks, key=lambda o: hashlib.sha256(o.encode(errors="replace")).digest()):
        room -= ticks[owner]
        if room < 0 and chosen:
            break
        chosen.append(owner)
    return chosen


def sampled_history(shards: Shards, most_samples: int | None = None) -> History:
    """The series of the `sampled_owners`."""
    owners = set(sampled_owners(shards, most_samples))
    keys = (each.facts.key for each in shards.extents)
    chosen = dict.fromkeys(key for key in keys if owner_of(key.resource_id) in owners)
    return [series for part in shards.map_with(_whole, chosen, "sampling") for series in part]


def _whole(history: History, _: Mapping[SeriesKey, None]) -> History:
    return history
