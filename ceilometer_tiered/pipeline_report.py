"""A notification agent's reports to the service: its pipeline, and the batches that it took."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib import metadata
from typing import Any
from urllib.parse import parse_qsl, urlencode

from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered import opts
from ceilometer_tiered.batch import Batch
from ceilometer_tiered.config import loaded_pipeline, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery import RunningPipeline, RunningPublisher, service_client

LOG = log.getLogger(__name__)

_RETRY_AFTER = 10
_MOST_RECEIPTS = 10_000
# The options that the service's checks read. Any other may hold a secret.
_PUBLIC_OPTIONS = ("topic", "policy")


@dataclass
class Receipt:
    """Of one batch. `sinks` has, for each publisher, the readings offered to it and taken."""

    host: str
    run: str
    number: int
    readings: int
    fast_readings: int
    sinks: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch) -> "Receipt":
        return cls(batch.host, batch.run, batch.number, batch.readings(), batch.readings(fast=True))

    def add(self, name: str, publisher: Any, offered: Sequence[Any], taken: int) -> None:
        before = self.sinks.get(name, (0, 0))
        self.sinks[name] = before[0] + len(offered), before[1] + taken


class PipelineReporter:
    def __init__(self, conf: Any, pipelines: Sequence[Any]) -> None:
        self._conf = conf
        self._started = int(time.time())
        self._publishers = loaded_pipeline(conf)
        self._receipts: deque[Receipt] = deque(maxlen=_MOST_RECEIPTS)
        threading.Thread(target=self._keep_reporting, daemon=True).start()

    def add(self, receipt: Receipt) -> None:
        self._receipts.append(receipt)

    def _keep_reporting(self) -> None:
        client, failing, interval = None, False, self._conf.tiered.sync_interval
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
            consumers=None,
            publishers=tuple(
                RunningPublisher(each.sink_name, _public(each.sink().inner), each.feeds)
                for each in self._publishers
            ),
        )


def _public(url: str) -> str:
    options = [each for each in parse_qsl(url.partition("?")[2]) if each[0] in _PUBLIC_OPTIONS]
    return f"{scheme_of(url)}://{'?' if options else ''}{urlencode(options)}"


def start_reporting(conf: Any, pipelines: Sequence[Any]) -> PipelineReporter | None:
    """Of Ceilometer's loaded pipelines, if there is a service. This never raises."""
    try:
        opts.register_opts(conf)
        return PipelineReporter(conf, pipelines) if conf.tiered.service_keys else None
    except (TieredError, cfg.Error) as error:
        LOG.error("The service will not hear of this agent: %s", error)
        return None
