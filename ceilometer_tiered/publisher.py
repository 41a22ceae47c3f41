"""The tiered:// publisher, which gives another publisher the grid that stock would have."""

import copy
import uuid
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import SplitResult

from ceilometer import publisher
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered._add_on import add_on_client
from ceilometer_tiered._pipeline_report import report_publisher
from ceilometer_tiered.core import Kind, TieredError, is_reading
from ceilometer_tiered.core.restore import (
    HEARTBEAT_KEY,
    HEARTBEAT_METER,
    NOTE_KEY,
    CarriedSample,
    Point,
    decode_heartbeat,
    decode_note,
    grid_points,
    parse_sink,
)
from ceilometer_tiered.core.times import as_timestamp
from gnocchi_tiered import Flag

__all__ = ["TieredPublisher"]

_LOG = log.getLogger(__name__)


class TieredPublisher(publisher.ConfigPublisherBase):
    """Keeps nothing of a series, because threads share it and workers compete for messages."""

    def __init__(self, conf: cfg.ConfigOpts, parsed_url: SplitResult) -> None:
        super().__init__(conf, parsed_url)
        self._sink = parse_sink(parsed_url.geturl())
        self._inner = publisher.get_publisher(conf, self._sink.inner, "ceilometer.sample.publisher")
        self._add_on = add_on_client(conf, self._sink, self._inner) if self._sink.fill else None
        report_publisher(conf, self._sink, self._inner, self._add_on)

    def publish_samples(self, samples: Iterable[Any]) -> None:
        expanded, heartbeats = [], []
        for sample in samples:
            if sample.name == HEARTBEAT_METER:
                heartbeats.append(sample)
            else:
                expanded += self._expand(sample)
        if expanded:
            self._inner.publish_samples(expanded)
        for sample in heartbeats:
            self._post_heartbeat(sample)

    def publish_events(self, events: Iterable[Any]) -> None:
        self._inner.publish_events(events)

    def _expand(self, sample: Any) -> list[Any]:
        if NOTE_KEY not in sample.resource_metadata or not is_reading(sample.volume):
            return [sample]
        try:
            carried = self._carried(sample)
            return list(self._for_add_on(sample, carried) if carried else self._restore(sample))
        except (TieredError, TypeError, ValueError, OverflowError, OSError) as error:
            _LOG.warning("Publishing %s without restoring, as its note is bad: %s", sample, error)
            return [sample]

    def _post_heartbeat(self, sample: Any) -> None:
        try:
            if self._add_on:
                self._add_on.post(decode_heartbeat(sample.resource_metadata.get(HEARTBEAT_KEY)))
        except Exception as error:
            _LOG.error("A tick of %s is lost; the next makes up: %s", sample.resource_id, error)

    def _carried(self, sample: Any) -> CarriedSample | None:
        note = sample.resource_metadata[NOTE_KEY]
        if self._add_on and isinstance(note, dict) and HEARTBEAT_KEY in note:
            return CarriedSample(*map(int, note[HEARTBEAT_KEY]))
        return None

    def _for_add_on(self, sample: Any, carried: CarriedSample) -> Iterator[Any]:
        """What the stock publisher still needs of a sample whose reading is in a heartbeat."""
        fills = self._add_on and self._add_on.fills(carried.heartbeat)
        if fills and not carried.describes:
            return
        sample = copy.copy(sample)
        # The heartbeat's time, or Gnocchi would have the reading twice.
        sample.timestamp = as_timestamp(carried.time / 1000)
        # What leads up to a first sample was not watched.
        if not fills or carried.flags & Flag.FIRST:
            yield from self._restore(sample)
        else:
            yield _bare(sample)

    def _restore(self, sample: Any) -> Iterator[Any]:
        bare, note = _bare(sample), decode_note(sample.resource_metadata[NOTE_KEY])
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


def _bare(sample: Any) -> Any:
    """A copy without the note. The sink's other publishers get the same object."""
    bare = copy.copy(sample)
    bare.resource_metadata = dict(sample.resource_metadata)
    del bare.resource_metadata[NOTE_KEY]
    return bare


def _restored(sample: Any, point: Point) -> Any:
    restored = copy.copy(sample)
    restored.volume = point.value
    restored.timestamp = as_timestamp(point.time)
    restored.id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{sample.id}/{point.tick}"))
    restored.resource_metadata = sample.resource_metadata | {"tiered_restored": True}
    return restored
