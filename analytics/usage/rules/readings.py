"""A sample as the ledger holds it."""

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, groupby, pairwise, starmap
from operator import attrgetter
from typing import Any, NamedTuple

from ceilometer_tiered.core import Kind

Span = tuple[int, int]
Pairs = tuple[tuple[str, str], ...]


class ChargeMethod(NamedTuple):
    """One way in which a series is charged. The factor is a fraction, as text."""

    calculation: str
    unit: str = ""
    factor: str = "1"


# The methods for each state that a profile names, and under "" those for any other.
ByState = tuple[tuple[str, tuple[ChargeMethod, ...]], ...]


class RowLabels(NamedTuple):
    """What tells a series' rows for one period apart."""

    project_id: str
    user_id: str
    flavor: str
    estimated: bool
    method: ChargeMethod
    metadata: Pairs = ()


class ChargeTerms(NamedTuple):
    """How the profiles charge a reading. With no methods, they do not."""

    methods: tuple[ChargeMethod, ...]
    interval: int
    # It is charged only while its instance runs.
    while_running: bool = False
    # For a size whose profiles ask for states. `methods` then has those of every state.
    by_state: ByState = ()


class Revision(NamedTuple):
    """The terms that hold from a month on, and any other metadata that then splits rows."""

    month: int
    terms: ChargeTerms
    # The number of the rework that made it. Release 0.2.0 recorded none.
    correction: int = 0
    metadata: Pairs | None = None


class ReadingLabels(NamedTuple):
    """What a run of readings shares. They are stored by position, so a new field goes last."""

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
    unit: str = ""
    # The metadata that splits rows, and that by which the profiles can judge it again.
    metadata: Pairs = ()
    matched: Pairs = ()
    # It was made from a notification, and not polled.
    notified: bool = False
    running: bool = False
    while_running: bool = False
    # Where the closed months ended when it was voided. It still counts in those.
    voided: int | None = None
    # Of those that hold in a month, the last counts.
    revised: tuple[Revision, ...] = ()
    # The next two are from the table of resource types, so that an edit leaves the past alone.
    meaning: str = ""
    on_hypervisor: bool = False
    by_state: ByState = ()
    state: str = ""
    # If it is neither this nor `notified`, it was polled unless an event has its time.
    polled: bool = False
    # An event made it, to tell of a new owner. It has no value of its own.
    is_transfer: bool = False
    # An id in its metadata whose name was not known when it was judged.
    unnamed: str = ""
    # Where the closed months ended when it was voided and when that was undone, each time.
    unvoided: tuple[Span, ...] = ()

    def line(self, method: ChargeMethod) -> RowLabels:
        return RowLabels(
            self.project_id, self.user_id, self.flavor, self.estimated, method, self.metadata
        )


class Reading(NamedTuple):
    """A sample's time and value. Only readings that release 0.2.0 stored have `skipped`.

    Its agent left polls out in those spans on purpose.
    """

    time: int
    value: float
    labels: ReadingLabels
    skipped: tuple[Span, ...] = ()


_labels = attrgetter("labels")


def identity(reading: Reading) -> tuple[Any, ...]:
    """The key that orders readings, and is equal for duplicates.

    Not the message id, since a notification that is handled twice makes samples with new ids.
    """
    time, value, labels, _ = reading
    if labels.estimated:
        return time, True
    return (
        time,
        False,
        labels.is_transfer,
        labels.host,
        value,
        labels.project_id,
        labels.user_id,
        labels.flavor,
    )


def distinct(readings: Iterable[Reading]) -> list[Reading]:
    """The readings in order, with only the first of any duplicates."""
    found: dict[tuple[Any, ...], Reading] = {}
    for reading in readings:
        found.setdefault(identity(reading), reading)
    return [found[key] for key in sorted(found)]


def relabelled(
    readings: Iterable[Reading], change: Callable[[ReadingLabels], ReadingLabels]
) -> list[Reading]:
    changed = cache(change)
    return [
        Reading(time, value, new, skipped)
        for old, run in groupby(readings, _labels)
        for new in [changed(old)]
        for time, value, _, skipped in run
    ]


def label_sets_of(readings: Iterable[Reading]) -> set[ReadingLabels]:
    # Labels are slow to hash, and come in long runs.
    return {labels for labels, _ in groupby(readings, _labels)}


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if type(value) is list else value


# Many series share their labels, so these are stored as text, which is written and parsed once.
@lru_cache(maxsize=1 << 16)
def _encode_labels(labels: ReadingLabels) -> str:
    return json.dumps(labels, separators=(",", ":"))


@lru_cache(maxsize=1 << 16)
def _decode_labels(text: str) -> ReadingLabels:
    def methods(each: Iterable[Any]) -> tuple[ChargeMethod, ...]:
        return tuple(starmap(ChargeMethod, each))

    def by_state(states: Iterable[Any]) -> ByState:
        return tuple((state, methods(each)) for state, each in states)

    def revision(month: int, given: Sequence[Any], *rest: Any) -> Revision:
        terms = ChargeTerms(methods(given[0]), *given[1:])
        return Revision(month, terms._replace(by_state=by_state(terms.by_state)), *rest)

    fields = _as_tuples(json.loads(text))
    labels = ReadingLabels(methods(fields[0]), *fields[1:])
    revised = tuple(starmap(revision, labels.revised))
    return labels._replace(revised=revised, by_state=by_state(labels.by_state))


def encode_readings(readings: Sequence[Reading]) -> list[Any]:
    times, values, label_sets, skipped = zip(*readings, strict=True)
    numbers: dict[ReadingLabels, int] = {}
    runs = ((numbers.setdefault(labels, len(numbers)), run) for labels, run in groupby(label_sets))
    chosen = [number for number, run in runs for _ in run]
    waits = [b - a for a, b in pairwise((0, *times))]
    return [list(map(_encode_labels, numbers)), chosen, waits, values, skipped]


def decode_readings(encoded: Sequence[Any]) -> list[Reading]:
    label_sets, chosen, waits, values, skipped = encoded
    # Release 0.1.0 stored each set as a list.
    known = [_decode_labels(each if type(each) is str else json.dumps(each)) for each in label_sets]
    spans = [tuple(map(tuple, each)) if each else () for each in skipped]
    return list(map(Reading, accumulate(waits), values, map(known.__getitem__, chosen), spans))


def pack(document: object) -> bytes:
    return zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 1)


def unpack(packed: bytes) -> Any:
    return json.loads(zlib.decompress(packed))
