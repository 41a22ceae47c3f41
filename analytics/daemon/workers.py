"""`ceilometer-tiered-worker`: a process each for agents, learning and usage."""

import argparse
import gc
import logging
import multiprocessing
import signal
import sys
from collections.abc import Sequence
from contextlib import closing

import cotyledon
from cotyledon.types import WorkerId
from oslo_config import cfg

from analytics.daemon.config import (
    load_config,
    misplaced_boundaries,
    omissions,
    require_same_zone,
    require_usable,
    start_logging,
)
from analytics.service.context import Context
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.worker import Worker
from analytics.service.service import Service
from analytics.service.usage.consumer import LedgerWorker
from ceilometer_tiered.core import TieredError

LOG = logging.getLogger(__name__)

_TIMEOUT = 10


class _Process(cotyledon.Service):
    """A worker process. It is made after the fork, so that no connection is shared."""

    graceful_shutdown_timeout = _TIMEOUT

    def __init__(self, worker_id: WorkerId, conf: cfg.ConfigOpts) -> None:
        super().__init__(worker_id)
        # Ctrl-C reaches the manager too, which stops this process in good order.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._worker = self.open_worker(Service(conf))

    def open_worker(self, service: Service) -> Worker | LedgerWorker:
        raise NotImplementedError

    def run(self) -> None:
        self._worker.start()

    def terminate(self) -> None:
        self._worker.stop()


class _AgentsProcess(_Process):
    name = "agents"

    def open_worker(self, service: Service) -> Worker:
        return Worker(service, (JobQueue.ALARMS, JobQueue.PROFILES), serves_agents=True)


class _LearningProcess(_Process):
    name = "learning"

    def open_worker(self, service: Service) -> Worker:
        return Worker(service, [JobQueue.LEARNING], serves_agents=False)


class _UsageProcess(_Process):
    name = "usage"

    def open_worker(self, service: Service) -> LedgerWorker:
        # Samples make millions of small objects and no cycles, so looking for cycles is waste.
        gc.freeze()
        gc.set_threshold(100_000)
        return LedgerWorker(service)


class _Manager(cotyledon.ServiceManager):
    def _on_signal_received(self, sig: int) -> None:
        # On Ctrl-C cotyledon would exit at once, and leave jobs marked as running.
        super()._on_signal_received(signal.SIGTERM if sig == signal.SIGINT else sig)


def run_workers(conf: cfg.ConfigOpts) -> None:
    """Run until SIGTERM, and restart a process that dies."""
    manager = _Manager(wait_interval=1, mp_context=multiprocessing.get_context("fork"))
    for process in (_AgentsProcess, _LearningProcess, _UsageProcess):
        manager.add(process, args=(conf,))
    manager.run()


def prepare(conf: cfg.ConfigOpts, upgrade: bool) -> None:
    """Check all that can be checked before forking, where a failure is one clear line."""
    context = Context(conf)
    with closing(context.database) as database:
        require_usable(context)
        if upgrade:
            database.upgrade()
        database.require_current()
        require_same_zone(context)
        warnings = [*omissions(conf), *misplaced_boundaries(context)]
    start_logging(conf)
    for warning in warnings:
        LOG.warning("%s", warning)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Serve agents, learn plans and keep the ledger.")
    parser.add_argument("--config-file", action="append", default=[], metavar="FILE")
    try:
        conf = load_config(parser.parse_args(argv).config_file)
        prepare(conf, upgrade=False)
    except TieredError as error:
        sys.exit(f"error: {error}")
    run_workers(conf)
