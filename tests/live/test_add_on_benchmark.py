"""The add-on's benchmark. It needs no server here, but it imports the live stack."""

import numpy as np

from analytics.history.series import SeriesHistory
from benchmarks.gnocchi_add_on import COUNTERS, METERS, STEP, Case, record, stock_meters
from ceilometer_tiered.core import Facts, Kind, SeriesKey

START = 1_704_067_200


def test_each_ticks_messages_are_recorded_with_all_of_stocks_meters():
    times = np.arange(START - 2 * STEP, START + 3 * STEP, STEP)
    trace = [
        SeriesHistory(Facts(SeriesKey("vm", gauge)), Kind.GAUGE, times, np.ones(len(times)))
        for gauge in {"memory.usage", *(gauge for gauge, _ in COUNTERS.values())}
    ]
    case = Case("stock", "", has_plan=False)

    record(case, stock_meters(trace, 1), None, START, ticks=2)

    sent = [
        sorted(sample["counter_name"] for message in tick for sample in message["samples"])
        for tick in case.ticks
    ]
    assert sent == [sorted(METERS)] * (case.warm_up + 2)
