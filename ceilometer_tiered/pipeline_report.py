"""A notification agent's reports to the service: its pipeline, and the batches that it took."""

import random
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from importlib import metadata
from typing import Any
from urllib.parse import parse_qsl, urlencode

from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered import opts
from ceilometer_tiered.batch import Batch
from ceilometer_tiered.config.pipeline import loaded_pipeline, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery.bus import service_client
from ceilometer_tiered.delivery.states import (
    MOST_ITEMS,
    BatchReceipt,
    NodeChecks,
    PipelineState,
    PublisherState,
    Share,
    Witness,
)
from ceilometer_tiered.node.checks import agents_file, pipeline_findings

LOG = log.getLogger(__name__)

# The longest that a receipt waits, or a report that has failed.
_PAUSE = 10
# While the service is away: an hour of a thousand hosts, or so.
_MOST_RECEIPTS = 50_000
# The options that the service's checks read. Any other may hold a secret.
_PUBLIC_OPTIONS = ("topic", "policy")


@dataclass
class Receipt:
    """Of one batch, while it is being published."""

    run: str
    number: int
    readings: int
    interval: int
    sinks: dict[str, Share] = field(default_factory=dict)
    witness: Witness | None = None
    at: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, batch: Batch) -> "Receipt":
        interval = min((meter.interval for meter in batch.meters), default=batch.tick)
        return cls(batch.run, batch.number, batch.readings(), interval)

    def add(self, name: str, publisher: Any, offered: Sequence[Any], taken: int) -> None:
        before = self.sinks.get(name, Share(0, 0))
        self.sinks[name] = Share(before.offered + len(offered), before.taken + taken)
        stock = _stock(publisher)
        if offered and taken == len(offered) and hasattr(stock, "metric_map"):
            sample = random.choice(offered)
            # Gnocchi's publisher drops what is of Gnocchi's own project.
            filtered = getattr(stock, "_gnocchi_project_id", None) or ""
            if sample.name in stock.metric_map and filtered not in (
                sample.project_id,
                sample.resource_id,
            ):
                self.witness = Witness(str(sample.resource_id), sample.name, sample.timestamp)

    def as_sent(self) -> BatchReceipt:
        age = int(time.monotonic() - self.at)
        return BatchReceipt(self.run, self.number, self.readings, self.sinks, age)


class PipelineReporter:
    """One for each of the agent's processes."""

    def __init__(self, conf: Any, pipelines: Sequence[Any]) -> None:
        self._conf = conf
        self._started = int(time.time())
        self._configured = loaded_pipeline(conf)
        self._pipelines = pipelines
        findings = partial(pipeline_findings, conf)
        self._checks = NodeChecks(agents_file(conf, conf.pipeline_cfg_file), findings)
        self._receipts: deque[Receipt] = deque(maxlen=_MOST_RECEIPTS)
        self._interval: int = conf.tiered.sync_interval
        self._wake = threading.Event()
        threading.Thread(target=self._keep_reporting, daemon=True).start()

    def add(self, receipt: Receipt) -> None:
        self._receipts.append(receipt)
        # The service is to name a fault within three intervals.
        self._interval = max(1, min(self._interval, receipt.interval))
        self._wake.set()

    def _keep_reporting(self) -> None:
        client, failing = None, False
        unsent: list[Receipt] = []
        while True:
            self._wake.clear()
            while self._receipts and len(unsent) < MOST_ITEMS:
                unsent.append(self._receipts.popleft())
            try:
                client = client or service_client(self._conf)
                state, receipts = self._state(unsent), [asdict(each.as_sent()) for each in unsent]
                client.call({}, "report_batches", pipeline=asdict(state), receipts=receipts)
                failing, unsent = False, []
            except Exception as error:
                if not failing:
                    LOG.warning("The service did not take this agent's report: %s", error)
                failing = True
            if failing or len(self._receipts) < MOST_ITEMS:
                time.sleep(pause := min(self._interval / 4, _PAUSE))
                if not (failing or self._receipts):
                    self._wake.wait(self._interval - pause)

    def _state(self, receipts: Sequence[Receipt]) -> PipelineState:
        witnesses = [each.witness for each in receipts if each.witness]
        return PipelineState(
            host=self._conf.host,
            release=metadata.version("ceilometer-tiered"),
            started=self._started,
            interval=self._interval,
            workers=self._conf.notification.workers,
            publishers=tuple(self._publishers()),
            faults=self._checks.faults(),
            witness=witnesses[-1] if witnesses else None,
        )

    def _publishers(self) -> Iterator[PublisherState]:
        """Ceilometer only logs a publisher that fails to load, and leaves it out of its sink."""
        loaded = {each.sink.name: list(each.sink.publishers) for each in self._pipelines}
        for each in self._configured:
            # It makes no pipeline of a sink that no source feeds.
            if each.sink_name in loaded:
                url, candidates = each.sink().inner, loaded[each.sink_name]
                kind = _class_for(scheme_of(url))
                found = next((one for one in candidates if type(_stock(one)) is kind), None)
                if found:
                    candidates.remove(found)
                fault = getattr(getattr(found, "gnocchi", None), "fault", None)
                yield PublisherState(each.sink_name, _public(url), each.feeds, bool(found), fault)


def _stock(publisher: Any) -> Any:
    return getattr(publisher, "inner", publisher)


@cache
def _class_for(scheme: str) -> Any:
    found = metadata.entry_points(group="ceilometer.sample.publisher", name=scheme)
    with suppress(ImportError):
        return next((each.load() for each in found), None)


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
