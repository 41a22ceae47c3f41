import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from analytics.history.series import SeriesHistory, mask_history, meter_steps
from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.restore import PollRecord

STEP = 300
KEY, OTHER = SeriesKey("vm", "m"), SeriesKey("other", "m")


def series(values, kind=Kind.GAUGE, key=KEY, **options):
    """A value of None is a step without a point."""
    steps = [step for step, value in enumerate(values) if value is not None]
    known = np.array([values[step] for step in steps], float)
    return SeriesHistory(Facts(key), kind, np.array(steps) * STEP, known, **options)


def record(first, polls, key=KEY, tick=STEP, phase=17.5):
    times = tuple(first * STEP + phase + n * tick for n in range(len(polls)))
    return PollRecord(times, {key: int(polls[::-1], 2)})


def kept(one, *records):
    [masked] = mask_history([one], iter(records))
    return dict(zip((masked.times // STEP).tolist(), masked.values.tolist(), strict=True))


def test_earlier_points_and_polled_ones_are_kept():
    assert list(kept(series([0] * 7), record(2, "01001"))) == [0, 1, 3, 6]


def test_a_hole_between_records_and_the_day_after_them_are_unknown():
    assert list(kept(series([0] * 296), record(4, "10"), record(0, "11"))) == [0, 1, 4, 294, 295]


def test_a_poll_by_either_of_two_agents_counts():
    assert list(kept(series([0] * 4), record(0, "1000"), record(0, "0010", phase=299))) == [0, 2]


def test_any_of_several_ticks_in_a_bucket_counts():
    assert list(kept(series([0] * 3), record(0, "000010000001000", tick=60))) == [0, 2]


def test_a_poll_whose_point_is_missing_vouches_for_no_other():
    assert list(kept(series([0, 0, 0, None, 0]), record(0, "10010"))) == [0]


def test_a_series_without_records_is_untouched_and_one_never_polled_is_left_out():
    other = series([0] * 3, key=OTHER)
    assert mask_history([series([0] * 3), other], [record(0, "000")]) == [other]


def test_hourly_polls_are_not_taken_for_an_hourly_meter():
    [masked] = mask_history([series([0] * 120)], [record(0, "100000000000" * 10)])
    assert np.diff(masked.times).tolist() == [3600] * 9
    assert meter_steps([masked.between(3600, None)]) == {"m": STEP}


def test_a_sparse_series_keeps_the_interval_that_it_had_before():
    [masked] = mask_history([series([0] * 12 + [0, None] * 40)], [record(12, "10" * 40)])
    assert masked.step == STEP


def test_a_delta_is_the_mean_over_the_skipped_ticks():
    polls = record(0, "110010")
    mean = {0: 5, 1: 7, 4: 4}
    assert kept(series([5, 7, 4, 4, 4, 1], Kind.DELTA), polls) == mean
    assert kept(series([5, 7, None, None, 12, 1], Kind.DELTA), polls) == mean
    assert kept(series([5, 7, 7, 7, 12, 12], Kind.DELTA, held=True), polls) == mean


def test_a_delta_is_not_spread_over_a_hole_in_the_records():
    deltas = series([5, 9, 9, 4, 4], Kind.DELTA)
    assert kept(deltas, record(0, "1"), record(3, "01")) == {0: 5, 4: 4}


def test_a_poll_that_is_scraped_a_step_late_is_kept_where_it_shows():
    polls = record(0, "1001100")
    assert kept(series([1, 1, 1, 8, 9, 9, 9], held=True), polls) == {0: 1, 3: 8, 4: 9}
    assert kept(series([1, 1, 1, 1, 8, 9, 9], held=True), polls) == {0: 1, 4: 8, 5: 9}


@given(
    st.lists(st.tuples(st.integers(0, 60), st.text("01", min_size=1, max_size=80), st.booleans()))
)
def test_each_series_keeps_just_what_its_own_records_allow(reports):
    records = [record(first, polls, OTHER if other else KEY) for first, polls, other in reports]
    masked = mask_history([series([0] * 100), series([0] * 100, key=OTHER)], records)
    found = {each.key: set((each.times // STEP).tolist()) for each in masked}
    for key in (KEY, OTHER):
        own = [(first, polls) for first, polls, other in reports if other == (key == OTHER)]
        polled = {first + n for first, polls in own for n, bit in enumerate(polls) if bit == "1"}
        earlier = set(range(min((first for first, _ in own), default=100)))
        assert found.get(key, set()) == (polled | earlier) & set(range(100))
