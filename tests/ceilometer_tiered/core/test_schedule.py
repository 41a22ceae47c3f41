from hypothesis import given, settings
from hypothesis import strategies as st

from ceilometer_tiered.core.schedule import Schedule, Window, format_days, windows_over


def test_a_window_runs_from_sunday_night_into_monday():
    intervals = Schedule(3600, (Window((6,), 23 * 60, 60, 300),)).intervals()

    assert [minute for minute, every in enumerate(intervals) if every] == [
        *range(60),
        *range(10_020, 10_080),
    ]


def test_the_faster_of_overlapping_windows_wins():
    intervals = Schedule(3600, (Window((0,), 0, 2, 60), Window((0,), 1, 3, 600))).intervals()

    assert intervals[:4] == [60, 60, 600, 0]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=7 * 8, max_size=7 * 8))
def test_windows_cover_just_the_marked_slots(slots):
    intervals = Schedule(3600, windows_over(slots, 300)).intervals()

    assert [bool(every) for every in intervals] == [slot for slot in slots for _ in range(180)]


def test_days_read_well():
    assert [format_days(days) for days in ([0, 1, 2, 3, 4], [0, 1, 2, 5], [2, 3])] == [
        "weekdays",
        "Mon-Wed,Sat",
        "Wed,Thu",
    ]
