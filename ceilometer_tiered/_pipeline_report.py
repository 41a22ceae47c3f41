"""A notification agent's reports to the service, of the pipeline that it really runs."""

import threading
import time
from dataclasses import asdict, replace
from importlib import metadata
from typing import Any
from urllib.parse import parse_qsl, urlencode

from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered import opts
from ceilometer_tiered._add_on import AddOnClient, archive_policies
from ceilometer_tiered.checks import count_consumers
from ceilometer_tiered.config import InspectedOptions, SinkPublisher, loaded_pipeline, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.restore import Sink, format_sink
from ceilometer_tiered.delivery import RunningPipeline, RunningPublisher, service_client

LOG = log.getLogger(__name__)

_RETRY_AFTER = 10
_LONGEST_START = 120
# The options that the service's checks read. Any other may hold a secret.
_PUBLIC_OPTIONS = ("topic", "policy")
_REPORTERS: dict[int, "PipelineReporter"] = {}


class PipelineReporter:
    """One for each of the agent's processes, however many publishers it wraps."""

    def __init__(self, conf: Any) -> None:
        self._conf = conf
        self._started = int(time.time())
        self._publishers = loaded_pipeline(conf)
        self._loaded: dict[Sink, tuple[Any, AddOnClient | None]] = {}
        self._loading = threading.current_thread()
        threading.Thread(target=self._keep_reporting, daemon=True).start()

    def add(self, sink: Sink, inner: Any, add_on: AddOnClient | None) -> None:
        self._loaded[sink] = inner, add_on

    def _keep_reporting(self) -> None:
        client, failing, interval = None, False, self._conf.tiered.sync_interval
        # The count of consumers would be too low before the workers listen. The thread that loads
        # the publishers ends once this one does, and the others start a second apart.
        self._loading.join(_LONGEST_START)
        time.sleep(1 + self._conf.notification.workers)
        while True:
            try:
                client = client or service_client(self._conf)
                client.call({}, "report_pipeline", pipeline=asdict(self._pipeline()))
                failing = False
            except Exception as error:
                if not failing:
                    LOG.warning("The service did not take this agent's report: %s", error)
                failing = True
            time.sleep(min(interval, _RETRY_AFTER) if failing else interval)

    def _pipeline(self) -> RunningPipeline:
        conf = self._conf
        return RunningPipeline(
            host=conf.host,
            release=metadata.version("ceilometer-tiered"),
            started=self._started,
            interval=conf.tiered.sync_interval,
            workers=conf.notification.workers,
            consumers=count_consumers(conf),
            publishers=tuple(map(self._describe, self._publishers)),
        )

    def _describe(self, publisher: SinkPublisher) -> RunningPublisher:
        described = RunningPublisher(publisher.sink_name, _public(publisher.url), publisher.feeds)
        if not publisher.wrapped:
            return described
        try:
            sink = publisher.sink()
            described = replace(
                described, url=format_sink(replace(sink, inner=_public(sink.inner)))
            )
            inner, add_on = self._loaded[sink]
        except (TieredError, KeyError):
            return replace(described, loaded=False)
        if scheme_of(sink.inner) != "gnocchi":
            return described
        not_filling = add_on.fault if add_on else "no heartbeat reaches it" if sink.fill else None
        return replace(
            described,
            policies=archive_policies(inner, publisher.takes),
            # The property would wait for Keystone. This is set before the first sample is stored.
            filtered_project=inner._gnocchi_project_id,
            not_filling=not_filling,
        )


def _public(url: str) -> str:
    options = [each for each in parse_qsl(url.partition("?")[2]) if each[0] in _PUBLIC_OPTIONS]
    return f"{scheme_of(url)}://{'?' if options else ''}{urlencode(options)}"


def report_publisher(conf: Any, sink: Sink, inner: Any, add_on: AddOnClient | None) -> None:
    """Tell the service, if there is one, of a publisher that has loaded. This never raises."""
    try:
        opts.register_opts(conf)
        if conf.tiered.service_keys and not isinstance(conf, InspectedOptions):
            if id(conf) not in _REPORTERS:
                _REPORTERS[id(conf)] = PipelineReporter(conf)
            _REPORTERS[id(conf)].add(sink, inner, add_on)
    except (TieredError, cfg.Error) as error:
        LOG.error("The service will not hear of this agent, so no polling agent saves: %s", error)
