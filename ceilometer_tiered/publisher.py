"""The tiered:// publisher, which gives another publisher the grid that stock would have."""

import copy
import uuid
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import SplitResult

from ceilometer import publisher
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered.core import Kind, TieredError, is_reading
from ceilometer_tiered.core.restore import NOTE_KEY, Point, decode_note, grid_points, parse_sink
from ceilometer_tiered.core.times import as_timestamp

__all__ = ["TieredPublisher"]

_LOG = log.getLogger(__name__)


class TieredPublisher(publisher.ConfigPublisherBase):
    """Keeps no state, because threads share it and workers compete for messages."""

    def __init__(self, conf: cfg.ConfigOpts, parsed_url: SplitResult) -> None:
        super().__init__(conf, parsed_url)
        self._sink = parse_sink(parsed_url.geturl())
        self._inner = publisher.get_publisher(conf, self._sink.inner, "ceilometer.sample.publisher")

    def publish_samples(self, samples: Iterable[Any]) -> None:
        expanded = [each for sample in samples for each in self._expand(sample)]
        if expanded:
            self._inner.publish_samples(expanded)

    def publish_events(self, events: Iterable[Any]) -> None:
        self._inner.publish_events(events)

    def _expand(self, sample: Any) -> list[Any]:
        if NOTE_KEY not in sample.resource_metadata or not is_reading(sample.volume):
            return [sample]
        try:
            return list(self._restore(sample))
        except (TieredError, ValueError, OverflowError, OSError) as error:
            _LOG.warning("Publishing %s without restoring, as its note is bad: %s", sample, error)
            return [sample]

    def _restore(self, sample: Any) -> Iterator[Any]:
        # The sink's other publishers get the same object, so it must stay as it is.
        bare = copy.copy(sample)
        bare.resource_metadata = dict(sample.resource_metadata)
        note = decode_note(bare.resource_metadata.pop(NOTE_KEY))
        kind, restoring = Kind(sample.type), self._sink.restores(sample.name)
        if kind is Kind.DELTA and not restoring:
            yield bare
            return
        points = grid_points(note, kind, sample.get_iso_timestamp().timestamp(), sample.volume)
        fast = self._sink.fast and not note.on_grid and kind is not Kind.DELTA
        if not restoring:
            points = [] if fast else points[-1:]
        for point in points:
            if point.tick == note.tick:
                bare.volume = point.value
                yield bare
            else:
                yield _restored(bare, point)
        if fast:
            yield bare


def _restored(sample: Any, point: Point) -> Any:
    restored = copy.copy(sample)
    restored.volume = point.value
    restored.timestamp = as_timestamp(point.time)
    restored.id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{sample.id}/{point.tick}"))
    restored.resource_metadata = sample.resource_metadata | {"tiered_restored": True}
    return restored
