"""What an agent did with one recorded series."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.compute.arrays import Letters, Mask
from analytics.history.series import RegularSeries
from analytics.simulator._engine import LOOKED, POLLED, STORED, WITH_PREVIOUS
from ceilometer_tiered.core.plan import Relation


@dataclass(frozen=True, eq=False)
class Track:
    """What happened at each cell of a series. Those before `start` were only learned from."""

    series: RegularSeries
    start: int
    outcomes: Letters
    relation: Relation | None = None

    @classmethod
    def of(
        cls,
        series: RegularSeries,
        start: int,
        polled: Mask,
        stored: Mask,
        relation: Relation | None = None,
    ) -> Self:
        """The track of a series that was not watched."""
        return cls(series, start, (polled * POLLED | stored * STORED).astype(np.uint8), relation)

    @property
    def polled(self) -> Mask:
        """Where a stock pollster gave a sample: for a poll, or for a look that was sent."""
        return self._marked(POLLED)

    @property
    def looked(self) -> Mask:
        return self._marked(LOOKED)

    @property
    def stored(self) -> Mask:
        return self._marked(STORED)

    @property
    def delivered(self) -> Mask:
        """Where the store gets the true value, as a sample or in the note of the next one."""
        delivered = self.stored
        looks = np.flatnonzero(self.looked)
        if len(looks):
            previous = np.searchsorted(looks, np.flatnonzero(self._marked(WITH_PREVIOUS))) - 1
            delivered[looks[previous[previous >= 0]]] = True
            return delivered
        polls = np.flatnonzero(self.polled)
        sent = delivered[polls]
        # A note has the last poll that was held back, or all of them for a follower.
        carried = np.logical_or.accumulate(sent[::-1])[::-1] if self.relation else sent
        delivered[polls[:-1][carried[1:]]] = True
        return delivered

    def end_watched_spans(self, every: int, end: int) -> None:
        """An agent sends a series' last look when the next finds nothing. `end` is not played."""
        series, looks = self.series, np.flatnonzero(self.looked)
        following = looks + every - (series.first + looks) % every
        absent = np.append(np.isnan(series.values), True)[following.clip(max=len(series.values))]
        self.outcomes[looks[absent & (series.first + following < end)]] |= POLLED | STORED

    def _marked(self, bit: int) -> Mask:
        return (self.outcomes & bit).astype(bool)
