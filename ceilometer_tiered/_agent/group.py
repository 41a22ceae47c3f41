"""The stock pollsters that share a discovery, and the resources that it finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from oslo_utils import timeutils

from ceilometer_tiered._agent import partition
from ceilometer_tiered._agent.probe import ABSENCES_BEFORE_FORGETTING, Probe, Round
from ceilometer_tiered._agent.wiring import Feed, Origin


@dataclass(slots=True)
class _Resource:
    probes: list[Probe]
    due: bool = False
    absences: int = 0


class Group:
    def __init__(self, origin: Origin, feeds: list[Feed], tick_seconds: int) -> None:
        self._origin = origin
        self._feeds = feeds
        self._defaults = [max(1, feed.interval // tick_seconds) for feed in feeds]
        self._resources: dict[object, _Resource] = {}
        self._last_number: int | None = None

    def poll(
        self, this: Round, agent_cache: dict[str, Any], discovered: dict[str, Any]
    ) -> Iterator[Any]:
        stock_would_poll = self._stock_ticks(this.tick.number)
        # Decide for all before polling any, as replay does: a surprise counts from the next tick.
        anything_due = [_decide(r, this, stock_would_poll) for r in self._resources.values()]
        if not any(stock_would_poll) and not any(anything_due):
            return
        found = {_identity(each): each for each in self._discover(this.manager, discovered)}
        self._forget_absent(this, found)
        if found:
            stamp = timeutils.utcnow().isoformat()
            for feed in self._feeds:
                this.manager.heartbeat(feed.name, stamp)
        for identity, resource in found.items():
            known = self._resources.get(identity)
            if known is None:
                known = self._resources[identity] = _Resource([Probe(f) for f in self._feeds])
                _decide(known, this, stock_would_poll)
            known.absences = 0
            if known.due:
                yield from _poll_resource(this, known.probes, resource, agent_cache)

    def _stock_ticks(self, number: int) -> list[bool]:
        """For each feed, whether its default interval has come round."""
        last, self._last_number = self._last_number, number
        return [
            last is None or number <= last or number // every > last // every
            for every in self._defaults
        ]

    def _discover(self, manager: Any, discovered: dict[str, Any]) -> list[Any]:
        """Resources by the agent's own rule: the source's first, else the pollster's default."""
        origin = self._origin
        resources: list[Any] = [r for r in origin.resources if partition.is_ours(manager, r)]
        resources += manager.discover(origin.discovery, discovered)
        if not resources and origin.default_discovery:
            resources = manager.discover([origin.default_discovery], discovered)
        return resources

    def _forget_absent(self, this: Round, found: dict[object, Any]) -> None:
        for identity in self._resources.keys() - found.keys():
            resource = self._resources[identity]
            resource.absences += 1
            if resource.absences >= ABSENCES_BEFORE_FORGETTING:
                for probe in self._resources.pop(identity).probes:
                    probe.forget(this.roster)


def _decide(resource: _Resource, this: Round, stock_would_poll: list[bool]) -> bool:
    resource.due = False
    for probe, stock in zip(resource.probes, stock_would_poll, strict=True):
        resource.due |= probe.decide(this.tick, stock)
    return resource.due


def _poll_resource(
    this: Round, probes: list[Probe], resource: Any, agent_cache: dict[str, Any]
) -> Iterator[Any]:
    calls = {probe.feed.call for probe in probes if probe.due} - {None}
    # Swift's pollsters cache one result for whatever tenants they were first given, so each
    # resource gets a cache of its own. libvirt's cache by instance, and can share the agent's.
    own_cache: dict[str, Any] = {}
    at = timeutils.utcnow_ts(microsecond=True)
    for probe in probes:
        feed = probe.feed
        if probe.due or (feed.call in calls and probe.can_look and not probe.refused):
            by_instance = feed.call is not None and feed.call.startswith("inspect_")
            yield from probe.poll(this, resource, agent_cache if by_instance else own_cache, at)


def _identity(resource: Any) -> object:
    """A key that lasts from one discovery to the next. Instances themselves are unhashable."""
    found = resource.get("id") if isinstance(resource, dict) else getattr(resource, "id", None)
    return found if isinstance(found, str | int) else str(resource)
