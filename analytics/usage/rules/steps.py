"""The time between two readings, and what accrued in it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from analytics.usage.amounts import SECOND
from analytics.usage.rules.readings import Reading, ReadingLabels, Span
from ceilometer_tiered.core.times import HOUR, MINUTE

# The default keep-alive, and a little for a late notification.
LONGEST_HOLD = (HOUR + MINUTE) * SECOND


class Step(NamedTuple):
    """A piece of the time from `since` to `until`, over all of which `total` accrues evenly.

    The total is a counter's rise, or a gauge's level times the time. None is unknown.
    """

    start: int
    end: int
    labels: ReadingLabels
    covered: bool
    total: int | None
    since: int
    until: int
    marks: int = 0
    # A size that holds by its resource's lifetime. It counts as a sample would, for `max`.
    level: int | None = None

    def between(self, start: int, end: int) -> int:
        """The share of this time. Both ends are rounded from `since`, so shares add up exactly."""
        total, length = self.total or 0, self.until - self.since
        if end - start == length:
            return total
        return total * (end - self.since) // length - total * (start - self.since) // length


def unknown(start: int, end: int, labels: ReadingLabels, marks: int) -> Step:
    """Time in which the resource lived, and for which nothing is billed."""
    return Step(start, end, labels, False, None, start, end, marks)


def is_on_time(before: Reading, wait: int, after: Reading) -> bool:
    """Whether no sample can be missing in a wait of this length."""
    wait *= 2
    return wait <= 3 * SECOND * before.labels.interval or wait <= 3 * SECOND * after.labels.interval


def longest_hold(reading: Reading) -> int:
    """The longest wait that is no gap: an hour, or one missed poll if that is longer."""
    return max(LONGEST_HOLD, one_missed_poll(reading))


def one_missed_poll(reading: Reading) -> int:
    return 5 * SECOND * reading.labels.interval // 2


def labels_of_step(reading: Reading, other: Reading) -> ReadingLabels:
    """The labels of a step, which is an estimate if either end is."""
    if other.labels.estimated:
        return reading.labels._replace(estimated=True)
    return reading.labels


def pieces_between(before: Reading, after: Reading) -> Sequence[tuple[int, int, bool]]:
    """The start and end of each piece of the wait, and whether it is covered."""
    if before.time == after.time:
        return []
    if is_on_time(before, after.time - before.time, after):
        return [(before.time, after.time, True)]
    skipped = _skipped(before, after)
    cuts = sorted({before.time, after.time, *(time for span in skipped for time in span)})
    return [(a, b, any(low <= a < high for low, high in skipped)) for a, b in pairwise(cuts)]


def _skipped(before: Reading, after: Reading) -> list[Span]:
    # The agent stamps a sample a little before or after the time that the next note gives it.
    near = before.time + after.labels.interval * SECOND // 2
    spans = [(before.time if a < near else a, min(b, after.time)) for a, b in after.skipped]
    return [(a, b) for a, b in spans if a < b]
