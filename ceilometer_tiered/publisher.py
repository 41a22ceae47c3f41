"""The tiered:// publisher, which takes a batch whole on behalf of another publisher."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import SplitResult

from ceilometer import publisher
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered.config.pipeline import scheme_of
from ceilometer_tiered.sink import parse_sink

LOG = log.getLogger(__name__)

# Stock's default [polling] batch_size, which is what publishers and their servers are used to.
_SAMPLES_A_CALL = 50


class TieredPublisher(publisher.ConfigPublisherBase):
    def __init__(self, conf: cfg.ConfigOpts, parsed_url: SplitResult) -> None:
        super().__init__(conf, parsed_url)
        self.sink = parse_sink(parsed_url.geturl())
        self.inner = publisher.get_publisher(conf, self.sink.inner, "ceilometer.sample.publisher")
        self.gnocchi = None
        if scheme_of(self.sink.inner) == "gnocchi":
            # A site without Gnocchi need not have its client.
            from ceilometer_tiered.gnocchi import GnocchiPublisher

            self.gnocchi = GnocchiPublisher(conf, self.inner)

    @property
    def holds_fast(self) -> bool:
        return self.sink.fast or bool(self.gnocchi and self.gnocchi.has_add_on)

    def publish_samples(self, samples: Sequence[Any]) -> int:
        """Return how many were taken."""
        if self.gnocchi:
            return self.gnocchi.publish_samples(list(samples))
        return publish_in_parts(self.inner, samples)

    def publish_fast(self, samples: Sequence[Any]) -> int:
        if self.gnocchi and self.gnocchi.has_add_on:
            return self.gnocchi.publish_fast(list(samples))
        return self.publish_samples(samples)

    def publish_events(self, events: Sequence[Any]) -> None:
        (self.gnocchi or self.inner).publish_events(events)


def publish_in_parts(stock: Any, samples: Sequence[Any]) -> int:
    """Return how many were taken. As under stock, a call that fails costs only its own samples."""
    taken = 0
    for start in range(0, len(samples), _SAMPLES_A_CALL):
        part = list(samples[start : start + _SAMPLES_A_CALL])
        try:
            stock.publish_samples(part)
            taken += len(part)
        except Exception:
            LOG.exception("Continuing after an error from publisher %s.", stock)
    return taken
