"""An agent's link to the service. It runs on its own threads, so polling never waits for it."""

import random
import secrets
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from importlib import metadata
from itertools import islice
from typing import Any

import oslo_messaging
from oslo_log import log

from ceilometer_tiered.agent.plan_file import AS_STOCK_DOES
from ceilometer_tiered.agent.report import Report
from ceilometer_tiered.config.conf import exports_to_prometheus
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery.bus import agents_target, rpc_transport, service_client
from ceilometer_tiered.delivery.lease_store import LeaseStore
from ceilometer_tiered.delivery.poll_records import Recorder
from ceilometer_tiered.delivery.states import (
    MOST_OWNERS,
    MOST_RECORDS,
    Counts,
    NodeChecks,
    PollerState,
    SyncRequest,
)
from ceilometer_tiered.node.checks import agents_file, polling_findings

LOG = log.getLogger(__name__)

_RETRY_AFTER = 30
# So that a fleet that is told of a change does not call all at once.
_MOST_JITTER = 2
_RECORDS_A_CALL = 16
_LONGEST_NAME = 255


class ServiceLink:
    def __init__(self, conf: Any, pollster: str) -> None:
        self._conf = conf
        self._keeper = LeaseStore(conf, pollster)
        self._name = self._keeper.agent
        self._report: Report | None = None
        self._recorder, self._recording = Recorder(), threading.Lock()
        findings = partial(polling_findings, conf, namespaces=[pollster.removeprefix("tiered.")])
        self._checks = NodeChecks(agents_file(conf, conf.polling.cfg_file), findings)
        self._refusal: str | None = None
        self._granted = self._obeyed = AS_STOCK
        self._expired = False
        self._stopping = False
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

    def after_tick(self, report: Report, reads: Mapping[tuple[str, str], object]) -> None:
        before, self._report = self._report, report
        with self._recording:
            # Otherwise its readings are stock's, which is what a time with no record means.
            if report.fast.state == "on" or report.skipped > (before.skipped if before else 0):
                self._recorder.add(report.until, reads, report.calls)
            else:
                self._recorder.close()
        if before is None:
            # Not before the first tick, which finds the owners to ask about.
            self._syncing.start()
            threading.Thread(target=self._listen, daemon=True).start()
        elif set(report.owners) - set(before.owners):
            self._wake.set()

    def close(self, report: Report, patience: float) -> None:
        """Send the last counts and records."""
        self._stopping = True
        if self._report:
            self._report = report
            self._wake.set()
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
            # The service is to name a fault within three intervals.
            pause = min(options.sync_interval, self._state().interval)
            pause = min(pause, _RETRY_AFTER) if failing else pause
            if self._wake.wait(pause * random.uniform(0.9, 1)) and not self._stopping:
                time.sleep(random.uniform(0, _MOST_JITTER))

    def _sync(self, client: Any) -> None:
        assert self._report
        grant, owners = self._keeper.grant, dict(islice(self._report.owners.items(), MOST_OWNERS))
        with self._recording:
            closed = list(self._recorder.closed)[:_RECORDS_A_CALL]
            records = (*closed, *self._recorder.open())[:MOST_RECORDS]
        request = SyncRequest(
            self._name,
            nonce=secrets.token_hex(16),
            digest=grant.lease.digest if grant else None,
            plan=grant.lease.plan if grant and not self._expired else None,
            owners=tuple(owners),
            names={owner: str(name)[:_LONGEST_NAME] for owner, name in owners.items() if name},
            records=records,
            state=asdict(replace(self._state(), faults=self._checks.faults())),
        )
        self._keeper.accept(client.call({}, "sync", request=request.encode()), request.nonce)
        with self._recording:
            while self._recorder.closed and self._recorder.closed[0] in closed:
                self._recorder.closed.popleft()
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

    def _state(self) -> PollerState:
        assert self._report
        conf, report = self._conf, self._report
        return PollerState(
            host=conf.host,
            release=metadata.version("ceilometer-tiered"),
            run=report.run,
            started=int(report.since),
            tick=report.tick,
            counts=_counts_of(report),
            intervals={m: each for m, each in report.intervals.items() if m in report.calls},
            groups=tuple(conf.tiered.groups),
            keys=tuple(self._keeper.keys),
            batches=report.batches,
            watch=report.watch,
            fast=report.fast,
            watched_series=report.watched_series,
            unwatched_meters=report.unwatched_meters,
            exports=exports_to_prometheus(conf),
            skips_polls=report.skip_polls,
            forced_shadow=conf.tiered.shadow,
            suspended=report.suspended,
            refusal=self._refusal,
        )


def _counts_of(report: Report) -> Counts:
    sent = report.sent
    return Counts(
        ticks=report.ticks,
        readings=report.readings,
        skipped=report.skipped,
        fast_readings=report.fast_readings,
        batches=sent.batches,
        batched=sent.readings - sent.unbatched,
        messages=sent.messages,
        bytes=sent.bytes,
        stock_messages=sent.stock_messages,
        stock_bytes=sent.stock_bytes,
        spikes=report.spikes.all,
        spikes_by_tiers=report.spikes.by_tiers,
        spikes_by_stock=report.spikes.by_stock,
        shadow_samples=report.in_shadow.samples,
        shadow_reads=report.in_shadow.reads,
        shadow_stored=report.in_shadow.stored,
        shadow_wrong=report.in_shadow.wrong,
        shadow_sums=report.in_shadow.sums,
        shadow_wrong_sums=report.in_shadow.wrong_sums,
    )


class _Announcements:
    """Announcements are not signed, as all that they can do is prompt a sync."""

    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake

    def changed(self, context: object) -> None:
        self._wake.set()
