"""The mapping from a series' profile to its sampling and storage."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ceilometer_tiered.core import Facts, Field, Kind, StrEnum
from ceilometer_tiered.core.policy.profile import (
    BUILT_IN_FLAGS,
    CHARGED,
    Profile,
    SelectorIndex,
    combine_flags,
)


class Sampling(StrEnum):
    CONSERVATIVE = "conservative"
    TIERED = "tiered"


class Storage(StrEnum):
    CONSERVATIVE = "conservative"
    AGGREGATED = "aggregated"


@dataclass(frozen=True)
class Policy:
    sampling: Sampling
    storage: Storage


UNMATCHED = Policy(Sampling.CONSERVATIVE, Storage.CONSERVATIVE)


@dataclass(frozen=True)
class PolicyRow:
    when: Mapping[str, bool]
    policy: Policy

    def applies(self, flags: frozenset[str]) -> bool:
        return all((flag in flags) == wanted for flag, wanted in self.when.items())


@dataclass(frozen=True)
class PolicyMapping:
    """The first row that applies wins. A profile that fits no row is treated conservatively."""

    rows: tuple[PolicyRow, ...]
    added_flags: tuple[str, ...] = ()

    @property
    def flags(self) -> tuple[str, ...]:
        return (*BUILT_IN_FLAGS, *self.added_flags)

    def policy_for(self, flags: frozenset[str]) -> Policy:
        for row in self.rows:
            if row.applies(flags):
                return row.policy
        return UNMATCHED


@dataclass(frozen=True)
class PolicyMatch:
    """A series' policy, and the profiles and flags that led to it."""

    profiles: tuple[str, ...]
    flags: frozenset[str]
    policy: Policy

    def for_kind(self, kind: Kind) -> "PolicyMatch":
        """Of charged series only a counter can be tiered, as it adds up between polls."""
        if CHARGED not in self.flags or kind is Kind.CUMULATIVE:
            return self
        return replace(self, policy=replace(self.policy, sampling=Sampling.CONSERVATIVE))


@dataclass(frozen=True)
class RuleSet:
    mapping: PolicyMapping
    profiles: tuple[Profile, ...] = ()

    def __post_init__(self) -> None:
        # Agents know a profile by its name, so a namesake would hide one that protects.
        named: dict[str, Profile] = {}
        for profile in self.profiles:
            name, number = profile.name, 1
            while name in named:
                number += 1
                name = f"{profile.name} ({number})"
            named[name] = replace(profile, name=name)
        object.__setattr__(self, "profiles", tuple(named.values()))

    @cached_property
    def _index(self) -> SelectorIndex[Profile]:
        return SelectorIndex(self.profiles)

    def judge(self, facts: Facts) -> PolicyMatch:
        matched = self._index.matching(facts)
        flags = combine_flags(matched)
        return PolicyMatch(
            tuple(each.name for each in matched), flags, self.mapping.policy_for(flags)
        )


def decode_mapping(document: Field) -> PolicyMapping:
    document.require_format(1).allow(("format", "flags", "policies"))
    added = tuple(_decode_added_flag(flag) for flag in document["flags"].items())
    rows: list[PolicyRow] = []
    for entry in document["policies"].items():
        entry.allow(("when", "sampling", "storage"))
        when = entry["when"].allow((*BUILT_IN_FLAGS, *added))
        row = PolicyRow(
            {flag: value.boolean() for flag, value in when.entries() if not _is_any(value)},
            Policy(entry["sampling"].choice(Sampling), entry["storage"].choice(Storage)),
        )
        for number, earlier in enumerate(rows, 1):
            if earlier.when.items() <= row.when.items():
                entry.fail(
                    f"this row can never apply, because row {number} matches first",
                    "Move it above that row, or remove it",
                )
        rows.append(row)
    if not rows:
        document["policies"].fail("'policies' has no rows", "Add a row with sampling and storage")
    return PolicyMapping(tuple(rows), added)


def encode_mapping(mapping: PolicyMapping) -> dict[str, object]:
    return {
        "flags": list(mapping.added_flags),
        "policies": [
            {"when": dict(row.when), "sampling": row.policy.sampling, "storage": row.policy.storage}
            for row in mapping.rows
        ],
    }


def _is_any(value: Field) -> bool:
    return isinstance(value.value, str) and value.value.lower() == "any"


def _decode_added_flag(flag: Field) -> str:
    name = flag.text()
    if name in (*BUILT_IN_FLAGS, "name", "match"):
        flag.fail(f"{name!r} already has a meaning", "Give the flag another name")
    return name
