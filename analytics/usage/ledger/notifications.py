"""Ceilometer's events, and what a sample's metadata says of its resource's life."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from analytics.usage.rules.events import Event, EventKind, PowerState

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_INSTANCE = "compute.instance."
_STATES = {
    "active": PowerState.RUNNING,
    "running": PowerState.RUNNING,
    "stopped": PowerState.STOPPED,
    "suspended": PowerState.STOPPED,
    "shelved": PowerState.SHELVED,
    "shelved_offloaded": PowerState.SHELVED,
}
# The state in which an instance is left, by the verb of the event that ends the work.
_LEAVES = {
    **dict.fromkeys(("power_on", "resume", "unshelve"), PowerState.RUNNING),
    **dict.fromkeys(("power_off", "suspend"), PowerState.STOPPED),
    **dict.fromkeys(("shelve", "shelve_offload"), PowerState.SHELVED),
}
# The keys with which a sample's metadata can tell of an event.
EVENT_KEYS = frozenset({"event_type", "created_at", "launched_at", "deleted_at", "terminated_at"})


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


def resource_of(event_type: str, traits: Mapping[str, Any]) -> Any:
    own = traits.get("instance_id") if event_type.startswith(_INSTANCE) else None
    return own or traits.get("resource_id")


def events_in(facts: Mapping[str, Any], time: int) -> Iterator[Event]:
    """The events that an event's traits or a sample's metadata tell of, none after its time."""
    event_type = str(facts.get("event_type") or "")
    rest = event_type.removeprefix("compute.") if event_type.startswith(_INSTANCE) else event_type
    verb, _, phase = rest.partition(".")[2].partition(".")
    said = str(facts.get("state") or facts.get("status") or "").lower()
    # An image or a volume is 'active' too, but has no power state.
    is_instance = event_type.startswith(_INSTANCE) or not event_type
    state = _STATES.get(said, "") if is_instance else ""
    if is_instance and phase == "end":
        state = _LEAVES.get(verb, state)
    born = parse_moment(facts.get("created_at")) or parse_moment(facts.get("launched_at"))
    if born and 0 < born <= time:
        yield Event(born, EventKind.DATED)
    died = parse_moment(facts.get("deleted_at"))
    if said == "deleted" or (verb in ("delete", "deleted") and phase in ("", "end")):
        died = died or parse_moment(facts.get("terminated_at")) or time
    # An instance that is soft-deleted can be restored.
    if died and died > 0 and said != "soft-delete":
        yield Event(min(died, time), EventKind.DELETED)
    elif verb in ("delete", "shutdown", "soft_delete") or (verb, phase) == ("create", "error"):
        yield Event(time, EventKind.DELETING)
    elif verb in ("create", "upload", "manage") and phase != "error":
        yield Event(time, EventKind.CREATING if phase == "start" else EventKind.CREATED, state)
    elif verb == "exists" or (not event_type and state == PowerState.SHELVED):
        yield Event(time, EventKind.EXISTS, state)
    elif verb == "unshelve":
        # It was shelved until now, though the event that said so may be lost.
        yield Event(time - 1, EventKind.EXISTS, PowerState.SHELVED)
        yield Event(time, EventKind.CHANGED, state)
    elif event_type:
        yield Event(time, EventKind.CHANGED, state)
