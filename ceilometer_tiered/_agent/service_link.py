"""An agent's link to the service. It runs on its own threads, so polling never waits for it."""

import random
import secrets
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from typing import Any

import oslo_messaging
from oslo_log import log

from ceilometer_tiered._agent.plan_file import FULL_SAMPLING
from ceilometer_tiered._agent.recorder import Recorder
from ceilometer_tiered.config import sends_notifications
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery import (
    LeaseStore,
    RunningPoller,
    SyncRequest,
    agents_target,
    rpc_transport,
    service_client,
)

LOG = log.getLogger(__name__)

_RETRY_AFTER = 30
# So that a fleet that is told of a change does not call all at once.
_MOST_JITTER = 2
_RECORDS_A_CALL = 8


@dataclass(frozen=True)
class FollowedSeries:
    """A thread's series at the end of a tick, which another thread can read during the next."""

    owners: tuple[str, ...] = ()
    keys: tuple[SeriesKey, ...] = ()
    drifting: tuple[SeriesKey, ...] = ()
    interval: int = 0


class ServiceLink:
    def __init__(self, conf: Any, pollster: str) -> None:
        self._conf = conf
        self._keeper = LeaseStore(conf, pollster)
        self._name = self._keeper.agent
        self.recorder = Recorder()
        self._request = SyncRequest(self._name)
        self._running = _as_configured(conf)
        self._refusal: str | None = None
        self._granted = self._obeyed = AS_STOCK
        self._expired = False
        self._started = self._stopping = False
        self._wake = threading.Event()
        self._syncing = threading.Thread(target=self._keep_in_sync, daemon=True)

    def current(self, now: float) -> EffectivePlan:
        grant = self._keeper.grant
        if grant is None:
            return AS_STOCK
        expired, self._expired = self._expired, now >= grant.lease.expires
        if self._expired:
            if not expired:
                when = format_time(grant.lease.expires)
                LOG.warning(
                    "The service did not renew the plan, which expired at %s. %s",
                    when,
                    FULL_SAMPLING,
                )
            return AS_STOCK
        if grant.effective_plan is not self._granted:
            self._granted = self._obeyed = grant.effective_plan
            if self._obeyed.plan is None and not self._conf.tiered.save_without_plan:
                self._obeyed = replace(self._obeyed, unplanned=None)
        self._obeyed = self._obeyed.at(now)
        return self._obeyed

    def distrust(self) -> None:
        """Do without this plan until the service sends another."""
        self._obeyed = AS_STOCK

    def after_tick(
        self,
        followed: Sequence[FollowedSeries],
        report: Mapping[str, object],
        tick: int,
        watches: bool,
        suspended: bool,
    ) -> None:
        keys = dict.fromkeys(key for each in followed for key in each.keys)
        slowest_first = sorted(followed, key=lambda each: -each.interval)
        intervals = {key.meter: each.interval for each in slowest_first for key in each.keys}
        self._running = replace(
            self._running, tick=tick, intervals=intervals, watches=watches, suspended=suspended
        )
        before = self._request
        self._request = request = SyncRequest(
            self._name,
            owners=tuple(sorted({owner for each in followed for owner in each.owners})),
            drifting=tuple(key for each in followed for key in each.drifting),
            report=report,
            records=(self.recorder.end(keys),),
            seen=list(map(asdict, self.recorder.readings.end(keys))),
        )
        if not self._started:
            # Not before the first tick, which finds the owners to ask about.
            self._started = True
            self._syncing.start()
            threading.Thread(target=self._listen, daemon=True).start()
        elif set(request.owners) - set(before.owners) or set(request.drifting) - set(
            before.drifting
        ):
            self._wake.set()

    def close(self, patience: float) -> None:
        """Send the last record."""
        self._stopping = True
        self._wake.set()
        if self._started:
            self._syncing.join(patience)

    def _listen(self) -> None:
        target = agents_target(self._conf.tiered.topic, self._name)
        try:
            endpoint = _Announcements(self._wake)
            transport = rpc_transport(self._conf, self._conf.tiered.transport_url)
            oslo_messaging.get_rpc_server(transport, target, [endpoint]).start()
        except Exception:
            LOG.exception("Changes will be noticed only every [tiered] sync_interval.")

    def _keep_in_sync(self) -> None:
        options, client, failing = self._conf.tiered, None, False
        while True:
            self._wake.clear()
            last = self._stopping
            try:
                client = client or service_client(self._conf)
                self._sync(client)
                failing, self._refusal = False, None
            except Exception as error:
                if not failing:
                    what = "refused" if isinstance(error, TieredError) else "not received"
                    LOG.warning("The service's answer was %s: %s", what, error)
                failing = True
                self._refusal = str(error) if isinstance(error, TieredError) else None
            if last:
                return
            pause = min(options.sync_interval, _RETRY_AFTER) if failing else options.sync_interval
            if self._wake.wait(pause * random.uniform(0.9, 1)) and not self._stopping:
                time.sleep(random.uniform(0, _MOST_JITTER))

    def _sync(self, client: Any) -> None:
        grant, unsent = self._keeper.grant, self.recorder.unsent
        closed = tuple(unsent)[:_RECORDS_A_CALL]
        request = replace(
            self._request,
            nonce=secrets.token_hex(16),
            digest=grant.lease.digest if grant else None,
            plan=grant.lease.plan if grant and not self._expired else None,
        )
        running = replace(self._running, keys=tuple(self._keeper.keys), refusal=self._refusal)
        request = replace(request, records=closed + request.records, running=asdict(running))
        self._keeper.accept(client.call({}, "sync", request=request.encode()), request.nonce)
        for record in closed:
            if record in tuple(unsent):
                unsent.remove(record)
        renewed = self._keeper.grant
        if renewed and (renewed.lease.digest, renewed.lease.plan) != (request.digest, request.plan):
            LOG.info(
                "Took %s, with %d overrides.",
                "no plan" if renewed.lease.plan is None else f"plan {renewed.lease.plan}",
                len(renewed.effective_plan.overrides),
            )
            # Call again, so that the service knows at once which plan is in force here.
            if not self._expired:
                self._wake.set()


def _as_configured(conf: Any) -> RunningPoller:
    is_on_bus = conf.publisher_notifier.telemetry_driver.startswith("messaging")
    return RunningPoller(
        host=conf.host,
        release=metadata.version("ceilometer-tiered"),
        started=int(time.time()),
        tick=1,
        groups=tuple(conf.tiered.groups),
        sends=is_on_bus and sends_notifications(conf),
        heartbeat=conf.tiered.heartbeat,
        forced_shadow=conf.tiered.shadow,
    )


class _Announcements:
    """Announcements are not signed, as all that they can do is prompt a sync."""

    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake

    def changed(self, context: object) -> None:
        self._wake.set()
