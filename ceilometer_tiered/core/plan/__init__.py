"""The plan that agents obey, its JSON form, and the overrides that outrank it."""

from ceilometer_tiered.core.plan.format import (
    decode_plan,
    decode_rule_set,
    encode_plan,
    encode_rule_set,
    encode_series,
)
from ceilometer_tiered.core.plan.model import Assignment, Plan, Provenance, Tier, Tuning
from ceilometer_tiered.core.plan.overrides import (
    AS_STOCK,
    EffectivePlan,
    Override,
    OverrideKind,
    decode_override,
    encode_override,
    selector_for,
)

__all__ = [
    "AS_STOCK",
    "Assignment",
    "EffectivePlan",
    "Override",
    "OverrideKind",
    "Plan",
    "Provenance",
    "Tier",
    "Tuning",
    "decode_override",
    "decode_plan",
    "decode_rule_set",
    "encode_override",
    "encode_plan",
    "encode_rule_set",
    "encode_series",
    "selector_for",
]
