"""Ceilometer's samples and events, as its notifier publisher sends them."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from analytics.store.tables import hash_of
from analytics.usage.amounts import LARGEST, SECOND
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.metadata import (
    EVENT_KEYS,
    UNSTORABLE,
    events_in,
    flavor_in,
    label,
    parse_moment,
    picked,
    traits_of,
    with_names,
)
from analytics.usage.ledger.names import Named
from analytics.usage.resource_types import Meaning, ResourceType
from analytics.usage.rules.events import FREE, Event, EventKind, State
from analytics.usage.rules.readings import Pairs, Reading, ReadingLabels
from analytics.usage.rules.units import true_unit
from ceilometer_tiered.core import Kind, SeriesKey, owner_of
from ceilometer_tiered.core.times import DAY

# Before this, a clock was never set.
_EARLIEST = 946_684_800
_LONGEST_ID = 2048
_KINDS = {str(kind): kind for kind in Kind}
_ROUTINE = (EventKind.CHANGED, EventKind.BEGUN, EventKind.EXISTS)
_GONE = (State.DELETED, State.SHELVED, State.BINNED)
_TELLING = ("counter_type", "counter_unit", "project_id", "user_id", "project_name", "user_name")
_NAME = ("display_name",)
# The samples of one poll share their time.
_moment = lru_cache(maxsize=1 << 10)(parse_moment)

_Sample = dict[str, Any]


class Unreadable(Exception):
    """Says what is wrong with a sample."""


class Judged(NamedTuple):
    """All that a sample says, but for its time and its value."""

    # What that rests on, if it is kept for the series' next poll.
    given: tuple[object, ...]
    series: SeriesKey
    resource_type: ResourceType
    labels: ReadingLabels | None
    has_events: bool
    # The resource whose sizes its metadata has.
    owner: str


# Each series' last poll, by its resource and meter.
Polled = dict[tuple[object, object], Judged]


class SampleReader:
    """Gathers the readings, events and names that bear on usage, from messages in any order.

    Samples of `once_charged` meters are kept even if they are not charged now, to show that.
    `verify` raises Unreadable for a message that is not to be trusted. `names` are those known of
    ids in metadata, and `polled` is what earlier readers judged. Call `finish` after the last one.
    """

    def __init__(
        self,
        charging: Charging,
        now: int,
        once_charged: Container[str] = (),
        verify: Callable[[_Sample, int], None] | None = None,
        names: Mapping[Named, str] | None = None,
        polled: Polled | None = None,
    ) -> None:
        self.readings: dict[SeriesKey, list[Reading]] = defaultdict(list)
        self.events: dict[str, set[Event]] = defaultdict(set)
        self.names = dict(names or {})
        self._charging = charging
        self._types = charging.types
        self._now = now
        self._once_charged = once_charged
        self._verify = verify
        self._in_metadata = {
            each: [
                s for s in each.in_metadata if charging.names(s.meter) or s.meter in once_charged
            ]
            for each in self._types.all()
        }
        # One sample of each poll of a resource whose sizes are in its metadata.
        self._polls: dict[tuple[str, str], tuple[ResourceType, _Sample]] = {}
        self._polled = {} if polled is None else polled

    def read(self, sample: Any) -> None:
        if not isinstance(sample, dict):
            raise Unreadable("it is not a sample")
        if "traits" in sample and "event_type" in sample:
            self._read_event(sample)
            return
        metadata = sample.get("resource_metadata") or {}
        if not isinstance(metadata, dict):
            raise Unreadable("its resource_metadata is not a mapping")
        known = self._judged(sample, metadata)
        series, resource_type, labels, has_events, owner = known[1:]
        stamp = sample.get("timestamp")
        is_new_poll = owner and (owner, str(stamp)) not in self._polls
        if not (labels or has_events or is_new_poll):
            return
        time = self._time(stamp)
        events = self._events_of(resource_type, metadata, time) if has_events else None
        if events and labels is None:
            # What is not charged can still say that its resource is new, or gone.
            events = {event for event in events if event.state or event.kind not in _ROUTINE}
        if self._verify and (labels or events or is_new_poll):
            self._verify(sample, time)
        if labels:
            self._add(known, Reading(time, _value(sample, labels), labels), sample)
        if is_new_poll:
            self._polls[owner, str(stamp)] = resource_type, sample
        if events:
            self.events[series.resource_id] |= events

    def finish(self) -> None:
        """Add the sizes that polls have only in their metadata."""
        polled: dict[SeriesKey, set[int]] = {}
        for (resource_id, stamp), (resource_type, sample) in self._polls.items():
            time, metadata = self._time(stamp), sample["resource_metadata"]
            for meter, key, unit in self._in_metadata[resource_type]:
                series, size = SeriesKey(resource_id, meter), metadata.get(key)
                if series not in polled:
                    polled[series] = {each.time for each in self.readings.get(series, ())}
                if time in polled[series] or type(size) is not int or not 0 <= size < LARGEST:
                    continue
                own = {"resource_id": resource_id, "counter_name": meter, "counter_unit": unit}
                made = sample | own | {"counter_type": Kind.GAUGE}
                if (known := self._judged(made, metadata)).labels:
                    self._add(known, Reading(time, size, known.labels), made)
        self._polls.clear()

    def _judged(self, sample: _Sample, metadata: _Sample) -> Judged:
        """What a sample is. A poll is nearly always as its series' last was, but for its value."""
        resource_id, meter = sample.get("resource_id"), sample.get("counter_name")
        is_text = type(resource_id) is str and type(meter) is str
        if is_text and (last := self._polled.get((resource_id, meter))):
            keys = self._charging.telling_keys(last.resource_type)
            if last.given == (*map(sample.get, _TELLING), *map(metadata.get, keys)):
                return last
        series = SeriesKey(_id(resource_id, "resource_id"), _id(meter, "counter_name"))
        resource_type = self._types.of_meter(series.meter)[0]
        if "tiered_restored" in metadata:
            # An earlier release made it up, and a capture may still hold it.
            return Judged((), series, resource_type, None, False, "")
        state, owner = resource_type.state_in(metadata), ""
        if (sizes := self._in_metadata[resource_type]) and sizes[0].key in metadata:
            owner = _id(metadata.get("instance_id") or owner_of(series.resource_id), "instance_id")
        labels = self._labels(series, resource_type, sample, metadata, state)
        has_events = state in _GONE or not metadata.keys().isdisjoint(EVENT_KEYS)
        return Judged((), series, resource_type, labels, has_events, owner)

    def _add(self, known: Judged, reading: Reading, sample: _Sample) -> None:
        self.readings[known.series].append(reading)
        if known.given:
            return
        series, resource_type, labels = known.series, known.resource_type, reading.labels
        metadata = sample.get("resource_metadata") or {}
        self._note_names(series.resource_id, resource_type, sample, metadata)
        if resource_type.events_lack_id and labels.notified:
            own = series.resource_id
            mark = Event(reading.time, EventKind.SAMPLED, hash_of(own), name=own)
            self.events[_anonymous(resource_type, labels.project_id, reading.time)].add(mark)
        if labels.polled:
            keys = self._charging.telling_keys(resource_type)
            given = (*map(sample.get, _TELLING), *map(metadata.get, keys))
            self._polled[series] = known._replace(given=given)

    def _events_of(self, resource_type: ResourceType, metadata: _Sample, time: int) -> set[Event]:
        if name := label(metadata.get("event_type")):
            resource_type, work = self._types.of_event(name)
            return set(events_in(resource_type, metadata, time, name, work))
        return set(events_in(resource_type, metadata, time))

    def _read_event(self, event: _Sample) -> None:
        try:
            name, traits = label(event["event_type"]), traits_of(event)
        except (KeyError, IndexError, TypeError):
            raise Unreadable("its traits are not an event's") from None
        resource_type, work = self._types.of_event(name)
        resource_id = next(filter(None, map(traits.get, resource_type.id)), None)
        if not (resource_id or resource_type.events_lack_id):
            return
        time = self._time(event.get("generated"))
        if self._verify:
            self._verify(event, time)
        events = set(events_in(resource_type, traits, time, name, work))
        if not resource_id:
            self.events[_anonymous(resource_type, label(traits.get("project_id")), time)] |= events
            return
        self.events[_id(resource_id, "resource_id")] |= events
        if any(each.kind == EventKind.TRANSFERRED for each in events) and traits.get("project_id"):
            self._add_transfer(resource_id, resource_type, traits, time)

    def _add_transfer(
        self, resource_id: str, resource_type: ResourceType, traits: _Sample, time: int
    ) -> None:
        """Ceilometer makes no sample of a transfer, so each size gets one of its new owner."""
        metadata = traits | {"event_type": EventKind.TRANSFERRED}
        for meter, meaning in resource_type.meters:
            unit = resource_type.unit if meaning == Meaning.SIZE else "status"
            made = traits | {"counter_type": Kind.GAUGE, "counter_unit": unit}
            series, state = SeriesKey(resource_id, meter), resource_type.state_in(traits)
            if labels := self._labels(series, resource_type, made, metadata, state):
                self.readings[series].append(Reading(time, 0, labels._replace(is_transfer=True)))

    def _labels(
        self,
        series: SeriesKey,
        resource_type: ResourceType,
        sample: _Sample,
        metadata: _Sample,
        state: str,
    ) -> ReadingLabels | None:
        project_id, unit = label(sample.get("project_id")), label(sample.get("counter_unit"))
        if (kind := _KINDS.get(str(sample.get("counter_type")))) is None:
            raise Unreadable("its counter_type is not gauge, delta or cumulative")
        keys = metadata.keys()
        is_polled = "event_type" not in keys and not keys.isdisjoint(resource_type.polled_keys)
        is_notified = not is_polled and (
            "event_type" in keys or not keys.isdisjoint(resource_type.notified_keys)
        )
        matched, unnamed = (
            picked(metadata, self._charging.keys_of(resource_type), resource_type),
            "",
        )
        if resource_type.named and is_notified:
            matched, unnamed = self._resolved(matched, resource_type)
        verdict = self._charging.verdict(series, project_id, matched, kind, unit)
        methods, interval, while_running, by_state = verdict.terms
        if not interval and series.meter not in self._once_charged:
            return None
        if verdict.lacks_key and (is_notified or not metadata):
            return None
        if is_notified and resource_type.built_key and not state:
            state = _state_of_build(resource_type, metadata)
        grouped: Pairs = ()
        if verdict.grouped:
            grouped = picked(metadata, verdict.grouped, resource_type)
            grouped = with_names(grouped, resource_type, self.names) if is_notified else grouped
        return ReadingLabels(
            methods,
            interval,
            verdict.kind,
            project_id,
            label(sample.get("user_id")),
            flavor_in(metadata),
            label(metadata.get("instance_host") or metadata.get("host")),
            not metadata,
            evidence=verdict.evidence,
            unit=true_unit(series.meter, unit),
            metadata=grouped,
            matched=matched,
            notified=is_notified,
            running=verdict.running,
            while_running=while_running,
            meaning=verdict.meaning,
            on_hypervisor=resource_type.on_hypervisor,
            by_state=by_state,
            state=state,
            polled=is_polled,
            unnamed=unnamed,
        )

    def _resolved(self, matched: Pairs, resource_type: ResourceType) -> tuple[Pairs, str]:
        """A notification's metadata with names for its ids, and any id that has none yet."""
        known, unnamed = dict(matched), ""
        for key, id_key in resource_type.named.items():
            if (given := known.get(key)) and known.setdefault(id_key, given) == given:
                known[key] = self.names.get(Named(key, given), given)
                if known[key] == given and self._charging.asks_for(key):
                    unnamed = given
        return tuple(sorted(known.items())), unnamed

    def _note_names(
        self, resource_id: str, resource_type: ResourceType, sample: _Sample, metadata: _Sample
    ) -> None:
        for key, id_key in resource_type.named.items():
            if (name := metadata.get(key)) and (own := metadata.get(id_key)) and name != own:
                self.names[Named(key, label(own))] = label(name)
        for _, name in picked(metadata, _NAME, resource_type):
            self.names[Named("resource_id", resource_id)] = name
        for whose in ("project", "user"):
            if (name := sample.get(f"{whose}_name")) and (own := sample.get(f"{whose}_id")):
                self.names[Named(f"{whose}_id", label(own))] = label(name)

    def _time(self, stamp: Any) -> int:
        if (time := _moment(stamp) if isinstance(stamp, str) else None) is None:
            raise Unreadable("its timestamp is not a time")
        if not _EARLIEST <= time // SECOND <= self._now + DAY:
            raise Unreadable("its timestamp is before 2000, or over a day ahead")
        return time


