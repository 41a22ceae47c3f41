"""What an agent saw, against what a reader gets from Gnocchi."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ceilometer_tiered.core.restore import Sink
from ceilometer_tiered.delivery import SeenSeries, TrueReading

# A point's time may differ from its reading's by this share of an interval.
_JITTER = 0.25
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Comparison:
    compared: int = 0
    missing: int = 0
    wrong: int = 0


def due_readings(series: SeenSeries, sink: Sink, latest: float) -> list[TrueReading]:
    """Those that had left the agent by this time, for this sink."""

    def left(reading: TrueReading) -> float | None:
        if sink.fill and series.in_heartbeat:
            return reading.time
        is_dropped = reading.sent != reading.time and not sink.restores(series.meter)
        return None if is_dropped else reading.sent

    return [each for each in series.readings if (at := left(each)) is not None and at <= latest]


def compare(
    due: Sequence[TrueReading],
    interval: int,
    granularity: float,
    means: Mapping[float, float],
    with_values: bool,
) -> Comparison:
    """`means` has Gnocchi's answer for each bucket of this granularity, by its start."""
    jitter = _JITTER * interval
    buckets: dict[float, list[TrueReading]] = defaultdict(list)
    missing = 0
    for reading in due:
        first, last = ((reading.time + by) // granularity for by in (-jitter, jitter))
        missing += not any(first <= start / granularity <= last for start in means)
        # Near a boundary, it is not known which readings a bucket has.
        with_values &= first == last
        buckets[first * granularity].append(reading)
    # The first bucket may also have another host's reading, or one from before a restart.
    whole = [
        (means[start], readings)
        for start, readings in list(buckets.items())[1:]
        if with_values and start in means and len(readings) == granularity / interval
    ]
    return Comparison(len(due), missing, sum(_is_wrong(*each) for each in whole))


def _is_wrong(mean: float, readings: list[TrueReading]) -> bool:
    allowed = [each.allowed for each in readings if each.allowed is not None]
    truth = fmean(each.value for each in readings)
    return len(allowed) == len(readings) and (
        abs(mean - truth) > fmean(allowed) + _ROUNDING * abs(truth)
    )
