"""Ceilometer's samples and events, as its notifier publisher sends them."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from analytics.usage.amounts import LARGEST, SECOND
from analytics.usage.ledger.charging import Charging
from analytics.usage.ledger.notifications import (
    EVENT_KEYS,
    events_in,
    parse_moment,
    resource_of,
    traits_of,
)
from analytics.usage.rules.events import Event, EventKind
from analytics.usage.rules.periods import true_kind
from analytics.usage.rules.readings import Pairs, Reading, ReadingLabels
from analytics.usage.rules.units import true_unit
from ceilometer_tiered.core import Kind, SeriesKey, flatten_metadata
from ceilometer_tiered.core.times import DAY

# Before this, a clock was never set.
_EARLIEST = 946_684_800
_LONGEST_ID = 2048
_LONGEST_LABEL = 255
# PostgreSQL stores neither.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_KINDS = {str(kind): kind for kind in Kind}
_ROUTINE = (EventKind.CHANGED, EventKind.EXISTS)
# Gnocchi's names for these, which CloudKitty rates by, and where pollsters have them.
_NESTED = {"flavor_id": "flavor.id", "server_group": "user_metadata.server_group"}
_GONE = ("deleted", "shelved", "shelved_offloaded")
# The samples of one poll share their time.
_moment = lru_cache(maxsize=1 << 10)(parse_moment)


class Unreadable(Exception):
    """Says what is wrong with a sample."""


class SampleReader:
    """Gathers the readings and events that bear on usage, from samples and events in any order.

    Samples of `once_charged` meters are kept even if they are not charged now, to show that.
    `verify` raises Unreadable for a message that is not to be trusted.
    """

    def __init__(
        self,
        charging: Charging,
        now: int,
        once_charged: Container[str] = (),
        verify: Callable[[dict[str, Any], int], None] | None = None,
    ) -> None:
        self.readings: dict[SeriesKey, list[Reading]] = defaultdict(list)
        self.events: dict[str, set[Event]] = defaultdict(set)
        self._charging = charging
        self._now = now
        self._once_charged = once_charged
        self._verify = verify

    def read(self, sample: Any) -> None:
        if not isinstance(sample, dict):
            raise Unreadable("it is not a sample")
        if "traits" in sample and "event_type" in sample:
            self._read_event(sample)
            return
        metadata = sample.get("resource_metadata") or {}
        if not isinstance(metadata, dict):
            raise Unreadable("its resource_metadata is not a mapping")
        if metadata.get("tiered_restored"):
            return
        resource_id = _id(sample.get("resource_id"), "resource_id")
        series = SeriesKey(resource_id, _id(sample.get("counter_name"), "counter_name"))
        labels = self._labels(series, sample, metadata)
        has_events = (
            not metadata.keys().isdisjoint(EVENT_KEYS)
            or str(metadata.get("state")).lower() in _GONE
            or str(metadata.get("status")).lower() in _GONE
        )
        # What is not charged can still say that its resource is new, or gone.
        if labels is None and not has_events:
            return
        time = self._time(sample.get("timestamp"))
        events = set(events_in(metadata, time)) if has_events else set()
        if labels is None:
            events = {event for event in events if event.state or event.kind not in _ROUTINE}
        if self._verify and (labels or events):
            self._verify(sample, time)
        if labels:
            self.readings[series].append(Reading(time, _value(sample, labels), labels))
        if events:
            self.events[resource_id] |= events

    def _read_event(self, event: dict[str, Any]) -> None:
        try:
            event_type, traits = str(event["event_type"]), traits_of(event)
        except (KeyError, IndexError, TypeError):
            raise Unreadable("its traits are not an event's") from None
        if resource_id := resource_of(event_type, traits):
            time = self._time(event.get("generated"))
            if self._verify:
                self._verify(event, time)
            facts = traits | {"event_type": event_type}
            self.events[_id(resource_id, "resource_id")].update(events_in(facts, time))

    def _labels(
        self, series: SeriesKey, sample: dict[str, Any], metadata: dict[str, Any]
    ) -> ReadingLabels | None:
        project_id, unit = label(sample.get("project_id")), label(sample.get("counter_unit"))
        if (kind := _KINDS.get(str(sample.get("counter_type")))) is None:
            raise Unreadable("its counter_type is not gauge, delta or cumulative")
        matched = picked(metadata, self._charging.metadata_keys)
        verdict = self._charging.verdict(series, project_id, matched, kind, unit)
        methods, interval, while_running = verdict.terms
        if not interval and series.meter not in self._once_charged:
            return None
        is_bare = not metadata
        is_notified = "event_type" in metadata or (
            "launched_at" in metadata and "instance_host" not in metadata
        )
        if verdict.lacks_key and (is_bare or is_notified):
            return None
        return ReadingLabels(
            methods,
            interval,
            true_kind(series.meter, kind),
            project_id,
            label(sample.get("user_id")),
            flavor_in(metadata),
            label(metadata.get("instance_host") or metadata.get("host")),
            is_bare,
            evidence=verdict.evidence,
            unit=true_unit(series.meter, unit),
            metadata=picked(metadata, verdict.grouped) if verdict.grouped else (),
            matched=matched,
            notified=is_notified,
            running=verdict.running,
            while_running=while_running,
        )

    def _time(self, stamp: Any) -> int:
        if (time := _moment(stamp) if isinstance(stamp, str) else None) is None:
            raise Unreadable("its timestamp is not a time")
        if not _EARLIEST <= time // SECOND <= self._now + DAY:
            raise Unreadable("its timestamp is before 2000, or over a day ahead")
        return time


def picked(metadata: dict[str, Any], keys: Iterable[str]) -> Pairs:
    """The values of these keys, in which dots join nested ones."""
    found = []
    for key in keys:
        value = metadata.get(key)
        if value is None and "." in (path := _NESTED.get(key, key)):
            outer = path.partition(".")[0]
            value = metadata.get(path) or flatten_metadata({outer: metadata.get(outer)}).get(path)
        if value is not None:
            found.append((key, label(str(value).lower() if type(value) is bool else value)))
    return tuple(found)


def flavor_in(metadata: dict[str, Any]) -> str:
    """The flavor's name. Pollsters, notifications and Gnocchi each have their own key for it."""
    flavor = metadata.get("flavor")
    named = flavor.get("name") if isinstance(flavor, dict) else metadata.get("flavor.name")
    return label(named or metadata.get("flavor_name") or metadata.get("instance_type"))


def _id(text: Any, key: str) -> str:
    if not (isinstance(text, str) and 0 < len(text) <= _LONGEST_ID) or _UNSTORABLE.search(text):
        raise Unreadable(f"its {key} is missing, or is not plain text")
    return text


def label(value: object) -> str:
    """A value as text that any database stores. An odd name is no reason not to bill."""
    return "" if value is None else _storable(str(value))


@lru_cache(maxsize=1 << 16)
def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text[:_LONGEST_LABEL])


def _value(sample: dict[str, Any], labels: ReadingLabels) -> float:
    value: Any = sample.get("counter_volume")
    if isinstance(value, str):
        # Meters made from notifications pass on whatever the payload held.
        with suppress(ValueError):
            value = int(value) if value.isdecimal() else float(value)
    is_usable = type(value) in (int, float) and abs(value) < LARGEST
    if labels.methods and not is_usable:
        raise Unreadable("its counter_volume is not a number of a usable size")
    number: float = value if is_usable else 0
    if labels.methods and number < 0 and labels.kind == Kind.DELTA:
        raise Unreadable("it is a negative delta")
    return number
