"""Short series, with the figures worked out by hand from docs/replay.md."""

from math import nan

import pytest

from ceilometer_tiered.core.score import Tally, count, show_counter, show_gauge


def same(expected):
    return pytest.approx(expected, nan_ok=True)


def test_a_reader_holds_a_gauges_last_value_and_knows_the_first_after_a_gap():
    levels, shown = [1, 2, 3, nan, 5, 6], [0] * 6

    show_gauge(levels, [1, nan, 3, nan, nan, nan], shown)

    assert shown == same([1, 1, 3, nan, 5, 5])


def test_a_reader_spreads_a_counters_rise_and_knows_the_values_beside_a_gap():
    values = [0, 10, 40, 50, 80, nan, 200, 210, 240]
    levels, shown = [nan, 1, 3, 1, 3, nan, nan, 1, 3], [0] * 9
    sent = [0, nan, 40, nan, nan, nan, nan, nan, nan]

    show_counter(levels, sent, shown, values, range(100, 190, 10))

    assert shown == same([nan, 2, 2, 2, 2, nan, nan, 2, 2])


def tally_of(levels, sent, start=1, aggregated=False):
    shown, tally = list(levels), Tally()
    show_gauge(levels, sent, shown)
    count(tally, levels, shown, sent, start, 10, aggregated)
    return tally


def test_a_spike_between_two_reads_is_missed_and_its_end_is_seen():
    assert tally_of([50, 50, 90, 50, 50], [50, nan, nan, 50, nan]) == Tally(
        samples=4, reads=1, stored=1, wrong=1, stale=1, anomalies=2, missed=1, unseen=1
    )


def test_a_slow_drift_is_wrong_without_any_spike():
    assert tally_of([50, 56, 60, 62], [50, nan, nan, nan]) == Tally(samples=3, wrong=1, stale=1)


def test_a_read_that_is_stored_makes_the_level_fresh():
    assert tally_of([50, 90, 90], [50, 90, nan]) == Tally(2, 1, 1, anomalies=1)


@pytest.mark.parametrize(("aggregated", "stored"), [(False, 3), (True, 1)])
def test_only_aggregated_storage_drops_a_repeat(aggregated, stored):
    assert tally_of([50, 50, 50, 70], [50, 50, 50, 70], 1, aggregated).stored == stored


def test_steps_before_the_start_only_say_what_came_before():
    assert tally_of([90, 50, nan, 50], [90, nan, nan, nan], start=3) == Tally(samples=1)
    assert tally_of([10, 50, 90], [10, 50, 90], start=2) == Tally(1, 1, 1, anomalies=1)
