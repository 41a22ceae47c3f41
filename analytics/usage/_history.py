"""Usage from recorded history, by the ledger's own rules."""

import math
from collections.abc import Iterator
from fractions import Fraction

from analytics.history._series import SeriesHistory
from analytics.usage._calculations import find_calculation, quantity_of
from analytics.usage._calendar import Calendar, Period
from analytics.usage._exact import SECOND
from analytics.usage._readings import Method, Origin, Reading
from analytics.usage._tally import tally_periods
from ceilometer_tiered._core.times import HOUR


def readings_of(series: SeriesHistory, origin: Origin) -> list[Reading]:
    values = series.values if series.exact is None else series.exact
    return [
        Reading(time * SECOND, int(value) if value % 1 == 0 else value, origin)
        for time, value in zip(series.times.tolist(), values.tolist(), strict=True)
    ]


def compute(
    series: SeriesHistory, method: Method, period: Period, calendar: Calendar, interval: int | None
) -> Iterator[tuple[int, Fraction, int, float]]:
    """The start, quantity, samples and coverage of each period whose quantity is known."""
    readings = readings_of(series, Origin((method,), interval or series.step or HOUR, series.kind))
    bounds = calendar.bounds(period, int(series.times[0]), int(series.times[-1]) + 1)
    tallies = tally_periods(series.key, readings, method, bounds, reach=math.inf)
    for start, tally in sorted((start, tally) for (_, start), tally in tallies.items()):
        if (amount := tally.finished(find_calculation(method.calculation))) is not None:
            length = (calendar.end(period, start) - start) * SECOND
            yield start, quantity_of(amount, method), tally.samples, tally.covered / length
