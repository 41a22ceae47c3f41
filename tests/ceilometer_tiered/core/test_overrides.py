from dataclasses import replace

import pytest

from ceilometer_tiered.core import Facts, Field, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.decisions import NO_TIER
from ceilometer_tiered.core.plan import (
    EffectivePlan,
    Override,
    OverrideKind,
    decode_override,
    encode_override,
)
from ceilometer_tiered.core.policy import Profile, RuleSet, Selector
from ceilometer_tiered.core.rules import Rules
from ceilometer_tiered.files import load_mapping
from tests.support.plans import assign, make_plan

KEY = SeriesKey("vm", "load")
PLAN = make_plan({KEY: assign(aggregated=True)}, tolerances={("load", Kind.GAUGE): 10})
VM = Selector(resource=("vm",))
ALARM, INCIDENT = Override(OverrideKind.ALARM, VM), Override(OverrideKind.INCIDENT, VM)


def pin(**to):
    return Override(OverrideKind.PIN, VM, **to)


def treatment(effective_plan, skip_polls=True, **options):
    """Whether it has a tier, the most minutes between its polls, and whether it is aggregated."""
    rule = Rules(effective_plan, 60, skip_polls).rule_for(Facts(KEY), Kind.GAUGE, 300, **options)
    assert rule.skips is (rule.floor > rule.default)
    return rule.tier != NO_TIER, rule.floor or rule.default, rule.grain > 0


@pytest.mark.parametrize(
    ("plan", "overrides", "expected"),
    [
        (PLAN, [], (True, 60, True)),
        (PLAN, [ALARM], (True, 5, False)),
        (PLAN, [Override(OverrideKind.CHARGE, VM)], (True, 5, False)),
        (PLAN, [INCIDENT, ALARM], (False, 1, False)),
        (PLAN, [pin(tier="busy")], (True, 60, True)),
        (PLAN, [pin(interval=1000)], (False, 15, True)),
        (PLAN, [pin(interval=120)], (False, 1, True)),
        (PLAN, [pin(tier="busy"), pin(interval=600)], (False, 10, True)),
        (PLAN, [ALARM, pin(interval=1800)], (False, 5, False)),
        (PLAN, [ALARM, pin(tier="quiet")], (True, 5, False)),
        (PLAN, [ALARM, pin(interval=60)], (False, 1, False)),
        (replace(PLAN, series={}), [], (True, 5, False)),
        (replace(PLAN, series={}, tolerances={}), [], (False, 5, False)),
        (replace(PLAN, control=("vm",)), [], (False, 1, False)),
        (None, [], (False, 5, False)),
        (None, [pin(interval=1800)], (False, 5, False)),
        (None, [INCIDENT], (False, 1, False)),
    ],
)
def test_overrides_outrank_the_plan_and_protection_outranks_a_pin(plan, overrides, expected):
    assert treatment(EffectivePlan(plan, tuple(overrides))) == expected


@pytest.mark.parametrize("overrides", [(), (pin(interval=1800),)])
def test_no_poll_is_skipped_unless_the_admin_and_the_sinks_allow_it(overrides):
    told = EffectivePlan(PLAN, overrides)
    assert treatment(told, skip_polls=False)[1] == treatment(told, may_skip=False)[1] == 5


def test_shadow_mode_gives_up_nothing_and_keeps_the_tier():
    assert treatment(EffectivePlan(PLAN, shadow=True)) == (True, 5, False)


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("critical", (False, 1, False)),
        ("dependency_root", (False, 1, False)),
        ("charged", (False, 5, False)),
        ("independent", (True, 60, False)),
    ],
)
def test_a_profile_that_matches_only_on_the_agent_adds_protection(flag, expected):
    rule_set = RuleSet(load_mapping(), (Profile("late", VM, {flag: True}),))
    assert treatment(EffectivePlan(replace(PLAN, rule_set=rule_set))) == expected
    assert treatment(EffectivePlan(PLAN, unplanned=rule_set)) == expected


@pytest.mark.parametrize("flag", ["charged", "critical"])
def test_a_charged_or_critical_series_stays_exact_whatever_its_policy(flag):
    plan = make_plan({KEY: assign(aggregated=True, flags=(flag,))})
    assert treatment(EffectivePlan(plan)) == (True, 5, False)


def test_a_tolerance_for_another_type_is_not_used():
    plan = make_plan({KEY: assign(kind=Kind.CUMULATIVE, aggregated=True)})
    assert treatment(EffectivePlan(plan)) == (False, 5, False)


def test_an_override_lapses_at_its_time():
    effective_plan = EffectivePlan(PLAN, (replace(INCIDENT, until=100), ALARM))

    assert effective_plan.at(99) is effective_plan
    assert effective_plan.at(100).overrides == (ALARM,)


def test_a_ground_from_a_newer_service_still_protects():
    newer = encode_override(ALARM) | {"ground": "audit"}

    assert decode_override(Field(newer)) == replace(ALARM, ground=OverrideKind.PROFILE)


@pytest.mark.parametrize(
    "override", [pin(tier="busy"), pin(interval=1), replace(ALARM, reason="cpu is high", until=9)]
)
def test_an_override_reads_back_whole(override):
    assert decode_override(Field(encode_override(override))) == override


@pytest.mark.parametrize("to", [{}, {"tier": "busy", "interval": 60}])
def test_a_pin_has_a_tier_or_an_interval(to):
    with pytest.raises(TieredError, match="a pin needs"):
        decode_override(Field(encode_override(pin(**to))))
