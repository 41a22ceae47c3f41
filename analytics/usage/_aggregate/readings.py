"""A sample as the ledger holds it."""

import json
import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ceilometer_tiered.core import Kind

Span = tuple[int, int]


class ChargeMethod(NamedTuple):
    """One way in which a series is charged. The factor is a fraction, as text."""

    calculation: str
    unit: str = ""
    factor: str = "1"


class RowLabels(NamedTuple):
    """What tells a series' rows for one period apart."""

    project_id: str
    user_id: str
    flavor: str
    estimated: bool
    method: ChargeMethod


class ReadingLabels(NamedTuple):
    """What a run of readings shares. It is fixed on arrival, so no later edit alters the past."""

    methods: tuple[ChargeMethod, ...]
    # The seconds within which the next reading is due.
    interval: int
    kind: str = Kind.GAUGE
    project_id: str = ""
    user_id: str = ""
    flavor: str = ""
    host: str = ""
    # It came with no metadata, as the sample that closes a series does.
    bare: bool = False
    estimated: bool = False
    evidence: bool = False
    # Where the closed months ended when it was folded. It was late for any before that.
    closed_until: int = 0

    def line(self, method: ChargeMethod) -> RowLabels:
        return RowLabels(self.project_id, self.user_id, self.flavor, self.estimated, method)


class Reading(NamedTuple):
    """A sample's time and value. In `skipped`, the agent left polls out before it on purpose."""

    time: int
    value: float
    labels: ReadingLabels
    skipped: tuple[Span, ...] = ()


def identity(reading: Reading) -> tuple[Any, ...]:
    """The key that orders readings, and is equal for duplicates.

    Not the message id, since a notification that is handled twice makes samples with new ids.
    """
    time, value, labels, _ = reading
    if labels.estimated:
        return time, True
    return time, False, labels.host, value, labels.project_id, labels.user_id, labels.flavor


def distinct(readings: Iterable[Reading]) -> list[Reading]:
    """The readings in order, with only the first of any duplicates."""
    found: dict[tuple[Any, ...], Reading] = {}
    for reading in readings:
        found.setdefault(identity(reading), reading)
    return [found[key] for key in sorted(found)]


def decode_labels(fields: Sequence[Any]) -> ReadingLabels:
    return ReadingLabels(tuple(ChargeMethod(*method) for method in fields[0]), *fields[1:])


def encode_readings(readings: Sequence[Reading]) -> list[Any]:
    times, values, label_sets, skipped = zip(*readings, strict=True)
    numbers: dict[ReadingLabels, int] = {}
    chosen = [numbers.setdefault(labels, len(numbers)) for labels in label_sets]
    return [list(numbers), chosen, [b - a for a, b in pairwise((0, *times))], values, skipped]


def decode_readings(encoded: Sequence[Any]) -> list[Reading]:
    label_sets, chosen, waits, values, skipped = encoded
    known = [decode_labels(fields) for fields in label_sets]
    spans = [tuple(map(tuple, each)) if each else () for each in skipped]
    return list(map(Reading, accumulate(waits), values, map(known.__getitem__, chosen), spans))


def pack(document: object) -> bytes:
    return zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 1)


def unpack(packed: bytes) -> Any:
    return json.loads(zlib.decompress(packed))
