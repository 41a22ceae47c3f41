"""Profiles: what each series is for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from ceilometer_tiered.core import Facts, Field, owner_of

CRITICAL = "critical"
DEPENDENCY_ROOT = "dependency_root"
CHARGED = "charged"
INDEPENDENT = "independent"
BUILT_IN_FLAGS = (CRITICAL, DEPENDENCY_ROOT, CHARGED, INDEPENDENT, "raw_evidence")

Globs = tuple[str, ...]


def matches_any(text: str | None, globs: Globs) -> bool:
    """Whether the text fits a glob. An exact name always fits, even one that holds brackets."""
    return text is not None and any(text == glob or fnmatchcase(text, glob) for glob in globs)


@dataclass(frozen=True)
class Selector:
    """Every part that is given must match, by any one of its globs."""

    meter: Globs = ()
    resource: Globs = ()
    project: Globs = ()
    metadata: Mapping[str, Globs] = field(default_factory=dict)

    def matches(self, facts: Facts, owner: str) -> bool:
        return (
            (not self.meter or matches_any(facts.key.meter, self.meter))
            and (not self.resource or self._selects(facts.key.resource_id) or self._selects(owner))
            and (not self.project or matches_any(facts.project_id, self.project))
            and all(matches_any(facts.metadata.get(k), v) for k, v in self.metadata.items())
        )

    @cached_property
    def resource_globs(self) -> Globs:
        """The resources that are given by a pattern rather than by name."""
        return tuple(glob for glob in self.resource if any(mark in glob for mark in "*?["))

    @cached_property
    def _resource_names(self) -> frozenset[str]:
        return frozenset(self.resource)

    def _selects(self, resource_id: str) -> bool:
        # A source may name thousands of resources in one selector.
        return resource_id in self._resource_names or matches_any(resource_id, self.resource_globs)


@dataclass(frozen=True)
class Profile:
    name: str
    selector: Selector
    flags: Mapping[str, bool]


def combine_flags(profiles: Iterable[Profile]) -> frozenset[str]:
    """The flags that hold. Each protects, so one profile's yes outranks another's no."""
    said = [claim for profile in profiles for claim in profile.flags.items()]
    flags = {flag for flag, holds in said if holds}
    if (INDEPENDENT, False) not in said:
        flags.add(INDEPENDENT)
    return frozenset(flags)


def decode_profiles(document: Field, known_flags: Collection[str]) -> tuple[Profile, ...]:
    document.require_format(1).allow(("format", "profiles"))
    return tuple(
        _decode_profile(entry, number, known_flags)
        for number, entry in enumerate(document["profiles"].items(), 1)
    )


def encode_profiles(profiles: Iterable[Profile]) -> dict[str, object]:
    return {
        "profiles": [
            {"name": profile.name, "match": encode_selector(profile.selector), **profile.flags}
            for profile in profiles
        ]
    }


def _decode_profile(entry: Field, number: int, known_flags: Collection[str]) -> Profile:
    entry.allow(("name", "match", "usage", *known_flags))
    flags = {key: value.boolean() for key, value in entry.entries() if key in known_flags}
    # Only the ledger reads it.
    for usage in entry["usage"].one_or_more():
        usage.allow(("calculation", "unit", "factor"))["calculation"].text()
        if not flags.get(CHARGED):
            usage.fail("this profile has 'usage' but is not charged", "Add 'charged: true'")
    if not flags:
        entry.fail("this profile sets no flag", "Add one, such as 'critical: true'")
    match = entry["match"].allow(("meter", "resource", "project", "metadata"))
    parts: dict[str, Globs] = {}
    metadata: dict[str, Globs] = {}
    for key, value in match.entries():
        if key == "metadata":
            metadata = _decode_metadata(value)
            continue
        parts[key] = decode_globs(value)
        # A container's name, and so a resource, can hold a comma.
        if key != "resource" and any("," in glob for glob in parts[key]):
            value.fail(f"no {key} has a comma in its name", "Write a list, as [first, second]")
    if not parts and not metadata:
        match.fail(
            "this profile selects nothing",
            "Add 'match' with meter, resource, project or metadata; meter: '*' selects everything",
        )
    selector = Selector(
        parts.get("meter", ()), parts.get("resource", ()), parts.get("project", ()), metadata
    )
    return Profile(entry["name"].text(f"profile {number}"), selector, flags)


def decode_globs(value: Field) -> Globs:
    globs = tuple(item.text() for item in value.one_or_more())
    if not globs:
        value.fail(f"{value.location[-1]!r} is empty", "Give a name or a glob, or remove the key")
    return globs


def _decode_metadata(metadata: Field) -> dict[str, Globs]:
    if not metadata.entries():
        metadata.fail("'metadata' is empty", "Indent its keys under it, or remove it")
    for key, value in metadata.entries():
        if isinstance(value.value, dict):
            value.fail(f"{key!r} cannot be a mapping", f"Join nested keys with dots, as {key}.name")
    return {key: decode_globs(value) for key, value in metadata.entries()}


def encode_selector(selector: Selector) -> dict[str, object]:
    parts = {
        "meter": list(selector.meter),
        "resource": list(selector.resource),
        "project": list(selector.project),
        "metadata": {key: list(globs) for key, globs in selector.metadata.items()},
    }
    return {key: value for key, value in parts.items() if value}


def decode_selector(match: Field) -> Selector:
    """A selector that a program wrote. An empty one selects everything."""
    meter, resource, project = (
        tuple(glob.text() for glob in match[part].one_or_more())
        for part in ("meter", "resource", "project")
    )
    metadata = {key: decode_globs(value) for key, value in match["metadata"].entries()}
    return Selector(meter, resource, project, metadata)


class _Selecting(Protocol):
    @property
    def selector(self) -> Selector: ...


_T = TypeVar("_T", bound=_Selecting)


class SelectorIndex(Generic[_T]):
    def __init__(self, items: Iterable[_T]) -> None:
        self._items = list(items)
        self._general: list[int] = []
        self._by_owner: dict[str, list[int]] = defaultdict(list)
        # The general ones again: by project or meter where they name those, and the rest.
        self._by_project: dict[str | None, list[int]] = defaultdict(list)
        self._by_meter: dict[str, list[int]] = defaultdict(list)
        self._rest: list[int] = []
        for position, item in enumerate(self._items):
            named = () if item.selector.resource_globs else item.selector.resource
            owners = {owner_of(resource) for resource in named}
            for owner in owners:
                self._by_owner[owner].append(position)
            if not owners:
                self._add_general(position, item.selector)

    def _add_general(self, position: int, selector: Selector) -> None:
        self._general.append(position)
        if _are_names(selector.project):
            for project in selector.project:
                self._by_project[project].append(position)
        elif _are_names(selector.meter):
            for meter in selector.meter:
                self._by_meter[meter].append(position)
        else:
            self._rest.append(position)

    def near(self, owners: Iterable[str]) -> list[_T]:
        """In their given order, the items that could match a series of these owners."""
        named = (position for owner in owners for position in self._by_owner.get(owner, ()))
        return [self._items[position] for position in sorted({*self._general, *named})]

    def matching(self, facts: Facts) -> list[_T]:
        if not self._items:
            return []
        owner = owner_of(facts.key.resource_id)
        positions = {
            *self._by_owner.get(owner, ()),
            *self._by_project.get(facts.project_id, ()),
            *self._by_meter.get(facts.key.meter, ()),
            *self._rest,
        }
        items = map(self._items.__getitem__, sorted(positions))
        return [item for item in items if item.selector.matches(facts, owner)]


def _are_names(globs: Globs) -> bool:
    return bool(globs) and not any(mark in glob for glob in globs for mark in "*?[")
