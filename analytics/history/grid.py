"""Series on a regular grid, where a gap is NaN and never a value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analytics.common.arrays import Floats, Ints
from analytics.history.series import Points, SeriesHistory
from ceilometer_tiered.core import Facts, Kind, TieredError
from ceilometer_tiered.core.times import format_time

# Ten years at 60 s. Past this, a stray timestamp is far likelier than real history.
_MOST_CELLS = 5_300_000


@dataclass(frozen=True, eq=False)
class RegularSeries:
    """A series on its grid.

    Cell i is tick number first + i. `times` holds when each sample was really taken.
    """

    facts: Facts
    kind: Kind
    step: int
    first: int
    times: Ints
    values: Floats

    @property
    def end(self) -> int:
        return self.first + len(self.values)

    def points(self, cells: slice) -> Points:
        return Points(self.times[cells], self.values[cells])

    def levels(self) -> Floats:
        """What the series is judged by: a gauge's value, or else its rate per second.

        A counter has no rate after a gap or a reset.
        """
        if self.kind is Kind.GAUGE:
            return self.values
        if self.kind is Kind.DELTA:
            return self.values / self.step
        increase = np.diff(self.values, prepend=np.nan)
        increase[increase < 0] = np.nan
        rates: Floats = increase / np.maximum(np.diff(self.times, prepend=0), 1)
        return rates


def usual_steps(fleet: Sequence[tuple[str, int | None, int]]) -> dict[str, int]:
    """The step that most of each meter's samples have, from each series' meter, step and size."""
    seen: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for meter, step, samples in fleet:
        if step is not None:
            seen[meter].append((step, samples))
    if not seen:
        raise TieredError("no series has two samples", "Give a longer history")
    steps = {meter: _weighted_median(pairs) for meter, pairs in seen.items()}
    fallback = min(steps.values())
    return {meter: steps.get(meter, fallback) for meter, _, _ in fleet}


def regularise(series: SeriesHistory, step: int) -> RegularSeries:
    # Once each, as they may be read from a file.
    times, values = series.times, series.values
    start, end = int(times[0]), int(times[-1])
    # Learning regularises a series in each of its passes, so the usual case has a quick way.
    if end - start < _MOST_CELLS * step and _is_punctual(times, step):
        tick = int(_cells_around(times[:1], start % step, step)[0])
        if end - start >= len(times) * step:
            times, values = _with_gaps((times - start) // step, times, values)
        return RegularSeries(series.facts, series.kind, step, tick, times, values)
    cells = _cells(times, step)
    first = int(cells[0])
    size = int(cells[-1]) - first + 1
    if size > _MOST_CELLS:
        raise TieredError(
            f"{series.key} runs from {format_time(start)} to {format_time(end)}, "
            f"over {_MOST_CELLS:,} steps of {step} s",
            "Remove any stray timestamp, or give a shorter history",
        )
    if size != len(cells) or (np.diff(cells) != 1).any():
        cells -= first
        newest = np.append(np.diff(cells) > 0, True)
        if series.kind is Kind.DELTA:
            values = np.asarray(np.bincount(cells, values)[cells], float)
        times, values = _with_gaps(cells[newest], times[newest], values[newest])
    return RegularSeries(series.facts, series.kind, step, first, times, values)


def _is_punctual(times: Ints, step: int) -> bool:
    waits = np.diff(times)
    return not (waits[waits != step] % step).any()


def _with_gaps(cells: Ints, times: Ints, values: Floats) -> tuple[Ints, Floats]:
    all_times, all_values = np.zeros(cells[-1] + 1, np.int64), np.full(cells[-1] + 1, np.nan)
    all_times[cells], all_values[cells] = times, values
    return all_times, all_values


def _cells_around(times: Ints, phase: int, step: int) -> Ints:
    # A sample that comes just before a tick belongs to it.
    offset = phase - step if phase > 0.9 * step else phase
    return (times - offset + step // 2) // step


def _cells(times: Ints, step: int) -> Ints:
    cells = _cells_around(times, _usual_phase(times, step), step)
    if np.diff(cells).all():
        return cells
    # A restarted agent polls at a new phase, which can lie right on the edge between two cells.
    other = _cells_around(times, (_quietest_phase(times, step) + step // 2) % step, step)
    return max(cells, other, key=lambda each: np.count_nonzero(np.diff(each)))


def _usual_phase(times: Ints, step: int) -> int:
    """How long after a multiple of the step samples usually come, so that jitter skips no cell."""
    angles = times[:: max(1, len(times) // 256)] % step * (2 * np.pi / step)
    return round(float(np.angle(np.exp(1j * angles).sum())) * step / (2 * np.pi)) % step


def _quietest_phase(times: Ints, step: int) -> int:
    phases = np.unique(times % step)
    widths = np.diff(phases, append=phases[0] + step)
    return int(phases[widths.argmax()] + (widths.max() + 1) // 2)


def _weighted_median(pairs: list[tuple[int, int]]) -> int:
    steps, weights = np.array(sorted(pairs)).T
    return int(steps[np.searchsorted(np.cumsum(weights), weights.sum() / 2)])
