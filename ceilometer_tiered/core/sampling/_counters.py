"""What tiering saved, with each kind of saving counted apart."""

from dataclasses import dataclass


@dataclass(slots=True)
class PollCost:
    """Polls, calls to libvirt or an API, and messages, each of which is one sample on the bus."""

    polls: int = 0
    calls: int = 0
    messages: int = 0


@dataclass(slots=True)
class PollCounters:
    """Stock's costs and ours. Anomalies are known only in shadow mode, which polls everything."""

    stock: PollCost
    tiered: PollCost
    anomalies: int = 0
    missed: int = 0
    # The samples at which a reader would be off by more than each tolerance.
    wrong_by_fleet: int = 0
    wrong_by_own: int = 0
    # With restoring, the store gets all of stock's points. Without, it gets only these.
    sparse_points: int = 0

    @classmethod
    def empty(cls) -> "PollCounters":
        return cls(PollCost(), PollCost())
