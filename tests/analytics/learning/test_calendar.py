from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analytics.learning.calendar import WeekCalendar
from ceilometer_tiered.core.times import HOUR, parse_time


@pytest.mark.parametrize(
    ("zone", "time", "week_day_slot"),
    [
        ("UTC", "2024-03-24T23:59:59Z", (0, 6, 95)),
        ("UTC", "2024-03-25T00:00:00Z", (1, 0, 0)),
        ("Pacific/Auckland", "2024-03-24T10:59:59Z", (0, 6, 95)),
        ("Pacific/Auckland", "2024-03-24T11:00:00Z", (1, 0, 0)),
        ("America/Los_Angeles", "2024-03-25T06:59:59Z", (0, 6, 95)),
        ("Asia/Kathmandu", "2024-03-24T18:15:00Z", (1, 0, 0)),
        ("Europe/Amsterdam", "2024-03-31T00:59:59Z", (1, 6, 7)),
        ("Europe/Amsterdam", "2024-03-31T01:00:00Z", (1, 6, 12)),
        ("Europe/Amsterdam", "2024-03-31T22:00:00Z", (2, 0, 0)),
    ],
)
def test_weeks_run_from_monday_to_sunday_on_the_zones_clock(zone, time, week_day_slot):
    calendar = WeekCalendar(parse_time("2024-03-20"), parse_time("2024-04-03"), ZoneInfo(zone), 900)
    (slot,) = calendar.slots_of(np.array([parse_time(time)]))
    assert calendar.shape == (3, 7, 96)
    assert np.unravel_index(slot, calendar.shape) == week_day_slot


@pytest.mark.parametrize(
    ("zone", "start", "step", "expected"),
    [
        ("UTC", "2024-03-31T00:00Z", 1800, [2, 6, np.nan, np.nan, np.nan]),
        ("UTC", "2024-03-31T00:00Z", 7200, [1, 1, 3, 3, 5]),
        ("Europe/Amsterdam", "2024-03-31T00:00+01:00", HOUR, [1, 3, np.nan, 5, 7]),
        ("Europe/Amsterdam", "2024-10-27T00:00+02:00", HOUR, [1, 3, 6, np.nan, np.nan]),
    ],
    ids=["short steps", "long steps", "a skipped hour", "a repeated hour"],
)
def test_each_slot_has_the_mean_of_the_samples_that_cover_it(zone, start, step, expected):
    first = parse_time(start)
    calendar = WeekCalendar(first, first + 4 * step, ZoneInfo(zone), HOUR)
    means = calendar.mean_by_slot(first // step, step, np.array([1.0, 3, 5, 7]))
    np.testing.assert_array_equal(means[0, 6, :5], expected)
