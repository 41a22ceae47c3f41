from dataclasses import replace

import pytest

from ceilometer_tiered.core import Facts, Kind, SeriesKey
from ceilometer_tiered.core.explain import describe_tier, explain_series
from ceilometer_tiered.core.plan import EffectivePlan, Tier
from ceilometer_tiered.core.times import HOUR, parse_time
from tests.support.plans import assign, make_plan

MONDAY = parse_time("2024-01-01T00:00:00Z")
A, B = SeriesKey("a", "load"), SeriesKey("b", "load")
PLAN = make_plan({A: assign("nightly"), B: assign("nightly", aggregated=True)})


def test_a_tier_says_how_often_it_is_polled_when_and_how_it_is_stored():
    assert describe_tier(PLAN, "nightly", 60, 300) == {
        "polled": "Every 5 min, and every 1 min while a spike is likely.",
        "when": "Always in its windows: daily 01:00-03:00. "
        "At any time after a change, its own or another meter's of the same instance.",
        "stored": "Exactly, but for 1 of its 2 series, in which a gauge holds until it moves by "
        "its tolerance, and a counter rises in whole steps.",
    }


def test_a_tiers_profiles_and_its_polls_are_put_in_words():
    tier = Tier(HOUR, daily=b"m" * 23 + b"t", hourly=b"mzmmmmmmmmmm", polls=0.123)
    words = describe_tier(replace(PLAN, tiers={"cron": tier}), "cron")
    assert words["polled"].endswith("is likely: about 12% of the ticks in between.")
    assert words["when"].startswith("More readily at :05-:10 of each hour, and at 23:00-24:00.")
    assert words["stored"] == "Every reading, exactly."


@pytest.mark.parametrize(
    ("name", "tick", "skip_polls", "start"),
    [
        ("quiet", 60, True, "At least every 1 h, and up to every 1 min"),
        (None, 60, True, "Every 5 min, and every 1 min"),
        ("quiet", 300, False, "Every 5 min. A shorter tick"),
    ],
)
def test_the_words_follow_the_agents_options(name, tick, skip_polls, start):
    assert describe_tier(PLAN, name, tick, 300, skip_polls)["polled"].startswith(start)


@pytest.mark.parametrize(
    ("now", "after", "cause"), [(0, 300, "default interval"), (HOUR, 60, "schedule")]
)
def test_a_series_next_poll_is_the_samplers(now, after, cause):
    told = explain_series(EffectivePlan(PLAN), Facts(B), Kind.GAUGE, MONDAY + now, 60, 300)
    assert (told.next_poll, told.cause) == (MONDAY + now + after, cause)
    assert told.stored == "aggregated: it holds until it has moved by more than 10"
    assert told.risk[0].endswith("where under 1 in 68 earns no extra poll")
