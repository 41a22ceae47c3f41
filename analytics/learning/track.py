"""What an agent did with one recorded series, and what a reader of the store then sees."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from analytics.common.arrays import Floats, Ints, Letters, Mask
from analytics.history.grid import RegularSeries
from analytics.learning.engine import CORE_DIGEST, Records
from analytics.learning.jit import compiled
from ceilometer_tiered.core import Kind, decisions, score


class Shown(NamedTuple):
    """By cell: the true level, the level that a reader sees, and the value sent, if any."""

    levels: Floats
    shown: Floats
    sent: Floats


@dataclass(frozen=True, eq=False)
class Track:
    """Why each cell of a series was read, or 0. Those before `start` were only learned from."""

    series: RegularSeries
    start: int
    causes: Letters
    # Each grain of aggregated storage, by the cell from which it held.
    grains: dict[int, float] = field(default_factory=dict)

    @property
    def read(self) -> Mask:
        return np.asarray(self.causes > 0)

    @property
    def is_aggregated(self) -> bool:
        return any(self.grains.values())

    def values(self) -> Floats:
        """A delta is played as its running total, which gives the same rates."""
        values = self.series.values
        if self.series.kind is not Kind.DELTA:
            return values
        return np.where(np.isnan(values), np.nan, np.nancumsum(values))

    def sent(self) -> Floats:
        """The store's value for each cell that was read, and for all before the split."""
        values = self.values()
        sent = np.where(self.read, values, np.nan)
        sent[: self.start] = values[: self.start]
        if self.is_aggregated:
            grains = np.zeros(len(sent))
            for cell, grain in sorted(self.grains.items()):
                grains[cell:] = grain
            _aggregate(sent[self.start :], grains[self.start :], self.series.kind is not Kind.GAUGE)
        return sent

    def stored(self) -> Mask:
        """Where a value is kept: under aggregated storage, only where it has changed."""
        if not self.is_aggregated:
            return self.read
        sent, stored = self.sent(), self.read
        known = np.flatnonzero(~np.isnan(sent))
        stored[known[1:][sent[known[1:]] == sent[known[:-1]]]] = False
        return stored

    def readings(self) -> Shown:
        series, sent = self.series, self.sent()
        levels, shown = series.levels(), np.empty(len(sent))
        _show(levels, sent, shown, self.values(), series.times, series.kind is not Kind.GAUGE)
        return Shown(levels, shown, sent)

    def count(self, tally: Records, readings: Shown, tolerance: float) -> None:
        """Add the played cells to the one record of a `Tally`."""
        _count(tally, *readings, self.start, tolerance, self.is_aggregated)

    def overlap(self, ticks: range) -> tuple[slice, slice]:
        """The played cells that fall in these ticks, and the places among them that they have."""
        offset = self.series.first
        first = max(offset + self.start, ticks.start)
        end = max(min(self.series.end, ticks.stop), first)
        return slice(first - offset, end - offset), slice(first - ticks.start, end - ticks.start)


def _build(core: int) -> tuple[Callable[..., int], ...]:
    @compiled()
    def aggregate(values: Floats, grains: Floats, cumulative: bool) -> int:
        before = sent = np.nan
        for cell, value in enumerate(values):
            if value == value:
                grain = grains[cell]
                kept = decisions.stored_value(value, before, sent, grain or 1.0, cumulative)
                before, sent = value, kept if grain else value
                values[cell] = sent
        return core

    @compiled()
    def show(levels: Any, sent: Any, shown: Any, values: Any, times: Ints, counts: bool) -> int:
        if counts:
            score.show_counter(levels, sent, shown, values, times)  # type: ignore[arg-type]
        else:
            score.show_gauge(levels, sent, shown)
        return core

    @compiled()
    def count(
        tally: Any, levels: Any, shown: Any, sent: Any, start: int, limit: float, held: bool
    ) -> int:
        score.count(tally[0], levels, shown, sent, start, limit, held)
        return core

    return aggregate, show, count


_aggregate, _show, _count = _build(CORE_DIGEST)
