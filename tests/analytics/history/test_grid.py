from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from analytics.history.grid import regularise
from analytics.history.series import SeriesHistory
from analytics.history.shards import as_shards
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError

T = 1705881600


def series(times, values=None, kind=Kind.GAUGE, meter="m"):
    values = np.arange(len(times)) if values is None else values
    facts = Facts(SeriesKey("a", meter))
    return SeriesHistory(facts, kind, T + np.array(times), np.array(values, float))


@pytest.mark.parametrize(
    ("waits", "step"),
    [
        ([], None),
        ([301], 300),
        ([299, 299], 300),
        ([298, 302, 298], 300),
        ([300, 301, 301] * 50, 300),
        ([301] * 5, 301),
        ([299, 301, 220, 300], 300),
        ([300, 600, 900], 300),
        ([86400, 301], 300),
        ([60] * 3 + [300] * 7, 300),
        ([59, 61, 61], 60),
        ([44, 46, 45], 45),
        ([7, 7], 7),
        ([1], 1),
    ],
)
def test_the_step_is_seen_through_jitter_and_gaps(waits, step):
    assert series(np.cumsum([0, *waits])).step == step


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-1, 1), min_size=2, max_size=60), st.integers(0, 299))
def test_jitter_at_any_phase_makes_no_gap(jitter, phase):
    jittered = series(np.arange(len(jitter)) * 300 + phase + jitter)
    assert as_shards([jittered]).steps == {"m": 300}
    assert_array_equal(regularise(jittered, 300).values, jittered.values)


@pytest.mark.parametrize("shift", [100, 149, 150, 151, 200])
@pytest.mark.parametrize("before", [50, 80])
def test_a_restart_at_a_new_phase_loses_no_sample(shift, before):
    times = np.arange(100) * 300 + np.resize([-1, 1, 0], 100)
    times[before:] += shift
    values = regularise(series(times), 300).values
    assert values[~np.isnan(values)].tolist() == list(range(100))
    assert len(values) <= 101


def test_a_meters_step_is_that_of_most_of_its_samples():
    fleet = [series([0, 60]), series([0, 300, 600, 900]), series([0], meter="lone")]
    assert as_shards(fleet).steps == {"m": 300, "lone": 300}
    with pytest.raises(TieredError, match="no series has two samples"):
        _ = as_shards([series([0])]).steps


def test_a_gap_is_unknown_and_not_filled():
    regular = regularise(series([0, 299, 1201], [1, 2, 3]), 300)
    assert regular.first == T // 300
    assert_array_equal(regular.values, [1, 2, nan, nan, 3])


@pytest.mark.parametrize(("kind", "merged"), [(Kind.GAUGE, 4), (Kind.DELTA, 6)])
def test_one_cell_takes_the_newest_gauge_or_the_sum_of_deltas(kind, merged):
    regular = regularise(series([0, 300, 310, 600], [1, 2, 4, 8], kind), 300)
    assert regular.values.tolist() == [1, merged, 8]


def test_a_counter_has_no_rate_after_a_reset_or_a_gap():
    counter = series([0, 301, 600, 900, 1500, 1800], [0, 602, 5, 305, 900, 900], Kind.CUMULATIVE)
    assert_array_equal(regularise(counter, 300).levels(), [nan, 2, nan, 1, nan, nan, 0])


def test_a_deltas_level_is_its_rate():
    assert regularise(series([0, 300], [600, 30], Kind.DELTA), 300).levels().tolist() == [2, 0.1]


def test_a_stray_timestamp_is_refused_before_it_fills_memory():
    with pytest.raises(TieredError, match="runs from 1970"):
        regularise(series([-T, 0, 60]), 60)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("phase", [0, 1, 149, 150, 270, 271, 299])
def test_punctual_series_take_a_quicker_way_to_the_same_grid(kind, phase):
    random = np.random.default_rng(phase)
    for ticks in ([7], [7, 8, 9], [7, 9], np.flatnonzero(random.random(600) < 0.7)):
        times = 300 * (5_000_000 + np.array(ticks)) + phase
        whole = SeriesHistory(Facts(SeriesKey("vm", "cpu")), kind, times, random.random(len(times)))
        quick = regularise(whole, 300)
        with mock.patch("analytics.history.grid._is_punctual", return_value=False):
            slow = regularise(whole, 300)
        assert quick.first == slow.first
        np.testing.assert_array_equal(quick.times, slow.times)
        np.testing.assert_array_equal(quick.values, slow.values)
