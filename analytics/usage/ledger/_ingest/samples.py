"""Ceilometer's samples, as its notifier publisher sends them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any

from analytics.usage._aggregate.readings import Reading, ReadingLabels, Span
from analytics.usage._exact import LARGEST, SECOND
from analytics.usage.ledger._ingest.charging import Charging
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError, flatten_metadata
from ceilometer_tiered.core.restore import NOTE_KEY, decode_note
from ceilometer_tiered.core.times import DAY

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
# Before this, a clock was never set.
_EARLIEST = 946_684_800
_LONGEST_ID = 2048
_LONGEST_LABEL = 255
# PostgreSQL stores neither.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class Unreadable(Exception):
    """Says what is wrong with a sample."""


def read_sample(sample: Any, charging: Charging, now: int) -> tuple[SeriesKey, Reading] | None:
    """A sample's series and reading, or None if it is not charged or tiered:// restored it."""
    if not isinstance(sample, dict):
        raise Unreadable("it is not a sample")
    metadata = sample.get("resource_metadata") or {}
    if not isinstance(metadata, dict):
        raise Unreadable("its resource_metadata is not a mapping")
    if metadata.get("tiered_restored"):
        return None
    series = SeriesKey(_id(sample, "resource_id"), _id(sample, "counter_name"))
    project_id, kind = label(sample.get("project_id")), _kind(sample)
    facts = Facts(
        series, project_id or None, flatten_metadata(metadata) if charging.metadata_keys else {}
    )
    if not (terms := charging.terms(facts, kind, label(sample.get("counter_unit")))):
        return None
    labels = ReadingLabels(
        terms.methods,
        terms.interval,
        kind,
        project_id,
        label(sample.get("user_id")),
        flavor_in(metadata),
        label(metadata.get("instance_host") or metadata.get("host")),
        bare=metadata.keys() <= {NOTE_KEY},
        evidence=terms.evidence,
    )
    time = _time(sample, now)
    skipped = _skipped(metadata[NOTE_KEY], time) if NOTE_KEY in metadata else ()
    return series, Reading(time, _value(sample), labels, skipped)


def flavor_in(metadata: dict[str, Any]) -> str:
    """The flavor's name. Pollsters, notifications and Gnocchi each have their own key for it."""
    flavor = metadata.get("flavor")
    named = flavor.get("name") if isinstance(flavor, dict) else metadata.get("flavor.name")
    return label(named or metadata.get("flavor_name") or metadata.get("instance_type"))


def _id(sample: dict[str, Any], key: str) -> str:
    text = sample.get(key)
    if not (isinstance(text, str) and 0 < len(text) <= _LONGEST_ID) or _UNSTORABLE.search(text):
        raise Unreadable(f"its {key} is missing, or is not plain text")
    return text


def label(value: object) -> str:
    """A value as text that any database stores. An odd name is no reason not to bill."""
    return "" if value is None else _storable(str(value))


@lru_cache(maxsize=1 << 16)
def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text[:_LONGEST_LABEL])


def _kind(sample: dict[str, Any]) -> Kind:
    try:
        return Kind(str(sample.get("counter_type")))
    except ValueError:
        raise Unreadable("its counter_type is not gauge, delta or cumulative") from None


def _value(sample: dict[str, Any]) -> float:
    value: Any = sample.get("counter_volume")
    if isinstance(value, str):
        # Meters made from notifications pass on whatever the payload held.
        with suppress(ValueError):
            value = int(value) if value.isdecimal() else float(value)
    if type(value) not in (int, float) or not abs(value) < LARGEST:
        raise Unreadable("its counter_volume is not a number of a usable size")
    number: float = value
    return number


def _time(sample: dict[str, Any], now: int) -> int:
    try:
        moment = datetime.fromisoformat(sample["timestamp"])
    except (KeyError, TypeError, ValueError):
        raise Unreadable("its timestamp is not a time") from None
    time = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND
    if not _EARLIEST <= time // SECOND <= now + DAY:
        raise Unreadable("its timestamp is before 2000, or over a day ahead")
    return time


def _skipped(encoded: object, time: int) -> tuple[Span, ...]:
    """The time since the sample before, less that around any tick that the agent lost."""
    try:
        note = decode_note(encoded)
        if not note.before:
            return ()
        first = note.before[0]
        since = round(first.time * SECOND)
    except (TieredError, OverflowError):
        return ()

    def at(tick: float) -> int:
        share = min(max((tick - first.tick) / (note.tick - first.tick), 0), 1)
        return since + round((time - since) * share)

    lost = [(at(low - 1), at(high + 1)) for low, high in note.gaps]
    cuts = sorted({since, time, *(cut for span in lost for cut in span)}) if since < time else []
    return tuple((a, b) for a, b in pairwise(cuts) if not any(x <= a < y for x, y in lost))
