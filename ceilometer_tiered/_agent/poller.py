"""A tiered pollster from tick to tick: its options, its plan, its threads and its report."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from typing import Any

from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered._agent.context import read_clock
from ceilometer_tiered._agent.interval import (
    FAILED,
    SECONDS_FOR_LAST_POLL,
    IntervalPoller,
    PollingMode,
)
from ceilometer_tiered._agent.plan_file import PlanFile
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered._agent.report import Reporter, total
from ceilometer_tiered._agent.service_link import ServiceLink
from ceilometer_tiered._agent.threads import PollingThread
from ceilometer_tiered._agent.watch import Watch
from ceilometer_tiered._agent.wiring import own_sources, wire
from ceilometer_tiered.config import suspension_file, threads_an_interval
from ceilometer_tiered.core.decisions import TickCounter
from ceilometer_tiered.core.plan import AS_STOCK

LOG = log.getLogger(__name__)

_SECONDS_FOR_LAST_SYNC = 5


class Poller:
    """Nothing that goes wrong with options, plans or reports may cost a sample."""

    def __init__(self, manager: Any, name: str) -> None:
        self._mode = PollingMode()
        self._suspension: Path | None = None
        self._is_suspended = False
        self._link: ServiceLink | None = None
        self._plans: ServiceLink | PlanFile | None = None
        self._reporter = Reporter(None, False, read_clock())
        try:
            self._configure(manager.conf, name)
        except cfg.Error as error:
            LOG.error("Polling as stock does, as an option in [tiered] is bad: %s", error)
        self._effective_plan = AS_STOCK
        self._recorder: Recorder | None = None
        self._stopped = False
        sources = own_sources(manager, name)
        self._tick = min((source.get_interval() for source in sources), default=1)
        self._ticks = TickCounter(self._tick)
        self._pollers = [
            IntervalPoller(manager, wiring, self._mode, self._distrust)
            for wiring in wire(manager, sources, self._tick)
        ]
        at_once = max(threads_an_interval(manager.conf), 0) or len(self._pollers)
        turns: dict[int, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(at_once))
        # One alone runs on the agent's own thread.
        self._threads = [
            PollingThread(manager, name, sources[0], partial(self._run, each), turns[each.interval])
            for each in self._pollers
            if len(self._pollers) > 1
        ]

    def poll(self, cache: dict[str, Any]) -> Iterator[Any]:
        now = read_clock()
        if self._ticks.count(now) is None or not self._pollers:
            return
        try:
            if self._link:
                self._link.recorder.begin(now)
                self._recorder = self._link.recorder.at_this_tick()
            self._effective_plan = self._plans.current(now) if self._plans else AS_STOCK
            self._obey_suspension()
        except Exception:
            LOG.exception(FAILED)
            self._distrust()
        if self._threads:
            # The work of a thread that takes longer goes into a later tick's report.
            wait([thread.tick() for thread in self._threads], timeout=self._tick / 2)
        else:
            yield from self._run(self._pollers[0], cache)
        try:
            self._report(now)
        except Exception:
            # The agent still holds this tick's last batch, and would drop it.
            LOG.exception("This tick could not be reported.")

    def finish(self) -> None:
        if self._stopped or not self._pollers:
            return
        self._stopped = True
        if self._threads:
            pairs = zip(self._threads, self._pollers, strict=True)
            stopping = [thread.stop(poller.finish) for thread, poller in pairs]
            wait(stopping, timeout=SECONDS_FOR_LAST_POLL + _SECONDS_FOR_LAST_SYNC)
        else:
            self._pollers[0].finish()
        self._report(read_clock(), last=True)

    def _configure(self, conf: Any, name: str) -> None:
        # Values are parsed when they are first read, so read them all before using any.
        options = dict(conf.tiered)
        folder = options["report_folder"]
        report = Path(folder, f"{name}.json") if folder else None
        self._reporter = Reporter(report, options["shadow"], read_clock())
        self._link = ServiceLink(conf, name) if options["service_keys"] else None
        profiles = map(Path, options["profile_files"]) if options["save_without_plan"] else None
        self._plans = self._link or PlanFile(Path(options["plan_file"]), profiles)
        share = options["control_share"] if options["heartbeat"] else None
        self._suspension = suspension_file(conf)
        self._mode = PollingMode(options["shadow"], options["watch"], share)

    def _obey_suspension(self) -> None:
        """The emergency stop, which needs neither the service nor the bus."""
        was = self._is_suspended
        self._is_suspended = bool(self._suspension and os.access(self._suspension, os.F_OK))
        if self._is_suspended:
            self._effective_plan = AS_STOCK
            if not was:
                LOG.warning("Polling as stock does, while there is a file %s.", self._suspension)

    def _run(self, poller: IntervalPoller, cache: dict[str, Any]) -> Iterator[Any]:
        return poller.poll(self._effective_plan, self._recorder, cache)

    def _distrust(self) -> None:
        if self._plans:
            self._plans.distrust()
        self._effective_plan = AS_STOCK

    def _report(self, now: float, last: bool = False) -> None:
        pollers = self._pollers
        watched = sum(each.watched for each in pollers)
        watch = Watch.describe([each.watch for each in pollers], self._mode.watch, watched)
        shadow = self._mode.shadow or self._effective_plan.shadow
        self._reporter.enter(shadow, now)
        counters = total([each.counters for each in pollers if each.is_shadow == shadow])
        has_plan = self._effective_plan.plan is not None
        report = self._reporter.report(counters, now, has_plan, watch, last)
        if self._link and last:
            self._link.close(_SECONDS_FOR_LAST_SYNC)
        elif self._link:
            state = self._tick, watch["state"] == "on", self._is_suspended
            self._link.after_tick([each.followed for each in pollers], report, *state)
