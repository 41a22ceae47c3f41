"""Plans, policies and profiles, by path."""

import logging
from collections.abc import Iterable
from pathlib import Path

from ceilometer_tiered.core import Field
from ceilometer_tiered.core.plan import Plan, decode_plan, encode_plan
from ceilometer_tiered.core.policy import (
    PolicyMapping,
    Profile,
    RuleSet,
    decode_mapping,
    decode_profiles,
)
from ceilometer_tiered.files.documents import read_json, read_yaml
from ceilometer_tiered.files.text import replacing

LOG = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent.parent / "policies"


def load_plan(path: Path, strict: bool = False) -> Plan:
    return read_json(path, decode_plan, strict)


def save_plan(plan: Plan, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(encode_plan(plan), encoding="utf-8")


def load_mapping(path: Path | None = None) -> PolicyMapping:
    return read_yaml(path or SHIPPED / "policies.yaml", decode_mapping)


def load_profiles(path: Path, mapping: PolicyMapping) -> tuple[Profile, ...]:
    def interpret(document: Field) -> tuple[Profile, ...]:
        if not document:
            LOG.warning("%s is empty, so it protects no series", path)
        return decode_profiles(document, mapping.flags)

    return read_yaml(path, interpret)


def load_rule_set(policies: Path | None = None, profiles: Iterable[Path] = ()) -> RuleSet:
    mapping = load_mapping(policies)
    return RuleSet(mapping, tuple(p for path in profiles for p in load_profiles(path, mapping)))
