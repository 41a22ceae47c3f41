"""The stock pollsters that share a discovery, and the resources that it finds."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from ceilometer_tiered._agent import partition
from ceilometer_tiered._agent.context import TickContext, may_save
from ceilometer_tiered._agent.meter import LastSeen, PollsterSchedule
from ceilometer_tiered._agent.resource import PolledResource, by_identity
from ceilometer_tiered._agent.wiring import ResourceOrigin, WrappedPollster
from ceilometer_tiered.core.restore import Gap
from ceilometer_tiered.core.times import as_timestamp

_OUTAGES_REMEMBERED = 256
_DISCOVERY_FAILURES_BEFORE_FORGETTING = 12


class DiscoveryGroup:
    def __init__(
        self,
        origins: Sequence[ResourceOrigin],
        wrapped_pollsters: list[WrappedPollster],
        tick_seconds: int,
    ) -> None:
        self._origins = origins
        self._polls_power_state = any(
            wrapped.name == "power.state" for wrapped in wrapped_pollsters
        )
        self._resources: dict[object, PolledResource] = {}
        self._outages: deque[Gap] = deque(maxlen=_OUTAGES_REMEMBERED)
        self._schedules = [
            PollsterSchedule(f, max(1, f.interval // tick_seconds), self._outages)
            for f in wrapped_pollsters
        ]
        self._last_number: int | None = None
        self._seen: LastSeen = (0, 0)
        self._failures = 0

    def poll(self, context: TickContext) -> Iterator[Any]:
        self._advance(context)
        as_stock = [schedule for schedule in self._schedules if schedule.stock_would_poll]
        if context.is_stock and not as_stock:
            return
        # Decide first, since a tick with nothing due needs no discovery.
        due = [resource.decide(context.tick) for resource in self._resources.values()]
        if not (self._polls_power_state or as_stock or any(due)):
            return
        found = self._discover(context)
        if found is None:
            self._note_failure(context)
            return
        self._failures = 0
        seen, self._seen = self._seen, (context.tick.number, context.now)
        for key in self._resources.keys() - found.keys():
            self._resources.pop(key).forget(context, seen)
        # Heartbeats came in Ceilometer 24.
        for schedule in self._schedules if found and hasattr(context.manager, "heartbeat") else ():
            context.manager.heartbeat(schedule.wrapped.name, as_timestamp(context.now))
        for key, each in found.items():
            resource = self._resources.get(key)
            if resource is None:
                resource = self._resources[key] = PolledResource(context, each, self._schedules)
            yield from resource.poll(context, each, seen)
            resource.update_exporter()
        self._count_as_stock(context, as_stock)

    def finish(self, context: TickContext, position: float, deadline: float) -> None:
        """Complete each series' grid by a last poll or, past the deadline, from what is held."""
        if position >= context.tick.number + 1:
            self._outages.append((context.tick.number + 1, int(position)))
        in_time = self._resources and position > context.tick.number and time.monotonic() < deadline
        found = (self._discover(context) if in_time else None) or {}
        for key, resource in self._resources.items():
            if key in found and time.monotonic() < deadline:
                resource.finish(context, found[key], position)
        self._forget_all(context)

    def _advance(self, context: TickContext) -> None:
        """Note for each pollster whether its default interval has come round."""
        last, number = self._last_number, context.tick.number
        self._last_number = number
        if last is not None and number <= last:
            # The clock went back, so nothing can be restored across it.
            self._forget_all(context)
            self._outages.clear()
            last = None
        if last is not None and number > last + 1:
            self._outages.append((last + 1, number - 1))
        saving = may_save(context.registry.effective_plan)
        for schedule in self._schedules:
            due = last is None or number // schedule.every > last // schedule.every
            schedule.stock_would_poll = due and not (saving and schedule.wrapped.repeated)

    def _discover(self, context: TickContext) -> dict[object, Any] | None:
        """Resources by the agent's own rule, or None if a discovery failed."""
        manager, found, failed = context.manager, [], False
        for origin in self._origins:
            urls = list(origin.discovery)
            resources: list[Any] = partition.own_share(manager, origin.resources)
            resources += manager.discover(urls, context.discovered)
            if not resources and origin.default_discovery:
                urls.append(origin.default_discovery)
                resources = manager.discover(urls[-1:], context.discovered)
            found += resources
            # The agent answers a failure with an empty list too, but does not cache it.
            failed |= not all(url in context.discovered for url in urls)
        return None if failed and not found else by_identity(found)

    def _note_failure(self, context: TickContext) -> None:
        self._outages.append((context.tick.number, context.tick.number))
        self._failures += 1
        if self._failures >= _DISCOVERY_FAILURES_BEFORE_FORGETTING:
            self._forget_all(context)

    def _forget_all(self, context: TickContext) -> None:
        while self._resources:
            self._resources.popitem()[1].forget(context, self._seen)

    def _count_as_stock(self, context: TickContext, schedules: list[PollsterSchedule]) -> None:
        samples = sum(schedule.samples for schedule in schedules)
        context.counters.stock.calls += len(
            {schedule.wrapped.call for schedule in schedules}
        ) * len(self._resources)
        context.counters.stock.polls += samples
        context.counters.stock.messages += samples
