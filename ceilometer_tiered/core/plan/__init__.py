"""The plan that agents obey, its JSON form, and the overrides that outrank it."""

from ceilometer_tiered.core.plan._format import (
    decode_plan,
    decode_rule_set,
    decode_slot,
    encode_plan,
    encode_rule_set,
)
from ceilometer_tiered.core.plan._overrides import (
    AS_STOCK,
    EffectivePlan,
    Override,
    OverrideKind,
    decode_override,
    encode_override,
    selector_for,
)
from ceilometer_tiered.core.plan._plan import (
    Assignment,
    Plan,
    Provenance,
    Relation,
    StorageMode,
    StorageRule,
    Tuning,
    WatchSettings,
)

__all__ = [
    "AS_STOCK",
    "Assignment",
    "EffectivePlan",
    "Override",
    "OverrideKind",
    "Plan",
    "Provenance",
    "Relation",
    "StorageMode",
    "StorageRule",
    "Tuning",
    "WatchSettings",
    "decode_override",
    "decode_plan",
    "decode_rule_set",
    "decode_slot",
    "encode_override",
    "encode_plan",
    "encode_rule_set",
    "selector_for",
]
