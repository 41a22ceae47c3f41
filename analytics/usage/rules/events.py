"""What notifications say of a resource's life."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

LONGEST_STATE = 32


class EventKind(StrEnum):
    CREATING = "creating"
    CREATED = "created"
    # Only a sample's metadata gives this time of creation.
    DATED = "dated"
    # Some work has begun, or has ended. Only its end tells when a state began.
    BEGUN = "begun"
    CHANGED = "changed"
    # The same, of work that starts the guest anew.
    STARTING = "starting"
    STARTED = "started"
    TRANSFERRED = "transferred"
    # A report of a state that may have begun earlier.
    EXISTS = "exists"
    DELETING = "deleting"
    DELETED = "deleted"
    # The ledger's own finding: a poll that worked did not list the resource.
    UNLISTED = "unlisted"
    # A person took back the deletion that has the same time and state.
    UNDONE = "undone"
    # A sample that was made at this time, for an event that lacks its resource's id.
    SAMPLED = "sampled"


class State(StrEnum):
    """The states that the rules know. A resource may be in others, which are billed."""

    BUILDING = "building"
    # It is there, and no more is known.
    LIVE = "live"
    RUNNING = "running"
    STOPPED = "stopped"
    SUSPENDED = "suspended"
    SHELVED = "shelved"
    ERROR = "error"
    # Soft-deleted: it can be restored.
    BINNED = "binned"
    DELETING = "deleting"
    DELETED = "deleted"


# Time in these is billed only by a profile that names the state.
FREE = frozenset({State.BUILDING, State.SHELVED, State.ERROR, State.BINNED, State.DELETED})
# An instance in one of these has no process to poll.
UNPOLLED = FREE - {State.BUILDING} | {State.STOPPED, State.SUSPENDED}


class Event(NamedTuple):
    """The kind of an event, at a time in microseconds, and any state that it gives.

    A deletion's state tells whence it is known: `binned` for a date of deletion, which a soft
    delete has too, and '#' with its number for a correction.
    """

    time: int
    kind: str
    state: str = ""
    # Where the closed months ended when it was folded.
    closed_until: int = 0
    # The notification's type, to show as evidence. For `sampled`, the resource's id.
    name: str | None = None


def standing(events: Collection[Event]) -> list[Event]:
    """The events, less the deletions that were undone."""
    undone = {(each.time, each.state) for each in events if each.kind == EventKind.UNDONE}
    gone = (EventKind.DELETED, EventKind.UNDONE)
    return [e for e in events if not (e.kind in gone and (e.time, e.state) in undone)]


def identified(events: Collection[Event]) -> dict[str, set[Event]]:
    """Events that lack an id, by the resource of the sample that their notification also made."""
    sampled = [str(each.name) for each in events if each.kind == EventKind.SAMPLED]
    own = {each for each in events if sampled and each.kind != EventKind.SAMPLED}
    # If two notifications share a project and a microsecond, it is not known whose each is.
    return dict.fromkeys(sampled, own) if len({e.name for e in own} - {None}) == 1 else {}
