"""What a reader of the store gets wrong. Replay and previews compile this, and agents run it.

Each sequence has an entry for each step of one series, and NaN where there is none. A level is a
gauge's value or a counter's rate. docs/replay.md defines the figures.
"""

import math
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass

# A value that is held exactly at the tolerance is not wrong for its rounding.
_MARGIN, _LEAST_ERROR = 1.0001, 1e-9


@dataclass(slots=True)
class Tally:
    """Counts of samples. An anomaly, or spike, is a step past the tolerance."""

    samples: int = 0
    reads: int = 0
    # The reads whose value is kept: under aggregated storage, those that change it.
    stored: int = 0
    wrong: int = 0
    stale: int = 0
    anomalies: int = 0
    missed: int = 0
    unseen: int = 0


def show_gauge(
    levels: Sequence[float], sent: Sequence[float], shown: MutableSequence[float]
) -> None:
    """A reader sees the last value sent. The first after a gap is taken as known."""
    held = math.nan
    for step in range(len(levels)):
        if levels[step] != levels[step]:
            held = math.nan
        elif sent[step] == sent[step]:
            held = sent[step]
        elif held != held:
            held = levels[step]
        shown[step] = held


def show_counter(
    levels: Sequence[float],
    sent: Sequence[float],
    shown: MutableSequence[float],
    values: Sequence[float],
    times: Sequence[float],
) -> None:
    """A reader sees the mean rate between two values. Those beside a gap are taken as known."""
    last, last_value = 0, math.nan
    for step in range(len(levels)):
        value, level = sent[step], levels[step]
        ends = step + 1 == len(levels) or levels[step + 1] != levels[step + 1]
        if value != value and (ends or level != level):
            value = values[step]
        if level != level or last_value != last_value:
            shown[step] = level
        elif value == value:
            mean = (value - last_value) / max(times[step] - times[last], 1e-9)
            for each in range(last + 1, step + 1):
                shown[each] = mean
        else:
            continue
        last, last_value = step, value


def count(
    tally: Tally,
    levels: Sequence[float],
    shown: Sequence[float],
    sent: Sequence[float],
    start: int,
    tolerance: float,
    aggregated: bool,
) -> None:
    """Add the steps from `start` on. Those before it only say what came before."""
    before = newest = last_sent = math.nan
    first = max(start - 1, 0)
    while first and levels[first] != levels[first]:
        first -= 1
    for step in range(first, len(levels)):
        level, value = levels[step], sent[step]
        is_read = value == value
        is_stored = is_read and not (aggregated and value == last_sent)
        is_anomaly = abs(level - before) > tolerance
        before = level
        if is_read:
            last_sent = value
        if level != level:
            continue
        if is_stored or step < start:
            newest = level
        if step < start:
            continue
        is_wrong = abs(shown[step] - level) > tolerance * _MARGIN + _LEAST_ERROR
        tally.samples += 1
        tally.reads += is_read
        tally.stored += is_stored
        tally.wrong += is_wrong
        tally.stale += not abs(level - newest) <= tolerance
        tally.anomalies += is_anomaly
        tally.missed += is_anomaly and not is_read
        tally.unseen += is_anomaly and is_wrong