def _anonymous(resource_type: ResourceType, project_id: str, time: int) -> str:
    """What an event with no id shares with the sample that its notification made."""
    return f"{resource_type.name} of {project_id} at {time}"


def _state_of_build(resource_type: ResourceType, metadata: _Sample) -> str:
    if metadata.get("deleted_at"):
        return "" if metadata.get(resource_type.built_key) else _unbuilt(metadata)
    return State.LIVE if metadata.get(resource_type.built_key) else _unbuilt(metadata)


def _unbuilt(metadata: _Sample) -> str:
    """Only metadata that is as full as Ceilometer's shows anything by lacking a key."""
    return State.BUILDING if "created_at" in metadata and "event_type" not in metadata else ""


def _id(text: Any, key: str) -> str:
    if not (isinstance(text, str) and 0 < len(text) <= _LONGEST_ID) or UNSTORABLE.search(text):
        raise Unreadable(f"its {key} is missing, or is not plain text")
    return text


def _value(sample: _Sample, labels: ReadingLabels) -> float:
    value: Any = sample.get("counter_volume")
    if isinstance(value, str):
        # Meters made from notifications pass on whatever the payload held.
        with suppress(ValueError):
            value = int(value) if value.isdecimal() else float(value)
    is_usable = type(value) in (int, float) and abs(value) < LARGEST
    # An image has no size before its upload.
    if labels.methods and not is_usable and not (value is None and labels.state in FREE):
        raise Unreadable("its counter_volume is not a number of a usable size")
    number: float = value if is_usable else 0
    if labels.methods and number < 0 and labels.kind == Kind.DELTA:
        raise Unreadable("it is a negative delta")
    return number
