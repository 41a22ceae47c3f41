"""One tick's polling of one resource: which calls are made, and in what order they are judged.

The agent and shadow mode both follow this. Replay's compiled loop is tested against it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

from ceilometer_tiered.core.decisions import Cause, Tick
from ceilometer_tiered.core.sampling._sampler import Sampler


class _Series(Protocol):
    sampler: Sampler
    cause: Cause | None


_S = TypeVar("_S", bound=_Series)


class PolledMeter(Generic[_S]):
    """One meter of one resource, with a series for each of its disks or NICs.

    Meters with the same `call` are read by one request to libvirt or an API.
    """

    __slots__ = ("call", "due", "series")

    def __init__(self, call: str, series: tuple[_S, ...] = ()) -> None:
        self.call = call
        self.series = series
        self.due = False

    def decide(self, tick: Tick) -> bool:
        """Give each series its cause for this tick. Return whether the meter is due."""
        due = not self.series and self.seeks_series()
        for series in self.series:
            series.cause = cause = series.sampler.due(tick)
            if cause is not None:
                due = True
        self.due = due
        return due

    def seeks_series(self) -> bool:
        """Whether to poll a meter that has given no sample so far."""
        return False

    def is_woken(self, tick: Tick) -> bool:
        """Decide again, now that the resource's other meters have been polled."""
        return bool(self.series) and self.series[0].sampler.has_active_sibling and self.decide(tick)

    def follows(self) -> bool:
        return any(series.sampler.config.relation for series in self.series)


_M = TypeVar("_M", bound=PolledMeter[Any])


def due_calls(meters: Iterable[_M], tick: Tick) -> set[str]:
    return {meter.call for meter in meters if meter.decide(tick)}


def poll_rounds(
    meters: Sequence[_M], calls: set[str], tick: Tick, has_followers: bool
) -> Iterator[tuple[set[str], list[_M]]]:
    """The calls that are due, and then those that a surprise among their samples has woken.

    Each round comes with its meters in the order to observe them. Observe them before going on.
    """
    if not calls:
        return
    yield calls, _read_by(calls, meters, has_followers)
    if woken := {each.call for each in meters if each.call not in calls and each.is_woken(tick)}:
        yield woken, _read_by(woken, meters, has_followers)


def _read_by(calls: set[str], meters: Sequence[_M], has_followers: bool) -> list[_M]:
    # Once a call is made, its other meters cost nothing to read, and deltas must be.
    read = [each for each in meters if each.call in calls and (each.due or each.series)]
    if has_followers:
        # A follower is judged by what its leader has just stored.
        read.sort(key=PolledMeter.follows)
    return read
