"""Moves the logs' readings into their metrics' archives."""

import contextlib
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from gnocchi import chef, indexer

from gnocchi_tiered import index as queries
from gnocchi_tiered import log
from gnocchi_tiered.driver import Locked, TieredStorage, holding
from gnocchi_tiered.frames import Frames
from gnocchi_tiered.series import EMPTY, Series
from gnocchi_tiered.state import METRICD_REPORTS_EVERY

LOG = logging.getLogger("gnocchi.tiered")

# All in seconds. A log that fills slowly is compacted at this age.
_OLDEST_LOG = 7 * 3600
_RETRY_AFTER = 600
# After so long, metricd gets back to its sacks.
_LONGEST_PASS = 10
_SACK_TIMEOUT = 60


class Compactor:
    def __init__(self, driver: TieredStorage, incoming: Any, index: Any) -> None:
        self.driver, self.index, self._incoming = driver, index, incoming
        self._chef = chef.Chef(driver.coordinator, incoming, index, driver)
        self._reported = -float("inf")
        # When each log will be old enough, as far as this process knows.
        self._looks: dict[str, float] = {}
        self._retries: dict[str, float] = {}

    def run(self) -> bool:
        """Compact the hosts that are due, and return whether time ran out first."""
        began = time.monotonic()
        if began > self._reported + METRICD_REPORTS_EVERY:
            with contextlib.suppress(Locked), self.driver.lock("metricd", wait=0):
                self.driver.state.metricd_runs()
            self._reported = began
        logs = self.driver.logs.names()
        self._looks = {name: at for name, at in self._looks.items() if name in logs}
        self._retries = {host: at for host, at in self._retries.items() if began < at}
        for host, names in by_host(logs).items():
            if time.monotonic() > began + _LONGEST_PASS:
                return True
            try:
                if host not in self._retries and any(logs[n] or self._is_old(n) for n in names):
                    with self.driver.lock(f"compaction-{host}", wait=0):
                        if not self._compact_if_due(names):
                            self._retries[host] = began + _RETRY_AFTER
            except Locked:
                LOG.debug("Another worker has the logs of %s.", host)
            except Exception:
                LOG.exception("The logs of %s could not be compacted.", host)
                self._retries[host] = began + _RETRY_AFTER
        return False

    def compact(self, names: Collection[str]) -> bool:
        """Compact one host's logs, and return whether all of their metrics could be."""
        logs = {name: self.driver.logs.read(name) for name in names}
        named = {name: each.metric_ids() for name, each in logs.items()}
        ids = {each for one in logs.values() for each in one.metric_ids(with_readings=True)}
        metrics = {metric.id: metric for metric in queries.metrics(self.index, ids)}
        failed = set(metrics)
        for sack, members in self._incoming.group_metrics_by_sack(metrics):
            try:
                with self.sack(sack, members) as queued:
                    for each in members:
                        own = {name: logs[name] for name in names if each in named[name]}
                        if self._compact_metric(metrics[each], own, queued.get(each, EMPTY)):
                            failed.remove(each)
                        elif each in queued:
                            self._incoming.requeue(each, queued[each])
            except Exception:
                LOG.exception("The metrics of the sack %s could not be compacted.", sack)
        # The janitor may have come between the query and the write.
        for each in metrics.keys() - {each.id for each in queries.metrics(self.index, metrics)}:
            self.driver._delete_metric(metrics.pop(each))
        for name, each_log in logs.items():
            self.driver.logs.trim(name, each_log.newest, failed, ids - metrics.keys())
        return not failed

    @contextlib.contextmanager
    def sack(
        self, sack: Any, ids: Collection[uuid.UUID], wait: float = _SACK_TIMEOUT
    ) -> Iterator[dict[uuid.UUID, Series]]:
        """Hold a sack's lock, and take these metrics' measures out of the queue.

        They may be older than the logs' readings, and would be too old after them.
        """
        with holding(self._chef.get_sack_lock(sack), wait):
            waiting = [each for each in ids if self._incoming.has_unprocessed(each)]
            if not waiting:
                yield {}
                return
            with self._incoming.process_measure_for_metrics(waiting) as queued:
                yield {each: measures for each, measures in queued.items() if len(measures)}

    def _compact_metric(self, metric: Any, logs: Mapping[str, Frames], queued: Series) -> bool:
        try:
            names = self.driver.objects.names(metric)
            # A metric that was restored from a backup may lack its pointers.
            for name in logs.keys() - set(log.pointers(names)):
                self.driver._get_or_create_unaggregated_timeseries([metric])
                self.driver.objects.put(metric, log.POINTER + name, b"")
            # With another host's log as it is now, these must be no older.
            if set(log.pointers(names)) - logs.keys():
                logs = {name: self.driver.logs.read(name) for name in logs}
            self.driver.archive(metric, names, read=logs).compact(queued)
            with contextlib.suppress(indexer.NoSuchMetric):
                self.driver.note_measures(metric, queued, self.index)
        except Exception:
            LOG.exception("The metric %s could not be compacted. Its readings are kept.", metric.id)
            return False
        return True

    def _compact_if_due(self, names: list[str]) -> bool:
        # Another worker may have done it since the logs were listed.
        self._looks = {name: at for name, at in self._looks.items() if name not in names}
        if any(self.driver.logs.is_due(name) or self._is_old(name) for name in names):
            return self.compact(names)
        return True

    def _is_old(self, name: str) -> bool:
        now = time.time()
        if now < self._looks.get(name, 0):
            return False
        started = self.driver.logs.read(name).started / 1e9
        self._looks[name] = min(started, now) + _OLDEST_LOG
        return abs(now - started) >= _OLDEST_LOG


def by_host(names: Collection[str]) -> dict[str, list[str]]:
    hosts = defaultdict(list)
    for name in names:
        hosts[log.host_of(name)].append(name)
    return hosts
