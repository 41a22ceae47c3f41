"""A sample's metadata as text, with one name for each attribute however it came."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from analytics.usage.ledger.names import Named
from analytics.usage.resource_types import ResourceType
from analytics.usage.rules.readings import Pairs

_LONGEST_LABEL = 255
# PostgreSQL stores neither.
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def picked(metadata: Mapping[str, Any], keys: Iterable[str], resource_type: ResourceType) -> Pairs:
    """The values of these keys, in which dots join nested ones."""
    found = []
    for key, paths in _paths(resource_type, tuple(keys)):
        for path in paths:
            value = metadata.get(path)
            if value is None and "." in path:
                value = _nested(metadata, path)
            if value is not None:
                found.append((key, label(str(value).lower() if type(value) is bool else value)))
                break
    return tuple(found)


@lru_cache(maxsize=1 << 10)
def _paths(
    resource_type: ResourceType, keys: tuple[str, ...]
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    return tuple((key, resource_type.keys_for(key)) for key in keys)


def _nested(value: Any, path: str) -> Any:
    while isinstance(value, dict) and path not in value and "." in path:
        outer, _, path = path.partition(".")
        value = value.get(outer)
    return value.get(path) if isinstance(value, dict) else None


def with_names(pairs: Pairs, resource_type: ResourceType, names: Mapping[Named, str]) -> Pairs:
    """With names in place of the ids that notifications give, where those are known."""
    return tuple(
        (key, names.get(Named(key, value), value) if key in resource_type.named else value)
        for key, value in pairs
    )


def flavor_in(metadata: Mapping[str, Any]) -> str:
    """The flavor's name. Pollsters, notifications and Gnocchi each have their own key for it."""
    flavor = metadata.get("flavor")
    named = flavor.get("name") if isinstance(flavor, dict) else metadata.get("flavor.name")
    return label(named or metadata.get("flavor_name") or metadata.get("instance_type"))


def label(value: object) -> str:
    """A value as text that any database stores. An odd name is no reason not to bill."""
    return "" if value is None else _storable(str(value))


@lru_cache(maxsize=1 << 16)
def _storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text[:_LONGEST_LABEL])
