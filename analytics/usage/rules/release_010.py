"""The rules of release 0.1.0. They stay as they are, to audit and adjust the months it closed."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from analytics.usage.amounts import SECOND, amount_of
from analytics.usage.rules.handover import NEARBY, by_host, fastest
from analytics.usage.rules.readings import Reading
from analytics.usage.rules.steps import LONGEST_HOLD, Step, labels_of_step, pieces_between
from ceilometer_tiered.core.times import WEEK

_REACH = 2 * WEEK * SECOND


def first_holds(readings: Sequence[Reading]) -> Iterator[Step]:
    """A gauge's steps."""
    for before, after in pairwise(readings):
        since, until = before.time, after.time
        area = amount_of(before.value) * (until - since)
        for start, end, covered in pieces_between(before, after) if until - since <= _REACH else ():
            if covered or until - since < LONGEST_HOLD:
                yield Step(start, end, labels_of_step(before, after), covered, area, since, until)


def first_rises(readings: Sequence[Reading]) -> Iterator[Step]:
    """A counter's steps. Each host has its own counter, and at any moment the faster counts."""
    readings = list({(each.time, each.labels.host): each for each in readings}.values())
    hosts = by_host(readings)
    pairs = pairwise(readings) if len(hosts) < 2 else _pairs(readings, hosts)
    steps = (step for a, b in pairs if b.time - a.time <= _REACH for step in _rise(a, b))
    return steps if len(hosts) < 2 else fastest(steps)


def _rise(before: Reading, after: Reading) -> Iterator[Step]:
    since, until = before.time, after.time
    total, owner = amount_of(after.value) - amount_of(before.value), labels_of_step(before, after)
    pieces = pieces_between(before, after)
    if total < 0 and owner.estimated and math.isclose(before.value, after.value):
        # Gnocchi keeps floats, and their rounding is no reset.
        total = 0
    elif total < 0:
        total, owner = max(amount_of(after.value), 0), labels_of_step(after, before)
        if not any(covered for _, _, covered in pieces):
            # It was most likely switched off, and has only just started again.
            since = until - 1
            pieces = [(since, until, False)]
    for start, end, covered in pieces:
        yield Step(start, end, owner, covered, total if total or covered else None, since, until)


def _pairs(
    readings: Sequence[Reading], hosts: dict[str, list[Reading]]
) -> Iterator[tuple[Reading, Reading]]:
    """Each host's successive readings, and the handovers across time that those leave out."""
    linked_until: dict[int, int] = {}
    for own in hosts.values():
        for before, after in pairwise(own):
            if after.time - before.time <= NEARBY:
                linked_until[before.time] = max(after.time, linked_until.get(before.time, 0))
                yield before, after
    latest: dict[str, Reading] = {}
    reached = 0
    for before, after in pairwise(readings):
        latest[before.labels.host] = before
        reached = max(reached, before.time, linked_until.get(before.time, 0))
        if reached < after.time:
            same = latest.get(after.labels.host, before)
            yield (same if before.time - same.time <= NEARBY else before), after
