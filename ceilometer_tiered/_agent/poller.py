"""A tiered pollster from tick to tick: its plan, its failures and its last samples."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ceilometer.publisher.utils import meter_message_from_counter
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered._agent.context import TickContext, read_clock
from ceilometer_tiered._agent.group import DiscoveryGroup
from ceilometer_tiered._agent.heartbeats import Heartbeats
from ceilometer_tiered._agent.plan_file import PlanFile
from ceilometer_tiered._agent.report import Reporter
from ceilometer_tiered._agent.service_link import ServiceLink
from ceilometer_tiered._agent.watch import Watch
from ceilometer_tiered._agent.wiring import Wiring
from ceilometer_tiered.config import sends_notifications
from ceilometer_tiered.core.decisions import TickCounter
from ceilometer_tiered.core.plan import AS_STOCK
from ceilometer_tiered.core.sampling import PollCounters, SamplerRegistry, Shadow

LOG = log.getLogger(__name__)

_SECONDS_FOR_LAST_POLL = 20
_SECONDS_FOR_LAST_SYNC = 5


class Poller:
    """Nothing that goes wrong with options, plans or reports may cost a sample."""

    def __init__(self, manager: Any, name: str, wiring: Wiring) -> None:
        self._manager = manager
        self._wiring = wiring
        self._in_shadow = False
        # None while there are no heartbeats.
        self._control_share: float | None = None
        self._watch = Watch(wiring, enabled=False)
        self._link: ServiceLink | None = None
        self._plans: ServiceLink | PlanFile | None = None
        self._reporter = Reporter(None, False, read_clock())
        try:
            self._configure(name)
        except cfg.Error as error:
            LOG.error("Polling as stock does, as an option in [tiered] is bad: %s", error)
        self._effective_plan = AS_STOCK
        self._ticks = TickCounter(wiring.tick)
        self._real, self._foreseen = PollCounters.empty(), PollCounters.empty()
        self._last_context: TickContext | None = None
        self._unfinished = False
        self._start_afresh()

    def poll(self, cache: dict[str, Any]) -> Iterator[Any]:
        now = read_clock()
        number = self._ticks.count(now)
        if number is None or not self._groups:
            return
        if self._unfinished:
            # The agent gave up on the last tick, so samples that count as stored never left.
            self._registry.restart()
        self._unfinished = True
        try:
            if self._link:
                self._link.recorder.begin(now)
            self._effective_plan = self._plans.current(now) if self._plans else AS_STOCK
            yield from self._run(number, now, cache)
        except Exception:
            LOG.exception("Tiered polling failed. Polling as stock does until the plan changes.")
            if self._plans:
                self._plans.distrust()
            self._effective_plan = AS_STOCK
            self._start_afresh()
            self._shadows.clear()
            yield from self._run(number, now, cache)
        self._unfinished = False
        try:
            self._report(now)
        except Exception:
            # The agent still holds this tick's last batch, and would drop it.
            LOG.exception("This tick could not be reported.")

    def finish(self) -> None:
        """Send what is held, so that a restart leaves no longer a hole than stock's."""
        last, self._last_context = self._last_context, None
        if last is None:
            return
        now = read_clock()
        context = replace(last, now=now, agent_cache={}, discovered={}, backdated=[])
        deadline = time.monotonic() + _SECONDS_FOR_LAST_POLL
        for group in self._groups:
            group.finish(context, self._ticks.position(now), deadline)
            context.backdated.extend(self._heartbeats.samples(now) if self._heartbeats else ())
            self._send_backdated(context)
        self._report(now, last=True)

    def _configure(self, name: str) -> None:
        # Values are parsed when they are first read, so read them all before using any.
        options = dict(self._manager.conf.tiered)
        folder = options["report_folder"]
        self._in_shadow = options["shadow"]
        report = Path(folder, f"{name}.json") if folder else None
        self._reporter = Reporter(report, self._in_shadow, read_clock())
        self._link = ServiceLink(self._manager.conf, name) if options["service_keys"] else None
        profiles = map(Path, options["profile_files"]) if options["save_without_plan"] else None
        self._plans = self._link or PlanFile(Path(options["plan_file"]), profiles)
        self._watch = Watch(self._wiring, options["watch"])
        self._control_share = options["control_share"] if options["heartbeat"] else None

    def _start_afresh(self) -> None:
        tick, wrapped_pollsters = self._wiring.tick, self._wiring.wrapped_pollsters
        self._registry = SamplerRegistry(tick)
        host, share = self._manager.conf.host, self._control_share
        self._heartbeats = None if share is None else Heartbeats(host, tick, share)
        self._groups = [
            DiscoveryGroup(origin, each, tick) for origin, each in wrapped_pollsters.items()
        ]
        intervals = {
            wrapped.interval
            for each in wrapped_pollsters.values()
            for wrapped in each
            if self._in_shadow
        }
        self._shadows = {interval: Shadow(interval, self._foreseen) for interval in intervals}

    def _run(self, number: int, now: float, cache: dict[str, Any]) -> Iterator[Any]:
        effective_plan, watch = self._effective_plan, self._watch
        may_save = bool(effective_plan.plan or effective_plan.unplanned)
        if not self._in_shadow:
            self._real.tiered.calls += watch.begin(number, may_save)
            self._registry.set_watching(may_save and watch.works)
            self._registry.obey(effective_plan)
        tick = self._registry.begin(number, now)
        recorder = self._link.recorder if self._link else None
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
        )
        context = replace(context, discovered=watch.discovery_cache(self._manager.conf))
        for interval, shadow in self._shadows.items():
            stock_ticks, between = divmod(number, max(1, interval // self._wiring.tick))
            if not between:
                shadow.begin(stock_ticks, now, effective_plan, may_save and watch.works)
                context.shadows[interval] = shadow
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

    def _report(self, now: float, last: bool = False) -> None:
        counters = self._foreseen if self._in_shadow else self._real
        watched = self._registry.watched + sum(each.watched for each in self._shadows.values())
        has_plan, watch = self._effective_plan.plan is not None, self._watch.describe(watched)
        report = self._reporter.report(counters, now, has_plan, watch, last)
        if self._link and last:
            self._link.close(_SECONDS_FOR_LAST_SYNC)
        elif self._link:
            self._link.after_tick(self._registry, report)
