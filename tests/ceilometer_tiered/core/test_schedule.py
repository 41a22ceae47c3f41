from hypothesis import given, settings
from hypothesis import strategies as st

from ceilometer_tiered.core.decisions import TickCounter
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


def test_a_schedules_share_counts_its_windows_and_its_floor():
    half = Schedule(3000, (Window(tuple(range(7)), 0, 720, 300),))

    assert round(half.share(300), 9) == 0.55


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


def numbers(*times):
    counter = TickCounter(300)
    return [counter.count(time) for time in times]


def test_jitter_and_slow_drift_neither_repeat_nor_skip_a_tick():
    assert numbers(3299, 3600.2, 3899.9, 4201) == [10, 11, 12, 13]
    assert numbers(*(3000 + 301.2 * run for run in range(1000))) == list(range(10, 1010))


def test_only_lost_ticks_are_skipped():
    assert numbers(3000, 3300, 4200, 4500) == [10, 11, 14, 15]
    assert numbers(3000, 3450, 3900) == [10, 11, 13]


def test_a_second_run_in_one_tick_has_no_number():
    assert numbers(3000, 3010, 3300) == [10, None, 11]


def test_numbers_go_back_with_the_clock():
    assert numbers(3000, 3300, 3290, 900, 1200) == [10, 11, 10, 3, 4]
