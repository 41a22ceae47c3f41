"""A tiered pollster from tick to tick: its plan, its threads, its batch and its report."""

import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import wait
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Any

from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered.agent import exporter
from ceilometer_tiered.agent.outbox import Outbox
from ceilometer_tiered.agent.plan_file import PlanFile
from ceilometer_tiered.agent.readings import Readings
from ceilometer_tiered.agent.report import Report, Reporter
from ceilometer_tiered.agent.service_link import ServiceLink
from ceilometer_tiered.agent.tasks import StockTask
from ceilometer_tiered.agent.threads import PollingThread
from ceilometer_tiered.agent.ticks import Tick, TickCounter, read_clock
from ceilometer_tiered.agent.tiers import Tiers
from ceilometer_tiered.agent.watch import Watch, bulk_inspector, is_watchable
from ceilometer_tiered.agent.wiring import WrappedPollster, wrapped_pollsters
from ceilometer_tiered.config.conf import exports_to_prometheus, suspension_file
from ceilometer_tiered.core import STOCK_KINDS, Kind
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.sampler import Spikes, TrialTally
from ceilometer_tiered.delivery.states import Feature
from ceilometer_tiered.diagnostics import describe

LOG = log.getLogger(__name__)

_SECONDS_FOR_LAST_POLL = 20
_SECONDS_FOR_LAST_SYNC = 5


