"""Usage from recorded history, by the ledger's own rules."""

import math
from collections.abc import Iterator
from fractions import Fraction

from analytics.history.series import SeriesHistory
from analytics.usage._aggregate.calculations import find_calculation, quantity_of
from analytics.usage._aggregate.periods import aggregate_periods
from analytics.usage._aggregate.readings import ChargeMethod, Reading, ReadingLabels
from analytics.usage._calendar import BillingCalendar, Period
from analytics.usage._exact import SECOND
from ceilometer_tiered.core.times import HOUR


def readings_of(series: SeriesHistory, labels: ReadingLabels) -> list[Reading]:
    values = series.values if series.exact is None else series.exact
    return [
        Reading(time * SECOND, int(value) if value % 1 == 0 else value, labels)
        for time, value in zip(series.times.tolist(), values.tolist(), strict=True)
    ]


def compute(
    series: SeriesHistory,
    method: ChargeMethod,
    period: Period,
    calendar: BillingCalendar,
    interval: int | None,
) -> Iterator[tuple[int, Fraction, int, float]]:
    """The start, quantity, samples and coverage of each period whose quantity is known."""
    readings = readings_of(
        series, ReadingLabels((method,), interval or series.step or HOUR, series.kind)
    )
    bounds = calendar.bounds(period, int(series.times[0]), int(series.times[-1]) + 1)
    aggregates = aggregate_periods(series.key, readings, method, bounds, reach=math.inf)
    for start, aggregate in sorted(
        (start, aggregate) for (_, start), aggregate in aggregates.items()
    ):
        if (amount := aggregate.finished(find_calculation(method.calculation))) is not None:
            length = (calendar.end(period, start) - start) * SECOND
            yield start, quantity_of(amount, method), aggregate.samples, aggregate.covered / length
