"""How a plan's figures become an agent's. test_overrides.py has what outranks the plan."""

import math
from dataclasses import replace

import pytest

from ceilometer_tiered.core import Facts, Kind, SeriesKey, decisions, owner_of
from ceilometer_tiered.core.plan import EffectivePlan, Override, OverrideKind, Tier, Tuning
from ceilometer_tiered.core.plan.model import appetite, usual_weight
from ceilometer_tiered.core.policy import CHARGED, Policy, Sampling, Selector, Storage
from ceilometer_tiered.core.policy.mapping import PolicyMatch
from ceilometer_tiered.core.rules import Rules
from ceilometer_tiered.core.schedule import Window
from ceilometer_tiered.core.tracker import Tracker
from tests.support.plans import EVERY_DAY, assign, make_plan

KEY = SeriesKey("vm", "load")
PLAN = make_plan({KEY: assign()})


def under(plan, *overrides):
    """The series' rule at a tick of a minute, and its tier's table."""
    rules = Rules(EffectivePlan(plan, overrides), 60, False)
    rule = rules.rule_for(Facts(KEY), Kind.GAUGE, 300)
    return rule, rules.tiers[rule.tier] if rules.tiers else None


@pytest.mark.parametrize(("tier", "window"), [("busy", 1), ("of another plan", 0)])
def test_a_pin_moves_a_series_only_to_a_tier_that_the_plan_has(tier, window):
    assert under(PLAN, Override(OverrideKind.PIN, Selector(), tier=tier))[1].windows[0] == window


@pytest.mark.parametrize(("interval", "ticks"), [(300, 1), (900, 15)])
def test_a_window_at_the_historys_step_means_every_tick(interval, ticks):
    tiers = {"quiet": Tier(3600, (Window(EVERY_DAY, 0, 60, interval),))}

    assert list(under(replace(PLAN, tiers=tiers))[1].windows[59:61]) == [ticks, 0]


def test_a_memory_fades_by_the_agents_tick_and_gains_by_the_plans():
    short = under(replace(PLAN, tuning=Tuning(short_memory=600)))[1].short

    assert (short.decay, short.gain) == pytest.approx((math.exp(-0.1), 1 - math.exp(-0.5)))


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (replace(PLAN, tuning=Tuning(budget=1)), decisions.FLOOR),
        (replace(PLAN, control=("vm",)), decisions.CONTROL),
    ],
)
def test_a_whole_budget_and_the_control_group_are_read_at_every_tick(plan, cause):
    rule, _ = under(plan)

    assert (rule.floor, rule.cause) == (1, cause)


def test_an_incident_is_read_at_every_tick():
    assert under(PLAN, Override(OverrideKind.INCIDENT, Selector()))[0].floor == 1


def test_a_new_plan_keeps_the_threshold_that_was_found_but_the_first_starts_afresh():
    tracker = Tracker(60)
    tracker.budgets[decisions.BETWEEN].threshold = 3
    tracker.obey(EffectivePlan(replace(PLAN, tuning=Tuning(budget=0.5))))
    assert tracker.budgets[decisions.BETWEEN].threshold == pytest.approx(math.log(0.015 / 4))

    tracker.budgets[decisions.BETWEEN].threshold = 3
    tracker.obey(EffectivePlan(PLAN))

    assert tracker.budgets[decisions.BETWEEN].threshold == 3


def test_a_series_keeps_its_memory_unless_its_type_or_its_call_changes():
    tracker, other = Tracker(60), Facts(SeriesKey("vm", "heat"))
    tracker.obey(EffectivePlan(PLAN))
    first, sibling = (tracker.track(each, Kind.GAUGE, 300, "a") for each in (Facts(KEY), other))

    assert first.risk == PLAN.tiers["quiet"].response.base
    assert tracker.track(Facts(KEY), Kind.GAUGE, 600, "a") is first
    retyped = tracker.track(Facts(KEY), Kind.DELTA, 600, "a")
    assert sibling.call.members == [sibling, retyped]
    tracker.track(Facts(KEY), Kind.DELTA, 600, "b")
    assert sibling.call.members == [sibling]
    tracker.begin(10, 600, False)
    assert set(tracker.due()) == {("vm", "a"), ("vm", "b")}


@pytest.mark.parametrize(
    ("flags", "kind", "sampling"),
    [
        ({CHARGED}, Kind.GAUGE, Sampling.CONSERVATIVE),
        ({CHARGED}, Kind.DELTA, Sampling.CONSERVATIVE),
        ({CHARGED}, Kind.CUMULATIVE, Sampling.TIERED),
        (set(), Kind.GAUGE, Sampling.TIERED),
    ],
)
def test_of_charged_series_only_a_counter_is_tiered(flags, kind, sampling):
    match = PolicyMatch((), frozenset(flags), Policy(Sampling.TIERED, Storage.CONSERVATIVE))

    assert match.for_kind(kind).policy.sampling is sampling


def test_the_usual_weight_earns_the_fleets_mean_appetite():
    mean = (appetite(0.001) + appetite(0.1)) / 2

    assert appetite(usual_weight([0.001, 0.1])) == pytest.approx(mean)


def test_a_tiers_three_profiles_add_up():
    pattern = Tier(3600, weekly=b"ommmmmm", daily=b"nm", hourly=b"qm").pattern()

    assert [pattern[minute] for minute in (0, 30, 750, 1440)] == [7, 3, 2, 5]


def test_a_plan_expires_at_its_time():
    assert [replace(PLAN, expires=100).has_expired(now) for now in (99, 100)] == [False, True]
    assert not PLAN.has_expired(100)


def test_a_containers_owner_is_its_project():
    assert owner_of(f"{'a1' * 16}/photos") == "a1" * 16
