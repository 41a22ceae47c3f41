import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.learning.tiers import name_tier
from ceilometer_tiered.core.plan import Tier

DAILY = range(7)


def name_tiers(schedules):
    names = []
    for fast in schedules:
        names.append(name_tier(Tier(3600), fast, 0, names))
    return names


def schedule(days, *spans):
    """Spans are in hours from the start of each day, and may run into the next."""
    fast = np.zeros((7, 96), bool)
    for day in days:
        for start, end in spans:
            fast.put(range(day * 96 + int(start * 4), day * 96 + int(end * 4)), True, mode="wrap")
    return fast


@pytest.mark.parametrize(
    ("name", "fast"),
    [
        ("quiet", schedule([])),
        ("always busy", schedule(DAILY, (0, 24))),
        ("nightly 01:00-03:00", schedule(DAILY, (1, 3))),
        ("nightly 23:00-02:00", schedule(DAILY, (23, 26))),
        ("nightly 22:00-24:00", schedule(DAILY, (22, 24))),
        ("daily 12:15-13:00", schedule(DAILY, (12.25, 13))),
        ("daily 06:00-08:00 and 18:00-20:00", schedule(DAILY, (6, 8), (18, 20))),
        ("weekdays 08:00-18:00", schedule(range(5), (8, 18))),
        ("weekdays 22:00-02:00", schedule(range(5), (22, 26))),
        ("Sat 23:00-03:00", schedule([5], (23, 27))),
        ("Sun 22:00-02:00", schedule([6], (22, 26))),
        ("Mon,Thu 04:00-05:00", schedule([0, 3], (4, 5))),
        ("weekends all day", schedule([5, 6], (0, 24))),
        ("hourly at :30", schedule(DAILY, *((hour + 0.5, hour + 0.75) for hour in range(24)))),
    ],
)
def test_a_name_says_when_the_tier_is_busy(name, fast):
    assert name_tiers([fast]) == [name]


@pytest.mark.parametrize(
    ("name", "profiles", "weight"),
    [
        ("restless", {}, 0.5),
        ("calm, hourly at :15", {"hourly": b"azaa", "daily": b"mt"}, 0.01),
        ("lively, at 12:00", {"daily": b"mt"}, 0.05),
    ],
)
def test_a_tier_without_windows_is_named_by_its_weight_and_its_peak(name, profiles, weight):
    assert name_tier(Tier(3600, **profiles), schedule([]), weight, ()) == name


def test_schedules_that_read_alike_are_numbered():
    nightly = schedule(DAILY, (1, 3))
    names = name_tiers([nightly, nightly | schedule([2], (12, 12.25))])
    assert names == ["nightly 01:00-03:00", "nightly 01:00-03:00 (2)"]


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.sampled_from([1, 5, 24, 96]), st.floats(0, 1))
def test_any_schedules_get_distinct_and_tidy_names(seed, slots, density):
    names = name_tiers(np.random.default_rng(seed).random((6, 7, slots)) < density)
    assert len(set(names)) == 6
    assert all(name and name == name.strip() for name in names)
