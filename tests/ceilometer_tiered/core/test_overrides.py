from dataclasses import replace

import pytest

from ceilometer_tiered.core import Facts, Field, Kind, SeriesKey
from ceilometer_tiered.core.plan import (
    EffectivePlan,
    Override,
    OverrideKind,
    decode_override,
    encode_override,
)
from ceilometer_tiered.core.policy import Selector
from ceilometer_tiered.core.sampling import SamplerRegistry
from tests.support.plans import assign, make_plan

KEY, NEIGHBOUR = SeriesKey("vm", "load"), SeriesKey("other", "load")
PLAN = make_plan({key: assign(keep_alive=3600) for key in (KEY, NEIGHBOUR)})
VM = Selector(resource=("vm",))
ALARM, INCIDENT = Override(OverrideKind.ALARM, VM), Override(OverrideKind.INCIDENT, VM)
DRIFT = Override(OverrideKind.DRIFT, VM)


def pin(**to):
    return Override(OverrideKind.PIN, VM, **to)


@pytest.mark.parametrize(
    ("plan", "overrides", "tier", "minutes", "holds_back"),
    [
        (PLAN, [], "quiet", 60, True),
        (PLAN, [ALARM], None, 5, False),
        (PLAN, [DRIFT], None, 5, True),
        (PLAN, [DRIFT, pin(interval=1800)], None, 5, True),
        (PLAN, [DRIFT, ALARM], None, 5, False),
        (PLAN, [INCIDENT, ALARM], None, 1, False),
        (PLAN, [pin(tier="busy")], "busy", 60, True),
        (PLAN, [pin(tier="gone")], None, 5, True),
        (PLAN, [pin(interval=1000)], None, 15, True),
        (PLAN, [pin(interval=120)], None, 1, True),
        (PLAN, [pin(tier="busy"), pin(interval=600)], None, 10, True),
        (PLAN, [ALARM, pin(interval=1800)], None, 5, False),
        (PLAN, [ALARM, pin(tier="quiet")], None, 5, False),
        (PLAN, [ALARM, pin(interval=60)], None, 1, False),
        (None, [pin(interval=1800)], None, 5, False),
        (None, [INCIDENT], None, 1, False),
    ],
)
def test_overrides_outrank_the_plan_and_protection_outranks_a_pin(
    plan, overrides, tier, minutes, holds_back
):
    registry = SamplerRegistry(60)
    registry.obey(EffectivePlan(plan, tuple(overrides)))

    config = registry.register(Facts(KEY), Kind.GAUGE, 300).config

    assert (config.tiered, any(config.windows)) == (tier is not None, tier == "busy")
    assert (config.floor, config.holds) == (minutes, holds_back)


def test_a_new_override_brings_its_series_due_at_once_and_no_other():
    registry = SamplerRegistry(300, PLAN)
    samplers = [registry.register(Facts(key), Kind.GAUGE, 300) for key in (KEY, NEIGHBOUR)]
    number = next(n for n in range(12, 24) if all((n + 1 - s.config.phase) % 12 for s in samplers))
    tick = registry.begin(number)
    for sampler in samplers:
        sampler.observe(tick, 1, 0, sampler.due(tick))

    registry.obey(EffectivePlan(replace(PLAN), (ALARM,)))

    tick = registry.begin(number + 1)
    assert [bool(sampler.due(tick)) for sampler in samplers] == [True, False]


def test_an_override_lapses_at_its_time():
    effective_plan = EffectivePlan(PLAN, (replace(INCIDENT, until=100), ALARM))

    assert effective_plan.at(99) is effective_plan
    assert effective_plan.at(100).overrides == (ALARM,)


def test_a_ground_from_a_newer_service_still_protects():
    newer = encode_override(ALARM) | {"ground": "audit"}

    assert decode_override(Field(newer)) == replace(ALARM, ground=OverrideKind.PROFILE)
