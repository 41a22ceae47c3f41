"""History without the points that no poll produced. A restored point is not evidence."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.history.series.samples import History, SeriesHistory, usual_step
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.restore import PollRecord
from ceilometer_tiered.core.times import DAY

# A record may be on its way for this long. After that, the plugin is evidently off.
_LONGEST_DELAY = DAY
# Times fit in this many bits, so a series' number above them sorts all points in one array.
_TIME_BITS = 40
_NEVER = 1 << _TIME_BITS
# Fewer points than this say little about a step.
_ENOUGH = 12


def mask_history(history: History, records: Iterable[PollRecord]) -> History:
    """Keep the points in whose step the series was really read, and those that no record covers.

    Records may come in any order and overlap. A series that keeps no point is left out.
    """
    history = [series for series in history if len(series.times)]
    if not history:
        return []
    polls = _Polls(history)
    for record in records:
        polls.add(record)
    masked = (polls.mask(number, series) for number, series in enumerate(history))
    return [series for series in masked if len(series.times)]


class _Polls:
    """What the records have said so far. Its size follows the history's, not the records'."""

    def __init__(self, history: History) -> None:
        self._numbers = {series.key: number for number, series in enumerate(history)}
        self._bounds = np.cumsum([0, *(len(series.times) for series in history)])
        self._points = np.concatenate([s.times + n * _NEVER for n, s in enumerate(history)])
        # Seconds from each point to the first poll at or after it, and before the next point.
        self._waits = np.full(len(self._points), np.iinfo(np.int32).max, np.int32)
        self._first = np.full(len(history), _NEVER)
        self._last = np.full(len(history), -1)
        self._tick = np.full(len(history), _NEVER)
        self._is_delta = np.array([series.kind is Kind.DELTA for series in history])
        self._followed: dict[int, list[Ints]] = defaultdict(list)

    def add(self, record: PollRecord) -> None:
        known = [
            (number, bits)
            for key, bits in record.polled.items()
            if (number := self._numbers.get(key)) is not None
        ]
        if not known or not record.times:
            return
        ticks = np.array(record.times).astype(np.int64)
        numbers = np.array([number for number, _ in known])
        self._first[numbers] = np.minimum(self._first[numbers], ticks.min())
        self._last[numbers] = np.maximum(self._last[numbers], ticks.max())
        if len(ticks) > 1:
            self._tick[numbers] = usual_step(np.sort(ticks)) or _NEVER
        for number in numbers[self._is_delta[numbers]].tolist():
            self._followed[number].append(ticks)
        rows, columns = np.nonzero(_unpack([bits for _, bits in known], len(ticks)))
        polls = numbers[rows] * _NEVER + ticks[columns]
        points = np.searchsorted(self._points, polls, "right") - 1
        own = points >= self._bounds[numbers[rows]]
        waits = np.minimum(polls[own] - self._points[points[own]], np.iinfo(np.int32).max)
        np.minimum.at(self._waits, points[own], waits.astype(np.int32))

    def mask(self, number: int, series: SeriesHistory) -> SeriesHistory:
        first, last = int(self._first[number]), int(self._last[number])
        if last < 0:
            return series
        step = _true_step(series, first) or int(min(self._tick[number], DAY))
        read = self._waits[self._bounds[number] : self._bounds[number + 1]] < step
        if series.held:
            read = _allow_for_scraping(series.values, read)
        kept = read | (series.times + step <= first) | (series.times > last + _LONGEST_DELAY)
        values = series.values
        if series.kind is Kind.DELTA:
            values = _spread(series, read, np.concatenate(self._followed[number]), step)
        return replace(series, times=series.times[kept], values=values[kept], interval=step)


def _unpack(rows: list[int], width: int) -> Mask:
    size, ticks = (width + 7) // 8, (1 << width) - 1
    packed = b"".join((bits & ticks).to_bytes(size, "little") for bits in rows)
    table = np.frombuffer(packed, np.uint8).reshape(len(rows), size)
    return np.unpackbits(table, axis=1, count=width, bitorder="little").astype(bool)


def _true_step(series: SeriesHistory, first_record: int) -> int | None:
    """A series that is stored sparse shows its interval only before the plugin took it over."""
    before = series.between(None, first_record)
    steps = [series.step, before.step if len(before.times) >= _ENOUGH else None]
    return min((step for step in steps if step), default=None)


def _allow_for_scraping(values: Floats, read: Mask) -> Mask:
    """A poll late in a step is scraped in the next, and its own step still has the old value.

    It shows as a change just after a run of polls, and that run is moved on by one step.
    """
    edges = np.flatnonzero(np.diff(read, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    late = values[np.minimum(ends, len(values) - 1)] != values[ends - 1]
    moved = read.copy()
    moved[starts[late]] = False
    moved[ends[late]] = True
    return moved


def _spread(series: SeriesHistory, read: Mask, ticks: Ints, step: int) -> Floats:
    """Each polled delta as the mean over its own step and the skipped ones just before it."""
    times, values = series.times, series.values.copy()
    polled = np.flatnonzero(read)
    if not len(polled):
        return values
    origin = int(times[polled[0]])
    cells = (times - origin + step // 2) // step
    followed = np.unique((ticks - origin) // step)
    # A stretch goes back to the poll before, but not across a hole in the records.
    run_starts = followed[np.diff(followed, prepend=followed[0] - 2) > 1]
    runs = np.maximum(np.searchsorted(run_starts, cells[polled], "right") - 1, 0)
    starts = np.maximum(run_starts[runs], np.append(followed[0], cells[polled[:-1]] + 1))
    starts = np.minimum(starts, cells[polled])
    totals = values[polled]
    if not series.held:
        edges = np.column_stack([np.searchsorted(cells, starts), polled + 1]).ravel()
        totals = np.add.reduceat(np.append(values, 0), edges)[::2]
    values[polled] = totals / (cells[polled] - starts + 1)
    return values
