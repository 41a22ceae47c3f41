"""The stock pollsters that share a discovery, and the resources that it finds."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from ceilometer_tiered._agent import partition
from ceilometer_tiered._agent.clock import as_timestamp
from ceilometer_tiered._agent.probe import LastSeen, Rota
from ceilometer_tiered._agent.resource import Resource, by_identity
from ceilometer_tiered._agent.round import Round
from ceilometer_tiered._agent.wiring import Feed, Origin
from ceilometer_tiered._core.trail import Gap

_OUTAGES_REMEMBERED = 256
_DISCOVERY_FAILURES_BEFORE_FORGETTING = 12


class Group:
    def __init__(self, origin: Origin, feeds: list[Feed], tick_seconds: int) -> None:
        self._origin = origin
        self._watches_power = any(feed.name == "power.state" for feed in feeds)
        self._resources: dict[object, Resource] = {}
        self._outages: deque[Gap] = deque(maxlen=_OUTAGES_REMEMBERED)
        self._rotas = [Rota(f, max(1, f.interval // tick_seconds), self._outages) for f in feeds]
        self._last_number: int | None = None
        self._seen: LastSeen = (0, 0)
        self._failures = 0

    def poll(self, this: Round) -> Iterator[Any]:
        self._advance(this)
        as_stock = [rota for rota in self._rotas if rota.stock_would_poll]
        # Decide first, since a tick with nothing due needs no discovery.
        due = [resource.decide(this.tick) for resource in self._resources.values()]
        if not (self._watches_power or as_stock or any(due)):
            return
        found = self._discover(this)
        if found is None:
            self._note_failure(this)
            return
        self._failures = 0
        seen, self._seen = self._seen, (this.tick.number, this.now)
        for key in self._resources.keys() - found.keys():
            self._resources.pop(key).forget(this, seen)
        for rota in self._rotas if found else ():
            this.manager.heartbeat(rota.feed.name, as_timestamp(this.now))
        for key, each in found.items():
            resource = self._resources.get(key)
            if resource is None:
                resource = self._resources[key] = Resource(this, each, self._rotas)
            yield from resource.poll(this, each, seen)
        self._count_as_stock(this, as_stock)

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

    def _advance(self, this: Round) -> None:
        """Note for each feed whether its default interval has come round."""
        last, number = self._last_number, this.tick.number
        self._last_number = number
        if last is not None and number <= last:
            # The clock went back, so no trail leads here.
            self._forget_all(this)
            self._outages.clear()
            last = None
        if last is not None and number > last + 1:
            self._outages.append((last + 1, number - 1))
        for rota in self._rotas:
            rota.stock_would_poll = last is None or number // rota.every > last // rota.every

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

    def _count_as_stock(self, this: Round, rotas: list[Rota]) -> None:
        samples = sum(rota.samples for rota in rotas)
        this.tally.stock.calls += len({rota.feed.call for rota in rotas}) * len(self._resources)
        this.tally.stock.polls += samples
        this.tally.stock.messages += samples
