"""Readings between default intervals, at a granularity that the policy lacks."""

import pytest
from gnocchi.storage import AggregationDoesNotExist

from gnocchi_tiered.frames import CUMULATIVE, DELTA, GAUGE
from tests.support.gnocchi_store import DAY, HOUR, START


@pytest.fixture(params=["in the log", "compacted"])
def read(request, pair):
    """Gives readings by the minute, and returns a reader of points by the minute."""

    def give(kind, readings):
        for minute, value in readings:
            pair.poll(START + 60 * minute, {"a": value}, is_fast=bool(minute % 5), kind=kind)
        if request.param == "compacted":
            pair.ours.compact()
        pair.check()
        return lambda method="mean", size=60, **query: {
            (time - START + 7) // 60: value
            for time, value in pair.ours.read("a", method, size, **query)
        }

    return give


def test_a_gauge_holds_and_nothing_follows_the_newest(read):
    points = read(GAUGE, [(0, 1), (2, 9), (3, 4), (5, 2), (7, 3)])

    assert points() == {0: 1, 1: 1, 2: 9, 3: 4, 4: 4, 5: 2, 6: 2, 7: 3}
    assert points(size=120) == {0: 1, 2: 6.5, 4: 3, 6: 2.5}
    assert points(start=START + 240, stop=START + 300) == {4: 4, 5: 2}
    assert points("sum", resample=300) == {0: 19, 5: 7}


def test_a_counter_follows_the_straight_line(read):
    points = read(CUMULATIVE, [(0, 100), (3, 130), (4, 630), (5, 640)])

    assert points() == {0: 100, 1: 110, 2: 120, 3: 130, 4: 630, 5: 640}
    assert points("rate:mean") == {1: 10, 2: 10, 3: 10, 4: 500, 5: 10}
    assert points("rate:mean", start=START + 120, stop=START + 121) == {2: 10}


def test_a_delta_is_not_filled_in_as_that_would_add_to_its_sum(read):
    assert read(DELTA, [(0, 1), (3, 4), (5, 2)])("sum") == {0: 1, 3: 4, 5: 2}


def test_those_that_come_after_a_later_default_one_was_compacted_are_kept(pair, read):
    read(GAUGE, [(0, 1), (5, 2)])
    pair.ours.compact()

    points = read(GAUGE, [(2, 9), (3, 4)])

    assert points() == {0: 1, 1: 1, 2: 9, 3: 4, 4: 4, 5: 2}


def test_they_last_as_long_as_the_finest_granularity(read):
    month = 30 * DAY // 60

    points = read(GAUGE, [(0, 1), (1, 2), (10, 3), (11, 4), (month + 5, 5)])

    assert points(stop=START + HOUR) == {10: 3, 11: 4}


def test_a_count_shows_only_what_was_read(read):
    assert read(GAUGE, [(0, 1), (3, 4), (5, 2)])("count") == {0: 1, 3: 1, 5: 1}


def test_a_missed_poll_and_a_counter_s_reset_are_gaps(read):
    points = read(CUMULATIVE, [(0, 100), (10, 200), (12, 220), (15, 5)])

    assert points() == {0: 100, 10: 200, 11: 210, 12: 220, 15: 5}


def test_a_clock_that_steps_back_adds_nothing_until_it_has_caught_up(read):
    points = read(CUMULATIVE, [(60, 10), (61, 20), (1, 30), (2, 40), (62, 50)])

    assert points() == {60: 10, 61: 20, 62: 50}


@pytest.mark.parametrize("size", [1, 90, 600, 2 * HOUR])
def test_only_whole_ticks_under_the_default_interval_are_offered(read, size):
    with pytest.raises(AggregationDoesNotExist):
        read(GAUGE, [(0, 1), (1, 2)])(size=size)


def test_a_metric_that_came_by_stocks_calls_has_none(pair):
    pair.post("a", [(START, 1)])

    with pytest.raises(AggregationDoesNotExist):
        pair.ours.read("a", size=60)
