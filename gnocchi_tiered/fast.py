"""Answers at a granularity that is finer than the default interval, and that the policy lacks."""

from typing import Any

import numpy as np
from gnocchi import archive_policy
from numpy.typing import NDArray

from gnocchi_tiered import series
from gnocchi_tiered.frames import CUMULATIVE, DELTA
from gnocchi_tiered.series import Series, times


class TickItem(archive_policy.ArchivePolicyItem):  # type: ignore[misc]
    """A granularity that the API has lent to a policy, for one request."""


def is_lent(policy: Any, granularity: Any) -> bool:
    return any(
        isinstance(item, TickItem) and item.granularity == granularity for item in policy.definition
    )


def rising(entries: NDArray[Any], since: int) -> NDArray[Any]:
    """Without those taken while a clock that stepped back was catching up."""
    newest = np.maximum.accumulate(np.append(since, entries["time"]))
    kept: NDArray[Any] = entries[entries["time"] > newest[:-1]]
    return kept


def filled(readings: Series, kind: int, tick: int, interval: int) -> Series:
    """The readings, and a measure for each tick between two of them.

    A gauge holds, and a counter follows the straight line. A missed default poll is a gap, as is a
    counter's fall, and nothing follows the newest reading.
    """
    if kind == DELTA or len(readings) < 2:
        return readings
    at, values = times(readings), readings["values"]
    lengths, rises = np.diff(at, append=at[-1]), np.diff(values, append=values[-1])
    ticks = np.rint(lengths / tick).astype(np.int64).clip(min=1)
    ticks[(lengths > 1.5 * interval) | ((kind == CUMULATIVE) & ~(rises >= 0))] = 1
    last = np.repeat(np.arange(len(at)), ticks)
    step = np.arange(len(last)) - (np.cumsum(ticks) - ticks)[last]
    added = np.where((kind == CUMULATIVE) & (step > 0), rises[last] * step / ticks[last], 0)
    return series.make(at[last] + lengths[last] * step // ticks[last], values[last] + added)
