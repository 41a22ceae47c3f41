"""The table of resource types: what their events, states, attributes and meters mean."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from analytics.usage.rules.events import LONGEST_STATE
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.policy import matches_any
from ceilometer_tiered.files import read_yaml

SHIPPED = Path(__file__).with_suffix(".yaml")

# Words or globs, and what each stands for. The first that matches counts.
Lookup = tuple[tuple[str, str], ...]


class Meaning(StrEnum):
    """What a meter's value is."""

    # It is allotted, and holds until something changes it.
    SIZE = "size"
    # Whatever the value, it says only that the resource is there.
    PRESENCE = "presence"
    # An amount of data, which changes without notice.
    STORED = "stored"
    # A running total over a log, which falls when the log is trimmed.
    LOG = "log"
    # As the meter's type says.
    MEASURED = "measured"


class InMetadata(NamedTuple):
    meter: str
    key: str
    unit: str


@dataclass(frozen=True, eq=False)
class ResourceType:
    name: str
    service: str = ""
    category: str = "Other"
    # It is polled where it runs, so polls stop when it does. Others are listed until deleted.
    on_hypervisor: bool = False
    events_lack_id: bool = False
    # That of its sizes, for a transfer, whose event has none.
    unit: str = ""
    prefix: tuple[str, ...] = ()
    id: tuple[str, ...] = ("resource_id",)
    events: Lookup = ()
    leads_to: Lookup = ()
    leads_from: Lookup = ()
    state_keys: tuple[str, ...] = ("status", "state")
    states: Lookup = ()
    polled_keys: tuple[str, ...] = ()
    notified_keys: tuple[str, ...] = ()
    built_key: str = ""
    attributes: Lookup = ()
    meters: Lookup = ()
    named: Mapping[str, str] = field(default_factory=dict)
    in_metadata: tuple[InMetadata, ...] = ()

    def state_in(self, facts: Mapping[str, Any]) -> str:
        """The state that these traits or this metadata tell, in the table's word if it has one."""
        for key in self.state_keys:
            if said := facts.get(key):
                return self.state_called(str(said))
        return ""

    def state_called(self, word: str) -> str:
        return _state_called(self, word)

    def words_for(self, state: str) -> list[str]:
        return [state, *(word for word, each in self.states if each == state)]

    def keys_for(self, key: str) -> tuple[str, ...]:
        """A key of metadata, and then the others under which the same attribute may come."""
        own = next((name for other, name in self.attributes if other == key), key)
        others = (other for other, name in self.attributes if name == own)
        return tuple(dict.fromkeys((key, own, *others)))


def look_up(lookup: Lookup, word: str) -> str:
    return next((meaning for glob, meaning in lookup if matches_any(word, (glob,))), "")


@lru_cache(maxsize=1 << 10)
def _state_called(resource_type: ResourceType, word: str) -> str:
    word = word.lower()
    plain = word.isascii() and word.isprintable()
    return look_up(resource_type.states, word) or (word[:LONGEST_STATE] if plain else "")


class ResourceTypes:
    """The shipped table, with any of a site's own files on top."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        merged: dict[str, dict[str, Any]] = {}
        for path in (SHIPPED, *paths):
            for name, entry in read_yaml(path, _decode).items():
                merged[name] = _extended(merged.pop(name, {}), entry)
        # What a site says outranks what ships.
        self._types = [ResourceType(name, **entry) for name, entry in reversed(merged.items())]
        self._other = next(each for each in self._types if each.name == "other")
        # The keys of metadata that notifications give as ids.
        self.named_keys = sorted({key for each in self._types for key in each.named})
        self.of_meter = lru_cache(maxsize=1 << 12)(self._of_meter)
        self.of_event = lru_cache(maxsize=1 << 12)(self._of_event)

    def all(self) -> Iterable[ResourceType]:
        return self._types

    def _of_meter(self, meter: str) -> tuple[ResourceType, str]:
        """The type and the meaning of a meter. One that the table lacks has no meaning."""
        found = ((each, look_up(each.meters, meter)) for each in self._types)
        return next((pair for pair in found if pair[1]), (self._other, ""))

    def _of_event(self, event_type: str) -> tuple[ResourceType, str]:
        """The type of an event's resource, and the rest of the event's name."""
        for each in self._types:
            for prefix in each.prefix:
                if event_type.startswith(f"{prefix}."):
                    return each, event_type[len(prefix) + 1 :]
        return self._other, event_type.partition(".")[2]


@cache
def shipped_types() -> ResourceTypes:
    return ResourceTypes()


def _extended(entry: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    for key, value in more.items():
        if key in entry and isinstance(value, tuple):
            value = (*value, *entry[key])
        elif key in entry and isinstance(value, dict):
            value = entry[key] | value
        entry[key] = value
    return entry


def _words(value: Field) -> tuple[str, ...]:
    return tuple(each.text() for each in value.one_or_more())


def _lookup(value: Field) -> Lookup:
    return tuple((word, name) for name, words in value.entries() for word in _words(words))


def _in_metadata(value: Field) -> tuple[InMetadata, ...]:
    entries = ((meter, each.allow(("key", "unit"))) for meter, each in value.entries())
    return tuple(InMetadata(meter, e["key"].text(), e["unit"].text()) for meter, e in entries)


_TOLD_KINDS = "creating created starting started exists transferred deleting deleted"
_DECODERS: dict[str, Any] = {
    **dict.fromkeys(("service", "category", "unit", "built_key"), Field.text),
    **dict.fromkeys(("on_hypervisor", "events_lack_id"), Field.boolean),
    **dict.fromkeys(("prefix", "id", "state_keys", "polled_keys", "notified_keys"), _words),
    **dict.fromkeys(("leads_to", "leads_from", "states", "attributes"), _lookup),
    "events": lambda value: _lookup(value.allow(_TOLD_KINDS.split())),
    "meters": lambda value: _lookup(value.allow(list(map(str, Meaning)))),
    "named": lambda value: {key: each.text() for key, each in value.entries()},
    "in_metadata": _in_metadata,
}


def _decode(document: Field) -> dict[str, dict[str, Any]]:
    return {
        name: {key: _DECODERS[key](value) for key, value in entry.allow(_DECODERS).entries()}
        for name, entry in document.entries()
    }
