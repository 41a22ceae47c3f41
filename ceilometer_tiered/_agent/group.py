"""The stock pollsters that share a discovery, and the resources that it finds."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import compress
from typing import Any

from ceilometer_tiered._agent import partition
from ceilometer_tiered._agent.clock import as_timestamp
from ceilometer_tiered._agent.probe import LastSeen
from ceilometer_tiered._agent.resource import Resource, by_identity
from ceilometer_tiered._agent.round import Round
from ceilometer_tiered._agent.wiring import Feed, Origin
from ceilometer_tiered._core.trail import Gap

_OUTAGES_REMEMBERED = 256
_DISCOVERY_FAILURES_BEFORE_FORGETTING = 12


class Group:
    def __init__(self, origin: Origin, feeds: list[Feed], tick_seconds: int) -> None:
        self._origin = origin
        self._feeds = feeds
        self._defaults = [max(1, feed.interval // tick_seconds) for feed in feeds]
        self._watches_power = any(feed.name == "power.state" for feed in feeds)
        self._resources: dict[object, Resource] = {}
        self._outages: deque[Gap] = deque(maxlen=_OUTAGES_REMEMBERED)
        self._last_number: int | None = None
        self._seen: LastSeen = (0, 0)
        self._failures = 0

    def poll(self, this: Round) -> Iterator[Any]:
        stock_would_poll = self._advance(this)
        # Decide first, since a tick with nothing due needs no discovery.
        due = [resource.decide(this, stock_would_poll) for resource in self._resources.values()]
        if not (self._watches_power or any(stock_would_poll) or any(due)):
            return
        found = self._discover(this)
        if found is None:
            self._note_failure(this)
            return
        self._failures = 0
        seen, self._seen = self._seen, (this.tick.number, this.now)
        for key in self._resources.keys() - found.keys():
            self._resources.pop(key).forget(this, seen)
        for feed in self._feeds if found else ():
            this.manager.heartbeat(feed.name, as_timestamp(this.now))
        for key, each in found.items():
            resource = self._resources.get(key)
            if resource is None:
                resource = self._resources[key] = Resource(this, each, self._feeds, self._outages)
                resource.decide(this, stock_would_poll)
            yield from resource.poll(this, each, seen)
        self._count_as_stock(this, stock_would_poll)

    def finish(self, this: Round, position: float, deadline: float) -> None:
        """Complete each series' grid by a last poll or, past the deadline, from what is held."""
        if position >= this.tick.number + 1:
            self._outages.append((this.tick.number + 1, int(position)))
        in_time = self._resources and position > this.tick.number and time.monotonic() < deadline
        found = (self._discover(this) if in_time else None) or {}
        for key, resource in self._resources.items():
            if key in found and time.monotonic() < deadline:
                resource.finish(this, found[key], position)
        self._forget_all(this)

    def _advance(self, this: Round) -> list[bool]:
        """For each feed, whether its default interval has come round."""
        last, number = self._last_number, this.tick.number
        self._last_number = number
        if last is not None and number <= last:
            # The clock went back, so no trail leads here.
            self._forget_all(this)
            self._outages.clear()
        if last is None or number <= last:
            return [True] * len(self._feeds)
        if number > last + 1:
            self._outages.append((last + 1, number - 1))
        return [number // every > last // every for every in self._defaults]

    def _discover(self, this: Round) -> dict[object, Any] | None:
        """Resources by the agent's own rule, or None if a discovery failed."""
        origin, manager = self._origin, this.manager
        urls = list(origin.discovery)
        resources: list[Any] = [r for r in origin.resources if partition.is_ours(manager, r)]
        resources += manager.discover(urls, this.discovered)
        if not resources and origin.default_discovery:
            urls.append(origin.default_discovery)
            resources = manager.discover(urls[-1:], this.discovered)
        # The agent answers a failure with an empty list too, but does not cache it.
        if not resources and not all(url in this.discovered for url in urls):
            return None
        return by_identity(resources)

    def _note_failure(self, this: Round) -> None:
        self._outages.append((this.tick.number, this.tick.number))
        self._failures += 1
        if self._failures >= _DISCOVERY_FAILURES_BEFORE_FORGETTING:
            self._forget_all(this)

    def _forget_all(self, this: Round) -> None:
        while self._resources:
            self._resources.popitem()[1].forget(this, self._seen)

    def _count_as_stock(self, this: Round, stock_would_poll: list[bool]) -> None:
        calls = {feed.call for feed in compress(self._feeds, stock_would_poll)}
        if calls:
            samples = sum(r.count_as_stock(stock_would_poll) for r in self._resources.values())
            this.tally.stock.calls += len(calls) * len(self._resources)
            this.tally.stock.polls += samples
            this.tally.stock.messages += samples
