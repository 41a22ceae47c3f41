"""The pollsters that share a thread, from tick to tick: their failures and their last samples."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ceilometer.publisher.utils import meter_message_from_counter
from oslo_log import log

from ceilometer_tiered._agent.context import TickContext, may_save, read_clock
from ceilometer_tiered._agent.group import DiscoveryGroup
from ceilometer_tiered._agent.heartbeats import Heartbeats
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered._agent.service_link import FollowedSeries
from ceilometer_tiered._agent.watch import Watch
from ceilometer_tiered._agent.wiring import Wiring
from ceilometer_tiered.config import sends_notifications
from ceilometer_tiered.core.decisions import TickCounter
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.sampling import PollCounters, SamplerRegistry, Shadow

LOG = log.getLogger(__name__)

FAILED = "Tiered polling failed. Polling as stock does until the plan changes."
SECONDS_FOR_LAST_POLL = 20


@dataclass(frozen=True)
class PollingMode:
    """What [tiered] asks for. `control_share` is None while there are no heartbeats."""

    shadow: bool = False
    watch: bool = False
    control_share: float | None = None


class IntervalPoller:
    """It shares no sampler with another, so neither ever waits for the other."""

    def __init__(
        self, manager: Any, wiring: Wiring, mode: PollingMode, distrust: Callable[[], None]
    ) -> None:
        self._manager = manager
        self._wiring = wiring
        self._mode = mode
        self._distrust = distrust
        self._ticks = TickCounter(wiring.tick)
        self._last_context: TickContext | None = None
        self._unfinished = False
        self.is_shadow = mode.shadow
        self._shadow: Shadow | None = None
        self._start_afresh()
        self._enter(mode.shadow)
        self.interval = wiring.interval
        self.watch = Watch(wiring, mode.watch)
        self.followed = FollowedSeries()
        self.watched = 0

    def poll(
        self, effective_plan: EffectivePlan, recorder: Recorder | None, cache: dict[str, Any]
    ) -> Iterator[Any]:
        now = read_clock()
        number = self._ticks.count(now)
        if number is None:
            return
        if self.is_shadow != (self._mode.shadow or effective_plan.shadow):
            self._enter(not self.is_shadow)
        if self._unfinished:
            # The agent gave up on the last tick, so samples that count as stored never left.
            self._registry.restart()
        self._unfinished = True
        try:
            yield from self._run(number, now, effective_plan, recorder, cache)
        except Exception:
            LOG.exception(FAILED)
            self._distrust()
            self._start_afresh()
            self._shadow = None
            yield from self._run(number, now, AS_STOCK, recorder, cache)
        self._unfinished = False
        self._summarize(for_service=recorder is not None)

    def finish(self) -> None:
        """Send what is held, so that a restart leaves no longer a hole than stock's."""
        last, self._last_context = self._last_context, None
        if last is None:
            return
        now = read_clock()
        context = replace(last, now=now, agent_cache={}, discovered={}, backdated=[])
        deadline = time.monotonic() + SECONDS_FOR_LAST_POLL
        for group in self._groups:
            group.finish(context, self._ticks.position(now), deadline)
            context.backdated.extend(self._heartbeats.samples(now) if self._heartbeats else ())
            self._send_backdated(context)
        self._summarize(for_service=False)

    def _enter(self, shadow: bool) -> None:
        """Counts start again with each mode, as they would mean two things."""
        self.is_shadow = shadow
        self._real = PollCounters.empty()
        self.counters: PollCounters = PollCounters.empty() if shadow else self._real
        self._shadow = Shadow(self._wiring.interval, self.counters) if shadow else None

    def _start_afresh(self) -> None:
        tick, share = self._wiring.tick, self._mode.control_share
        self._registry = SamplerRegistry(tick)
        host = self._manager.conf.host
        self._heartbeats = None if share is None else Heartbeats(host, tick, share)
        self._groups = [
            DiscoveryGroup(origins, each, tick)
            for origins, each in self._wiring.wrapped_pollsters.items()
        ]

    def _run(
        self,
        number: int,
        now: float,
        effective_plan: EffectivePlan,
        recorder: Recorder | None,
        cache: dict[str, Any],
    ) -> Iterator[Any]:
        watch, saving = self.watch, may_save(effective_plan)
        is_thinning = saving and not self.is_shadow
        self._real.tiered.calls += watch.begin(number, is_thinning)
        self._registry.set_watching(is_thinning and watch.works)
        self._registry.obey(AS_STOCK if self.is_shadow else effective_plan)
        tick = self._registry.begin(number, now)
        stock_ticks, between = divmod(number, max(1, self.interval // self._wiring.tick))
        shadow = None if between else self._shadow
        if shadow:
            shadow.begin(stock_ticks, now, effective_plan, saving and watch.works)
        context = TickContext(
            self._manager,
            self._registry,
            tick,
            now,
            self._real,
            cache,
            recorder,
            watch,
            self._heartbeats,
            shadow,
            watch.discovery_cache(self._manager.conf),
        )
        # Without this tick's caches, which are large.
        self._last_context = replace(context, agent_cache={}, discovered={}, backdated=[])
        for group in self._groups:
            yield from group.poll(context)
        context.backdated.extend(self._heartbeats.samples(now, number) if self._heartbeats else ())
        self._send_backdated(context)

    def _send_backdated(self, context: TickContext) -> None:
        conf = self._manager.conf
        secret = conf.publisher.telemetry_secret
        messages = [meter_message_from_counter(sample, secret) for sample in context.backdated]
        context.backdated.clear()
        size = conf.polling.batch_size or 1
        for start in range(0, len(messages) if sends_notifications(conf) else 0, size):
            payload = {"samples": messages[start : start + size]}
            self._manager.notifier.sample({}, "telemetry.polling", payload)

    def _summarize(self, for_service: bool) -> None:
        registry = self._registry
        self.watched = registry.watched + (self._shadow.watched if self._shadow else 0)
        if for_service:
            self.followed = FollowedSeries(
                tuple(registry.owners),
                tuple(registry.keys),
                tuple(registry.drifting()),
                self.interval,
            )
