"""Series in temporary files, filed by a hash of their owner so that siblings come back together."""

import pickle
import secrets
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analytics.compute.arrays import Floats, Ints
from analytics.compute.scratch import using
from analytics.history.series import NO_POINTS, History, SeriesHistory
from ceilometer_tiered.core import Kind, SeriesKey, owner_of

SLOTS = 4096

_Packed = tuple[SeriesHistory, range | Ints, NDArray[np.floating], bool]


@dataclass(frozen=True, eq=False)
class Spill:
    """A file in the order of slots. `offsets` has where each starts, and `samples` its size."""

    path: Path
    offsets: Ints
    samples: Ints
    # For series whose kind could not be told until the whole fleet had been seen.
    kinds: Mapping[str, Kind] = field(default_factory=dict)


@dataclass(frozen=True)
class SpillRange:
    """The part of a spill that holds a range of slots."""

    path: Path
    start: int
    end: int
    kinds: Mapping[str, Kind]


@lru_cache(1 << 18)
def slot_of(resource_id: str) -> int:
    return zlib.crc32(owner_of(resource_id).encode(errors="replace")) % SLOTS


def divide(spills: Sequence[Spill], samples_each: int) -> list[list[SpillRange]]:
    """Ranges of slots of about that size, each as its stretches in the order of the spills."""
    samples = sum((spill.samples for spill in spills), np.zeros(SLOTS, np.int64))
    numbers = (np.cumsum(samples) - samples) // samples_each
    edges = np.append(np.flatnonzero(np.diff(numbers, prepend=-1)), SLOTS)
    groups: dict[int, list[SpillRange]] = defaultdict(list)
    for spill in spills:
        offsets = spill.offsets[edges]
        for group in np.flatnonzero(np.diff(offsets)).tolist():
            start, end = offsets[group : group + 2].tolist()
            groups[group].append(SpillRange(spill.path, start, end, spill.kinds))
    return [groups[number] for number in sorted(groups)]


def new_file(folder: Path) -> Path:
    """A new temporary file's path.

    A job that is run again writes a file of its own, so a dying worker can spoil nothing.
    """
    return folder / secrets.token_hex(8)


def write_series(folder: Path, history: History, untyped: Collection[SeriesKey] = ()) -> Spill:
    slots = defaultdict(list)
    for series in history:
        slots[slot_of(series.key.resource_id)].append(series)
    path = new_file(folder)
    sizes, samples = np.zeros((2, SLOTS), np.int64)
    with using(folder), path.open("wb") as file:
        for slot, members in sorted(slots.items()):
            packed = [_pack(series, series.key in untyped) for series in members]
            sizes[slot] = file.write(pickle.dumps(packed, pickle.HIGHEST_PROTOCOL))
            samples[slot] = sum(len(series.times) for series in members)
    return Spill(path, np.append(0, np.cumsum(sizes)), samples)


def read_series(stretch: SpillRange) -> History:
    history: History = []
    # Only this run wrote these pickles, in a folder that no other user can open.
    with using(stretch.path.parent), stretch.path.open("rb") as file:
        file.seek(stretch.start)
        while file.tell() < stretch.end:
            history += (_unpack(packed, stretch.kinds) for packed in pickle.load(file))
    return history


def narrowed(values: Floats) -> NDArray[np.floating]:
    """In half the room, if that changes no value."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values) else values


def _pack(series: SeriesHistory, untyped: bool) -> _Packed:
    times, waits = series.times, np.diff(series.times)
    punctual = len(waits) and (waits == waits[0]).all()
    return (
        replace(series, times=NO_POINTS.times, values=NO_POINTS.values, exact=None),
        range(times[0], times[-1] + 1, waits[0]) if punctual else times,
        narrowed(series.values),
        untyped,
    )


def _unpack(packed: _Packed, kinds: Mapping[str, Kind]) -> SeriesHistory:
    series, times, values, untyped = packed
    if isinstance(times, range):
        times = np.arange(times.start, times.stop, times.step)
    kind = kinds.get(series.key.meter, series.kind) if untyped else series.kind
    return replace(series, kind=kind, times=times, values=np.asarray(values, np.float64))
