"""What notifications say of a resource's life."""

from enum import StrEnum
from typing import NamedTuple


class EventKind(StrEnum):
    CREATING = "creating"
    CREATED = "created"
    # Only a sample's metadata gives this time of creation.
    DATED = "dated"
    CHANGED = "changed"
    # A report of a state that may have begun earlier.
    EXISTS = "exists"
    DELETING = "deleting"
    DELETED = "deleted"


class PowerState(StrEnum):
    RUNNING = "running"
    STOPPED = "stopped"
    SHELVED = "shelved"


class Event(NamedTuple):
    """The kind of an event, at a time in microseconds, and any power state that it gives."""

    time: int
    kind: str
    state: str = ""
    # Where the closed months ended when it was folded.
    closed_until: int = 0
