"""What a sample's metadata and Ceilometer's events say of a resource."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from analytics.usage.ledger.names import Named
from analytics.usage.resource_types import ResourceType, look_up
from analytics.usage.rules.events import Event, EventKind, State
from analytics.usage.rules.readings import Pairs

_LONGEST_LABEL = 255
# PostgreSQL stores neither.
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
# The keys with which a sample's metadata can tell of an event.
EVENT_KEYS = frozenset({"event_type", "created_at", "launched_at", "deleted_at", "terminated_at"})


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


def parse_moment(text: Any) -> int | None:
    """Microseconds since the epoch. A time that names no zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND


def traits_of(event: Mapping[str, Any]) -> dict[str, Any]:
    """An event's traits. The bus has each as a list, and the file publisher as a mapping."""
    traits = event["traits"]
    if isinstance(traits, dict):
        return traits
    pairs = ((t["name"], t["value"]) if isinstance(t, dict) else (t[0], t[-1]) for t in traits)
    return dict(pairs)


def events_in(
    resource_type: ResourceType,
    facts: Mapping[str, Any],
    time: int,
    name: str | None = None,
    work: str = "",
) -> Iterator[Event]:
    """The events that an event's traits or a sample's metadata tell of, none after its time.

    `name` is the notification's type, if that is known, and `work` is that less its prefix.
    """
    kind, leads_to, leads_from = _meaning_of(resource_type, work) if name else ("", "", "")
    state = leads_to or resource_type.state_in(facts)
    born = parse_moment(facts.get("created_at")) or parse_moment(facts.get("launched_at"))
    if born and 0 < born <= time:
        yield Event(born, EventKind.DATED)
    if (died := parse_moment(facts.get("deleted_at"))) and died > 0:
        yield Event(min(died, time), EventKind.DELETED, State.BINNED, name=name)
    if kind == EventKind.DELETED or state == State.DELETED:
        ended = parse_moment(facts.get("terminated_at")) or time
        yield Event(min(ended, time) if ended > 0 else time, EventKind.DELETED, name=name)
    elif kind:
        if leads_from:
            # It was in that state until now, though the event that said so may be lost.
            yield Event(time - 1, EventKind.STARTING, leads_from, name=name)
        yield Event(time, kind, state, name=name)
    elif state in (State.SHELVED, State.BINNED):
        yield Event(time, EventKind.EXISTS, state)


@lru_cache(maxsize=1 << 12)
def _meaning_of(resource_type: ResourceType, work: str) -> tuple[str, str, str]:
    usual = EventKind.BEGUN if work.endswith(".start") else EventKind.CHANGED
    return (
        look_up(resource_type.events, work) or usual,
        look_up(resource_type.leads_to, work),
        look_up(resource_type.leads_from, work),
    )
