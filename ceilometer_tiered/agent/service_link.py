"""An agent's link to the service. It runs on its own threads, so polling never waits for it."""

import random
import secrets
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import metadata
from typing import Any

import oslo_messaging
from oslo_log import log

from ceilometer_tiered.agent.plan_file import AS_STOCK_DOES
from ceilometer_tiered.agent.report import Report
from ceilometer_tiered.config import sends_notifications
from ceilometer_tiered.core import TieredError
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


class ServiceLink:
    def __init__(self, conf: Any, pollster: str) -> None:
        self._conf = conf
        self._keeper = LeaseStore(conf, pollster)
        self._name = self._keeper.agent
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
                    AS_STOCK_DOES,
                )
            return AS_STOCK
        if grant.effective_plan is not self._granted:
            self._granted = self._obeyed = grant.effective_plan
        self._obeyed = self._obeyed.at(now)
        return self._obeyed

    def distrust(self) -> None:
        """Do without this plan until the service sends another."""
        self._obeyed = AS_STOCK

    def after_tick(self, report: Report, reads: Mapping[tuple[str, str], object]) -> None:
        self._running = replace(
            self._running,
            tick=report.tick,
            intervals=report.intervals,
            watches=report.watch.state == "on",
            suspended=report.suspended,
        )
        before = self._request
        self._request = request = SyncRequest(
            self._name, owners=report.owners, report=report.as_document(), seen=[]
        )
        if not self._started:
            # Not before the first tick, which finds the owners to ask about.
            self._started = True
            self._syncing.start()
            threading.Thread(target=self._listen, daemon=True).start()
        elif set(request.owners) - set(before.owners):
            self._wake.set()

    def close(self, report: Report, patience: float) -> None:
        self._request = replace(self._request, report=report.as_document())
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
        grant = self._keeper.grant
        request = replace(
            self._request,
            nonce=secrets.token_hex(16),
            digest=grant.lease.digest if grant else None,
            plan=grant.lease.plan if grant and not self._expired else None,
        )
        running = replace(self._running, keys=tuple(self._keeper.keys), refusal=self._refusal)
        request = replace(request, running=asdict(running))
        self._keeper.accept(client.call({}, "sync", request=request.encode()), request.nonce)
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
        forced_shadow=conf.tiered.shadow,
    )


class _Announcements:
    """Announcements are not signed, as all that they can do is prompt a sync."""

    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake

    def changed(self, context: object) -> None:
        self._wake.set()
