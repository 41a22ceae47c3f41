"""A worker's loops. Any number of workers can run, on any hosts, against one database."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import oslo_messaging
import sqlalchemy as sa

from analytics.service.health.ledger import charged_profiles
from analytics.service.health.probes import probe_bus, probe_gnocchi
from analytics.service.jobs.queue import HEARTBEAT, Job, JobQueue, PartlyDone
from analytics.service.jobs.tasks import perform, queue_alarm_syncs, queue_periodic_jobs
from analytics.service.overview import status
from analytics.service.results import Json
from analytics.service.service import Service
from analytics.store.database import read_state
from analytics.store.tables import STATE
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.delivery.bus import agents_target, rpc_transport, service_target
from ceilometer_tiered.delivery.states import BatchReceipt, PipelineState, decode, decode_request

LOG = logging.getLogger(__name__)

_PAUSE = 1
_SYNC_THREADS = 4

# A pool has a queue of its own, so Ceilometer's notification agent still gets every event.
_POOL = "ceilometer-tiered.alarms"


def repeat(step: Callable[[], None], pause: float, stopping: threading.Event) -> None:
    """Call `step` again and again in a thread of its own, whatever fails."""

    def loop() -> None:
        last_error = None
        while not stopping.is_set():
            try:
                step()
                last_error = None
            except Exception as error:
                if last_error != str(error):
                    LOG.warning(
                        "Will retry: %s", error, exc_info=not isinstance(error, TieredError)
                    )
                last_error = str(error)
            stopping.wait(pause if last_error is None else min(pause, HEARTBEAT))

    threading.Thread(target=loop, daemon=True).start()


class Worker:
    """Runs the jobs of some queues. The one that `serves_agents` also queues periodic jobs."""

    def __init__(self, service: Service, queues: Iterable[JobQueue], serves_agents: bool) -> None:
        self._service = service
        self._queues = list(queues)
        self._serves_agents = serves_agents
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._stopping = threading.Event()
        self._running: dict[JobQueue, Job] = {}
        self._server: Any = None
        self._alarm_listener: Any = None

    def start(self) -> None:
        for queue in self._queues:
            self._repeat(partial(self.run_jobs, queue), _PAUSE)
        self._repeat(self._beat, HEARTBEAT)
        if self._serves_agents:
            conf = self._service.context.conf
            transport = rpc_transport(conf)
            agents = oslo_messaging.get_rpc_client(transport, agents_target(conf.agents.topic))
            self._repeat(partial(queue_periodic_jobs, self._service), _PAUSE)
            self._repeat(partial(self._announce, agents), _PAUSE)
            self._repeat(partial(self._listen, transport), HEARTBEAT)
            self._repeat(self._listen_for_alarms, HEARTBEAT)
            # No agent has this name, so the broker drops the message.
            reach = partial(agents.prepare(server="nobody", retry=0).cast, {}, "changed")
            for probe in (partial(probe_bus, reach_broker=reach), probe_gnocchi):
                self._repeat(partial(probe, self._service.context), conf.agents.check_interval)

    def stop(self) -> None:
        """Stop, and hand back the jobs in progress, for another worker or the next start."""
        self._stopping.set()
        for job in list(self._running.values()):
            self._service.jobs.release(job)

    def run_jobs(self, queue: JobQueue) -> None:
        """Run the queue's jobs until there are none."""
        jobs = self._service.jobs
        while not self._stopping.is_set() and (job := jobs.claim(queue, self._name)):
            self._running[queue] = job
            try:
                jobs.finish(job, perform(self._service, job))
            except Exception as error:
                expected = isinstance(error, TieredError)
                LOG.warning(
                    "Job %d, %s, failed: %s", job.id, job.kind, error, exc_info=not expected
                )
                cause = str(error) if expected else f"{type(error).__name__}: {error}"
                jobs.finish(job, error.result if isinstance(error, PartlyDone) else None, cause)
            finally:
                del self._running[queue]

    def _repeat(self, step: Callable[[], None], pause: float) -> None:
        repeat(step, pause, self._stopping)

    def _beat(self) -> None:
        for job in list(self._running.values()):
            self._service.jobs.beat(job)

    def _listen(self, transport: Any) -> None:
        if self._server is None:
            target = service_target(self._service.context.conf.agents.topic, socket.gethostname())
            server = oslo_messaging.get_rpc_server(transport, target, [_Endpoint(self._service)])
            server.start(override_pool_size=_SYNC_THREADS)
            self._server = server

    def _listen_for_alarms(self) -> None:
        self._alarm_listener = self._alarm_listener or listen_for_alarms(self._service)

    def _announce(self, agents: Any) -> None:
        """Tell agents of a change. The API only records it, and so works without the broker."""
        database = self._service.context.database
        with database.reading() as connection:
            state = read_state(connection)
        if state.serial > state.announced:
            agents.prepare(fanout=True, retry=0).cast({}, "changed")
            with database.writing() as connection:
                connection.execute(sa.update(STATE).values(announced=state.serial))


class _Endpoint:
    def __init__(self, service: Service) -> None:
        self._service = service

    def sync(self, context: object, request: object) -> Json:
        return self._service.agents.sync(decode_request(request))

    def report_batches(self, context: object, pipeline: object, receipts: object) -> None:
        self._service.notification_agents.report(
            decode(PipelineState, pipeline), decode(tuple[BatchReceipt, ...], receipts)
        )

    def retire(self, context: object, host: object, files: object, at: object) -> None:
        """`tierctl disable` has taken the plugin out of these files."""
        service = self._service
        retire = {"polling": service.agents.retire, "pipeline": service.notification_agents.retire}
        for each in Field(files).items():
            retire[each.one_of(retire)](Field(host).text(), Field(at).integer(1, 2**53))

    def review(self, context: object, host: object = None) -> Json:
        """For doctor, on a node: the problems that `status` shows, and the meters charged."""
        with self._service.context.database.reading() as connection:
            charged = charged_profiles(self._service.profiles.answers(connection, None).rule_set)
        return {
            "problems": status(self._service)["problems"],
            "charged": sorted({m for each in charged for m in each.selector.meter or ("*",)}),
        }


def listen_for_alarms(service: Service) -> Any:
    """Start a listener, unless there are no alarms to read or no topics to listen on."""
    conf = service.context.conf
    options = conf.profiles
    roles = {source.role for source in service.context.sources.values()}
    if "alarms" not in roles or not options.alarm_topics:
        return None
    listener = oslo_messaging.get_notification_listener(
        oslo_messaging.get_notification_transport(conf, options.alarm_transport_url),
        [oslo_messaging.Target(options.alarm_exchange, topic) for topic in options.alarm_topics],
        [_AlarmEvents(service)],
        pool=_POOL,
    )
    listener.start(override_pool_size=1)
    return listener


class _AlarmEvents:
    """Notifications are not signed, so all that one does is prompt a sync with Aodh."""

    filter_rule = oslo_messaging.NotificationFilter(event_type=r"^alarm\.(creation|rule_change)$")

    def __init__(self, service: Service) -> None:
        self._service = service

    def info(self, *_notification: object) -> None:
        queue_alarm_syncs(self._service)
