import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from analytics.history._servers.gnocchi.steady import spans_around, steady_spans, with_steady
from analytics.history.series import Points
from ceilometer_tiered.core.times import DAY

STEP = 60
SLOTS = st.sets(st.integers(0, 8 * DAY // STEP - 1), max_size=4)


@given(changes=SLOTS, gaps=SLOTS, start=st.integers(0, DAY), end=st.integers(7 * DAY, 8 * DAY))
def test_leaving_steady_days_out_loses_no_point_and_invents_none(changes, gaps, start, end):
    times = np.arange(0, 8 * DAY, STEP)
    values = np.isin(times // STEP, list(changes)).cumsum().astype(float)
    there = ~np.isin(times // STEP, list(gaps)) & (times >= start) & (times < end)
    times, values = times[there], values[there]
    repeats = np.bincount(times[1:] // DAY, np.diff(values) == 0)
    steady = steady_spans(Points(np.arange(len(repeats)) * DAY, repeats), STEP, end)
    sent = sum(
        (times >= first) & (times < last) for first, last in spans_around(steady, start, end)
    )
    whole = with_steady(Points(times[sent > 0], values[sent > 0]), steady, STEP)
    if whole is None:
        assert any(first // STEP - 1 in gaps or first - STEP < start for first, _ in steady)
    else:
        assert np.array_equal(whole, (times, values))


def test_only_whole_days_of_repeats_are_steady():
    repeats = Points(np.arange(5) * DAY, np.array([1439, 1440, 1440, 1439, 1440]))
    assert steady_spans(repeats, STEP, 5 * DAY - 1) == ((DAY, 3 * DAY),)
