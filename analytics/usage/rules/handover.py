"""One account of a series that several hosts, or a backfill, have reported on."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from analytics.usage.amounts import SECOND
from analytics.usage.marks import Mark
from analytics.usage.rules.readings import Reading, label_sets_of
from analytics.usage.rules.steps import Step, is_on_time
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import HOUR

# No rule here looks further than this, so the ledger can fold a little at a time.
NEARBY = 2 * HOUR * SECOND


def is_plain(readings: Sequence[Reading]) -> bool:
    """Whether none of these rules has anything to do."""
    sorts = {(each.host, each.bare, each.estimated) for each in label_sets_of(readings)}
    return len(sorts) <= 1 and not any(estimated for _, _, estimated in sorts)


def completed(readings: Sequence[Reading]) -> Sequence[Reading]:
    """The readings less estimates near samples. One with no metadata inherits host and flavor."""
    if is_plain(readings):
        return readings
    real = [reading.time for reading in readings if not reading.labels.estimated]
    kept = [r for r in readings if not (r.labels.estimated and _is_near_any(r, real))]
    return kept[:1] + [_inheriting(before, reading) for before, reading in pairwise(kept)]


def from_one_host(readings: Sequence[Reading]) -> Sequence[Reading]:
    """A gauge's readings. While two hosts report it, the first by name counts."""
    if len({labels.host for labels in label_sets_of(readings)}) < 2:
        return readings
    hosts = by_host(readings)
    return [
        reading
        for reading in readings
        if reading.labels.kind == Kind.DELTA
        or (reading.labels.notified and reading.labels.meaning)
        or not any(host < reading.labels.host and _spans(hosts[host], reading) for host in hosts)
    ]


def _is_near_any(estimate: Reading, times: Sequence[int]) -> bool:
    near = min(estimate.labels.interval * SECOND, NEARBY)
    return bisect_left(times, estimate.time - near + 1) < bisect_left(times, estimate.time + near)


def _inheriting(before: Reading, reading: Reading) -> Reading:
    if not reading.labels.bare or reading.time - before.time > NEARBY:
        return reading
    given = before.labels
    labels = reading.labels._replace(host=given.host, flavor=given.flavor, metadata=given.metadata)
    return reading._replace(labels=labels)


def by_host(readings: Sequence[Reading]) -> dict[str, list[Reading]]:
    hosts = defaultdict(list)
    for reading in readings:
        hosts[reading.labels.host].append(reading)
    return hosts


def _spans(own: Sequence[Reading], other: Reading) -> bool:
    """Whether a host was reporting at the time of another's reading."""
    place = bisect_left(own, other.time, key=lambda reading: reading.time)
    if place < len(own) and own[place].time == other.time:
        return True
    if not 0 < place < len(own):
        return False
    before, after = own[place - 1], own[place]
    return (
        is_on_time(before, after.time - before.time, after) and after.time - before.time <= NEARBY
    )


def fastest(overlapping: Iterable[Step]) -> Iterator[Step]:
    """The steps of several hosts' counters as one. At any moment the faster counts."""
    steps = sorted(overlapping, key=lambda step: step.start)
    active: list[Step] = []
    taken = 0
    for start, end in pairwise(sorted({time for s in steps for time in (s.start, s.end)})):
        while taken < len(steps) and steps[taken].start <= start:
            active.append(steps[taken])
            taken += 1
        if active := [step for step in active if step.end > start]:
            covered = any(step.covered for step in active)
            chosen = max(active, key=_rate)
            rising = sum(1 for step in active if step.total)
            marks = chosen.marks | (Mark.HANDOVER if rising > 1 else 0)
            yield chosen._replace(start=start, end=end, covered=covered, marks=marks)


def _rate(step: Step) -> tuple[Fraction, str, int]:
    rate = Fraction(-1 if step.total is None else step.total, step.until - step.since)
    return rate, step.labels.host, step.since