class Poller:
    """Nothing that goes wrong with options, plans or reports may cost a sample."""

    def __init__(self, manager: Any, name: str, sources: Sequence[Any]) -> None:
        self._manager, self._since = manager, read_clock()
        self._options: dict[str, Any] = {"watch": True, "shadow": False, "skip_polls": False}
        self._suspension: Path | None = None
        self._is_suspended = False
        self._link: ServiceLink | None = None
        self._plans: ServiceLink | PlanFile | None = None
        self._reporter = Reporter(None)
        try:
            self._configure(manager.conf, name)
        except cfg.Error as error:
            LOG.error("Polling with no plan, as an option in [tiered] is bad: %s", error)
        self._told = self._plan = AS_STOCK
        self._pollsters = list(wrapped_pollsters(manager, sources))
        self._tick = min(source.get_interval() for source in sources)
        callers = [each for each in manager.polling_manager.sources if each.support_meter(name)]
        self._counter = TickCounter(
            self._tick,
            {each.interval for each in self._pollsters},
            has_other_callers=any(each.get_interval() != self._tick for each in callers),
        )
        self._exports = exports_to_prometheus(manager.conf)
        # A counter that stood still in the exporter and then jumped would mislead rate().
        may_skip = self._options["skip_polls"] and not self._exports
        names = {each.name for each in self._pollsters if may_skip}
        counters = frozenset(each for each in names if STOCK_KINDS.get(each) is Kind.CUMULATIVE)
        self._outbox = Outbox(manager.conf, self._tick, counters)
        self._has_short_tick = any(each.interval > self._tick for each in self._pollsters)
        self._fast_series = (
            exporter.FastSeries() if self._exports and self._has_short_tick else None
        )
        self._stock_series = exporter.StockSeries()
        self._counting = threading.Lock()
        self._ticks = self._readings = self._fast_readings = 0
        self._newest: float | None = None
        self._calls: dict[str, str] = {}
        self._watch: Watch | None = None
        self._no_watch = Feature("off", "[tiered] watch is false")
        self._unwatched = self._start_watch() if self._options["watch"] else self._pollsters
        self._jobs: list[tuple[Watch | StockTask, PollingThread]] = [
            (job, PollingThread()) for job in (self._watch, *self._stock_tasks()) if job
        ]

    def poll(self) -> None:
        number = self._counter.count()
        if number is None or not self._jobs:
            return
        self._ticks += 1
        now, outbox = read_clock(), self._outbox
        if (told := self._current_plan(now)) is not self._told:
            shadow = self._options["shadow"]
            self._told, self._plan = told, replace(told, shadow=True) if shadow else told
        fast = self._exports or outbox.takes_fast
        tick = Tick(number, self._tick, now, self._plan, fast, outbox.sparse)
        # The readings of a thread that takes longer go in a batch of their own.
        wait([thread.start(partial(job.poll, tick)) for job, thread in self._jobs], self._tick / 2)
        self._outbox.flush()
        if self._fast_series:
            self._fast_series.prune()
        report = self._report(now)
        self._reporter.keep(report)
        reads = {call: why for job, _ in self._jobs for call, why in job.tiers.take_reads().items()}
        if self._link:
            self._link.after_tick(report, reads)

    def finish(self) -> None:
        """Stock lets a poll that has begun end, and send its samples."""
        wait([thread.latest for _, thread in self._jobs], _SECONDS_FOR_LAST_POLL)
        self._outbox.flush()
        report = self._report(read_clock())
        self._reporter.keep(report, last=True)
        if self._link:
            self._link.close(report, _SECONDS_FOR_LAST_SYNC)

    def _configure(self, conf: Any, name: str) -> None:
        # Values are parsed when they are first read, so read them all before using any.
        options = self._options = dict(conf.tiered)
        folder = options["report_folder"]
        self._reporter = Reporter(Path(folder, f"{name}.json") if folder else None)
        self._link = ServiceLink(conf, name) if options["service_keys"] else None
        self._plans = self._link or PlanFile(Path(options["plan_file"]))
        self._suspension = suspension_file(conf)

    def _start_watch(self) -> list[WrappedPollster]:
        """Return the pollsters that it does not cover."""
        watchable = list(filter(is_watchable, self._pollsters))
        reason = "none of these meters comes from libvirt with qemu"
        try:
            if inspector := bulk_inspector(watchable):
                self._watch = Watch(
                    self._manager, watchable, inspector, self._new_tiers(), self._send
                )
                return [each for each in self._pollsters if each not in watchable]
        except Exception as error:
            reason = f"it could not start: {describe(error)}"
            LOG.warning("Polling guest by guest, as stock does: the watch says %s.", reason)
        self._no_watch = Feature("unavailable", reason)
        return self._pollsters

    def _stock_tasks(self) -> list[StockTask]:
        by_interval: dict[int, list[WrappedPollster]] = {}
        for each in self._unwatched:
            by_interval.setdefault(each.interval, []).append(each)
        return [
            StockTask(self._manager, pollsters, self._new_tiers(), self._send)
            for pollsters in by_interval.values()
        ]

    def _new_tiers(self) -> Tiers:
        intervals: dict[str, list[int]] = {}
        for each in self._pollsters:
            intervals.setdefault(each.name, []).append(each.interval)
        return Tiers(self._tick, self._options["skip_polls"], intervals)

    def _current_plan(self, now: float) -> EffectivePlan:
        was = self._is_suspended
        self._is_suspended = bool(self._suspension and os.access(self._suspension, os.F_OK))
        if self._is_suspended and not was:
            LOG.warning("Polling as stock does, while there is a file %s.", self._suspension)
        try:
            if self._plans and not self._is_suspended:
                return self._plans.current(now)
        except Exception:
            LOG.exception("Polling as stock does, as the plan could not be read.")
        return AS_STOCK

    def _send(self, readings: Readings) -> None:
        self._outbox.add(readings)
        with self._counting:
            if readings.fast:
                self._fast_readings += len(readings.volumes)
            elif readings.volumes:
                self._readings += 0 if readings.repeated else len(readings.volumes)
                self._newest, self._calls[readings.name] = read_clock(), readings.call
        try:
            if self._fast_series and not readings.repeated:
                self._fast_series.add(readings)
            if self._exports and not readings.fast:
                self._stock_series.add(readings)
        except Exception:
            LOG.exception("The exporter refused a sample of %s.", readings.name)

    def _report(self, now: float) -> Report:
        outbox, watch = self._outbox, self._watch
        every = [job.tiers for job, _ in self._jobs]
        scores = [tiers.scores() for tiers in every]
        with self._counting:
            calls = dict(self._calls)
        batches = _feature("failed", outbox.unbatched_because)
        slowest_first = sorted(self._pollsters, key=lambda each: -each.interval)
        return Report(
            run=outbox.run,
            since=self._since,
            until=now,
            tick=self._tick,
            ticks=self._ticks,
            readings=self._readings,
            newest=self._newest,
            fast_readings=self._fast_readings,
            skipped=sum(tiers.skipped for tiers in every),
            sent=outbox.sent,
            batches=batches if outbox.is_used else Feature("off", "notifications are off"),
            watch=_feature("failed", watch.failure) if watch else self._no_watch,
            watched_series=watch.tiers.count() if watch else 0,
            unwatched_meters=tuple(sorted({each.name for each in self._unwatched if watch})),
            fast=self._fast_feature(),
            intervals={each.name: each.interval for each in slowest_first},
            calls=calls,
            owners={owner: name for tiers in every for owner, name in tiers.owners().items()},
            spikes=Spikes(*_totals(spikes for spikes, _ in scores)),
            in_shadow=TrialTally(*_totals(tally for _, tally in scores)),
            skip_polls=self._options["skip_polls"],
            has_plan=self._plan.plan is not None,
            shadow=self._plan.shadow,
            suspended=self._is_suspended,
        )

    def _fast_feature(self) -> Feature:
        if not self._has_short_tick:
            return Feature("off", "the tick is no shorter than the default interval")
        if not (self._exports or self._outbox.takes_fast):
            return Feature(
                "unavailable",
                "no sink can hold them: that takes Gnocchi's add-on, the Prometheus exporter or a "
                "publisher with fast=true",
            )
        is_told = self._plan.plan or self._plan.overrides
        return _feature("off", None if is_told else "there is no plan")


def _totals(counts: Iterable[Any]) -> Iterable[int]:
    return map(sum, zip(*map(astuple, counts), strict=True))


def _feature(state: str, reason: str | None) -> Feature:
    return Feature(state, reason) if reason else Feature()
