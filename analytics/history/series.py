"""The recorded samples of one series."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from analytics.common.arrays import Floats, Ints
from ceilometer_tiered.core import Facts, Kind, SeriesKey


class Points(NamedTuple):
    times: Ints
    values: Floats

    @classmethod
    def joined(cls, parts: Sequence["Points"]) -> "Points":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, rows: Any) -> "Points":
        return Points(self.times[rows], self.values[rows])


NO_POINTS = Points(np.empty(0, np.int64), np.empty(0, np.float64))


def overlay(layers: Sequence[Points]) -> Points:
    """Every time in any layer, in order. Where layers share a time, the later one wins."""
    times, values = Points.joined(layers)
    if (np.diff(times) > 0).all():
        return Points(times, values)
    times, last = np.unique(times[::-1], return_index=True)
    return Points(times, values[::-1][last])


@dataclass(frozen=True, eq=False)
class SeriesHistory:
    """One series' samples. Times are whole seconds and strictly increasing. Values are finite."""

    facts: Facts
    kind: Kind
    times: Ints
    values: Floats
    # The step, where the times would mislead because skipped ticks have been taken out.
    interval: int | None = None
    # Whether the source repeats the last value until the next poll, as Prometheus does.
    held: bool = False
    # The values as Python numbers, only where a float would round one, as it does above 2**53.
    exact: NDArray[np.object_] | None = None
    # As a file states it.
    unit: str | None = None

    def __post_init__(self) -> None:
        # `replace` copies every field, so numbers that belong to other values are dropped here.
        if self.exact is not None and not np.array_equal(self.exact.astype(float), self.values):
            object.__setattr__(self, "exact", None)

    @property
    def key(self) -> SeriesKey:
        return self.facts.key

    @property
    def size(self) -> int:
        return len(self.times)

    @property
    def step(self) -> int | None:
        """The usual seconds between samples."""
        return self.interval or usual_step(self.times)

    def between(self, start: int | None, end: int | None) -> Self:
        """The samples from the start up to, but not including, the end."""
        times = self.times
        return self._cut(slice(*(t if t is None else times.searchsorted(t) for t in (start, end))))

    def _cut(self, part: slice) -> Self:
        exact = None if self.exact is None else self.exact[part]
        return replace(self, times=self.times[part], values=self.values[part], exact=exact)


History = list[SeriesHistory]


def between(history: History, start: int | None, end: int | None) -> History:
    """The history in a span of time, without the series that have no sample in it."""
    return [part for series in history if (part := series.between(start, end)).size]


def span(history: History) -> tuple[int, int]:
    return min(int(s.times[0]) for s in history), max(int(s.times[-1]) for s in history)


# Resets are rare, so a counter rises at least this many times for each fall.
RISES_PER_FALL = 20


def rises_over_falls(fleet: Iterable[Floats]) -> int:
    """How many more rises there are than a counter would need."""
    steps = map(np.diff, fleet)
    return int(sum((each > 0).sum() - RISES_PER_FALL * (each < 0).sum() for each in steps))


# Intervals are set in round numbers of seconds. The roundest that fits is taken.
_ROUND = (60, 10, 5)
_MOST_ROUNDING = 0.03
_FINEST_GRID = 10
# Stamps are cut to whole seconds, so even a punctual poll can seem this far off.
_SLIP = 2
# This many equal waits, with hardly any other, are no accident.
_STEADY = 5


def usual_step(times: Ints) -> int | None:
    waits = np.diff(times)
    if not len(waits):
        return None
    # Most series are punctual, and need no sorting.
    if _is_steady(waits, guess := int(waits[len(waits) // 2])):
        return guess
    step, shortest = _commonest_step(waits), int(waits.min())
    near = np.abs(waits - step) <= _SLIP + _MOST_ROUNDING * step
    # With no usual wait, samples on a round grid are that grid with gaps.
    on_a_grid = not shortest % _FINEST_GRID and not (waits % shortest).any()
    return shortest if on_a_grid and near.mean() < 0.5 else step


def _commonest_step(waits: Ints) -> int:
    waits = _commonest(waits)
    middle = float(waits[(len(waits) - 1) // 2] + waits[len(waits) // 2]) / 2
    if not _is_steady(waits, middle):
        doubt = _SLIP + int(waits[-1] - waits[0]) / math.sqrt(len(waits))
        for unit in _ROUND:
            rounded = round(middle / unit) * unit
            if abs(rounded - middle) <= min(doubt, _MOST_ROUNDING * middle):
                return rounded
    return round(middle)


def _is_steady(waits: Ints, step: float) -> bool:
    return bool(np.count_nonzero(waits == step) >= max(_STEADY, 0.9 * len(waits)))


def _commonest(waits: Ints) -> Ints:
    """The largest group of similar waits, sorted. In a tie the shorter wins, as gaps only add."""
    waits = np.sort(waits)
    ends = np.searchsorted(waits, waits * 1.5)
    start = int(np.argmax(ends - np.arange(len(waits))))
    return waits[start : ends[start]]
