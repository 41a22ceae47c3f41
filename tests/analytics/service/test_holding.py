"""Keeping series as an earlier plan had them."""

from analytics.learning.revisions import carry_over, moved_series, resources_past_limit
from ceilometer_tiered.core import SeriesKey
from tests.support.plans import assign, make_plan

A, B, C = (SeriesKey(name, "cpu") for name in "abc")


def test_a_series_keeps_its_schedule_where_the_new_plan_gives_its_tiers_name_to_another():
    old = make_plan({A: assign("quiet"), B: assign("busy")}, floor=3600)
    new = make_plan({C: assign("quiet")}, floor=7200)

    merged = carry_over(old, new, [A])

    assert {key: merged.tiers[a.tier].floor for key, a in merged.series.items()} == {
        A: 3600,
        C: 7200,
    }
    assert set(merged.tiers) == {"quiet", "quiet-2"}


def test_losing_protection_is_a_move_and_gaining_it_or_arriving_is_not():
    old = make_plan({A: assign(None), B: assign("quiet")})
    new = make_plan({A: assign("quiet"), B: assign(None), C: assign("quiet")})

    assert moved_series(old, new) == [A]


def test_a_resource_is_held_back_whole_and_drifted_ones_move_first():
    moved = [A, A._replace(meter="memory"), B, C]

    assert resources_past_limit(moved, 2, first=[C]) == {"a"}
    assert resources_past_limit(moved, 1, first=[C]) == {"a", "b"}
