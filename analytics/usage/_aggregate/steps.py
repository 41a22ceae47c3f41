"""What happened between readings: a gauge held, or a counter rose."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from analytics.usage._aggregate.readings import Reading, ReadingLabels, Span
from analytics.usage._exact import SECOND, amount_of
from ceilometer_tiered.core.times import HOUR, MINUTE

# The default keep-alive, and a little for a late notification.
_LONGEST_HOLD = (HOUR + MINUTE) * SECOND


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

    def between(self, start: int, end: int) -> int:
        """The share of this time. Both ends are rounded from `since`, so shares add up exactly."""
        total, length = self.total or 0, self.until - self.since
        if end - start == length:
            return total
        return total * (end - self.since) // length - total * (start - self.since) // length


def is_on_time(before: Reading, after: Reading) -> bool:
    """Whether no sample can be missing between the two."""
    wait = 2 * (after.time - before.time)
    return wait <= 3 * SECOND * before.labels.interval or wait <= 3 * SECOND * after.labels.interval


def hold(before: Reading, after: Reading) -> Iterator[Step]:
    since, until = before.time, after.time
    area = amount_of(before.value) * (until - since)
    for start, end, covered in _pieces(before, after):
        if covered or until - since < _LONGEST_HOLD:
            yield Step(start, end, _owner(before, after), covered, area, since, until)


def rise(before: Reading, after: Reading) -> Iterator[Step]:
    since, until = before.time, after.time
    total, owner = amount_of(after.value) - amount_of(before.value), _owner(before, after)
    pieces = _pieces(before, after)
    if total < 0 and owner.estimated and math.isclose(before.value, after.value):
        # Gnocchi keeps floats, and their rounding is no reset.
        total = 0
    elif total < 0:
        total, owner = max(amount_of(after.value), 0), _owner(after, before)
        if not any(covered for _, _, covered in pieces):
            # It was most likely switched off, and has only just started again.
            since = until - 1
            pieces = [(since, until, False)]
    for start, end, covered in pieces:
        yield Step(start, end, owner, covered, total if total or covered else None, since, until)


def _owner(reading: Reading, other: Reading) -> ReadingLabels:
    """The labels of a step, which is an estimate if either end is."""
    if other.labels.estimated:
        return reading.labels._replace(estimated=True)
    return reading.labels


def _pieces(before: Reading, after: Reading) -> Sequence[tuple[int, int, bool]]:
    if before.time == after.time:
        return []
    if is_on_time(before, after):
        return [(before.time, after.time, True)]
    skipped = _skipped(before, after)
    cuts = sorted({before.time, after.time, *(time for span in skipped for time in span)})
    return [(a, b, any(low <= a < high for low, high in skipped)) for a, b in pairwise(cuts)]


def _skipped(before: Reading, after: Reading) -> list[Span]:
    # The agent stamps a sample a little before or after the time that the next note gives it.
    near = before.time + after.labels.interval * SECOND // 2
    spans = [(before.time if a < near else a, min(b, after.time)) for a, b in after.skipped]
    return [(a, b) for a, b in spans if a < b]
