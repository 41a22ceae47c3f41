"""What a stock metricd that keeps up would write, worked out in memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gnocchi import carbonara

from gnocchi_tiered import series
from gnocchi_tiered.series import EMPTY, Series, nanoseconds, times

# An update can expire nothing if it writes nothing, so a few are tried, from the last.
_EXPIRIES_TRIED = 8


class Replay:
    """Starts from `window`, the measures that stock keeps for its back window.

    For each of the aggregations, `points` gets what stock would write, and `expired` the time
    before which it would delete. `accepted` gets the measures that it would not drop as too old.
    """

    def __init__(self, policy: Any, window: Series, aggregations: Iterable[Any]) -> None:
        self.window = window
        self.accepted = EMPTY
        self.points: dict[Any, Series] = dict.fromkeys(aggregations, EMPTY)
        self.expired: dict[Any, int] = {}
        sizes = [nanoseconds(each.granularity) for each in policy.definition]
        self._block = max(sizes)
        has_rate = any(method.startswith("rate:") for method in policy.aggregation_methods)
        self._back_window = policy.back_window + has_rate
        self._is_aligned = not any(self._block % size for size in sizes)

    @property
    def oldest_mutable(self) -> int:
        return int(self._first_block(int(times(self.window)[-1])))

    def one_by_one(self, measures: Series) -> None:
        """Each measure is an update of its own, in the order given."""
        if not len(measures):
            return
        last = times(self.window)[-1] if len(self.window) else -1
        newest = np.maximum.accumulate(np.concatenate(([last], times(measures))))
        # Stock cuts its window inside a bucket that does not divide the block.
        irregular = (times(measures) <= newest[:-1]) | (not self._is_aligned)
        if self._is_aligned and irregular.any():
            # A batch that comes again at once changes nothing.
            at, bits = times(measures), measures["values"].view(np.int64)
            again = (at[1:] == at[:-1]) & (at[1:] == newest[2:]) & (bits[1:] == bits[:-1])
            kept = np.append(True, ~again)
            measures, irregular = measures[kept], irregular[kept]
        start = 0
        for index in irregular.nonzero()[0].tolist():
            self._in_order(measures[start:index])
            self.together(measures[index : index + 1])
            start = index + 1
        self._in_order(measures[start:])

    def together(self, measures: Series) -> None:
        """One update, as in stock's `execute_data_processing`. The measures are sorted."""
        if not len(measures):
            return
        before = self.window
        taken = series.between(measures, self.oldest_mutable if len(before) else None)
        whole = series.overlay(before, taken)
        since = max(whole["timestamps"][0], measures["timestamps"][0])
        for aggregation in self.points:
            written = _written(whole, since, aggregation)
            self._write(aggregation, written)
            if len(before) and len(written):
                ends = np.array([times(before)[-1], times(whole)[-1]])
                if self._crossings(ends, aggregation):
                    self._expire(aggregation, written)
        self._move_on(whole, taken)

    def _in_order(self, measures: Series) -> None:
        """Many updates at once, each later than all before it."""
        if not len(measures):
            return
        whole, first = series.join(self.window, measures), len(self.window)
        for aggregation in self.points:
            granularity = aggregation.granularity
            size = nanoseconds(granularity)
            since = series.floor(int(times(measures)[0]), size)
            recent = series.between(whole, since - size)
            points = series.aggregate(recent, aggregation.method, granularity)
            self._write(aggregation, series.between(points, since))
            previous = max(first - 1, 0)
            for crossing in self._crossings(times(whole)[previous:], aggregation):
                index = previous + crossing
                written = _written(whole[: index + 1], whole["timestamps"][index], aggregation)
                if len(written):
                    self._expire(aggregation, written)
                    break
        self._move_on(whole, measures)

    def _write(self, aggregation: Any, points: Series) -> None:
        self.points[aggregation] = series.overlay(self.points[aggregation], points)

    def _move_on(self, whole: Series, accepted: Series) -> None:
        self.accepted = series.overlay(self.accepted, accepted)
        self.window = whole
        self.window = series.between(whole, self.oldest_mutable)

    def _first_block(self, newest: Any) -> Any:
        return series.floor(newest, self._block) - self._block * self._back_window

    def _crossings(self, at: Any, aggregation: Any) -> list[int]:
        """The last places where the back window enters a new split, and stock deletes old ones."""
        length = split_length(aggregation)
        if self._first_block(int(at[0])) // length == self._first_block(int(at[-1])) // length:
            return []
        places = np.flatnonzero(np.diff(self._first_block(at) // length)) + 1
        return [int(each) for each in places[::-1][:_EXPIRIES_TRIED]]

    def _expire(self, aggregation: Any, written: Series) -> None:
        if aggregation.timespan is not None:
            oldest = int(times(written)[-1]) - nanoseconds(aggregation.timespan)
            self.expired[aggregation] = oldest - oldest % split_length(aggregation)


def split_length(aggregation: Any) -> int:
    return nanoseconds(aggregation.granularity) * int(carbonara.SplitKey.POINTS_PER_SPLIT)


def _written(window: Series, since: Any, aggregation: Any) -> Series:
    start = carbonara.round_timestamp(since, aggregation.granularity)
    grouped = carbonara.GroupedTimeSeries(window, aggregation.granularity, start)
    with np.errstate(all="ignore"):
        points = carbonara.AggregatedTimeSerie.from_grouped_serie(grouped, aggregation)
    points.truncate()
    written: Series = points.ts
    return written
