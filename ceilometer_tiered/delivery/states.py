"""What polling and notification agents tell the service of themselves.

Nothing on the bus is signed, so each part has a limit, and is checked as it is read. A key that a
release does not know is ignored, and one that is missing takes its default.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from ceilometer_tiered.core import Field
from ceilometer_tiered.diagnostics import Finding, Severity

MOST_ITEMS = 1000

_T = TypeVar("_T")
_LONGEST_TEXT = 1024
_LARGEST = 2**53

MOST_RECORDS = 64
# With their names, so many fit in one message of RabbitMQ 4.
MOST_OWNERS = 100_000

_FORMAT = 1
_LONGEST_NAME = 1024


@dataclass(frozen=True)
class Feature:
    """Unless its `state` is "on", the `reason` says why."""

    state: str = "on"
    reason: str | None = None


@dataclass(frozen=True)
class Fault:
    """What a node's own checks have found."""

    what: str
    remedy: str


class NodeChecks:
    """Doctor's checks of one file. Once it passes, they are made again only when it changes."""

    def __init__(self, path: Path, find: Callable[[], Iterable[Finding]]) -> None:
        self._path, self._find = path, find
        self._passed: int | None = None

    def faults(self) -> tuple[Fault, ...]:
        version = self._path.stat().st_mtime_ns if self._path.exists() else 0
        if version == self._passed:
            return ()
        found = [each for each in self._find() if each.severity is not Severity.NOTE]
        self._passed = None if found else version
        return tuple(Fault(each.what, each.remedy) for each in found[:MOST_ITEMS])


@dataclass(frozen=True)
class Counts:
    """Totals of one run of a polling agent."""

    ticks: int = 0
    # Stock's readings: those that were taken, and those that were skipped.
    readings: int = 0
    skipped: int = 0
    fast_readings: int = 0
    # What went on the bus. `batched` of stock's readings were in the batches.
    batches: int = 0
    batched: int = 0
    messages: int = 0
    bytes: int = 0
    stock_messages: int = 0
    stock_bytes: int = 0
    # Of the control group.
    spikes: int = 0
    spikes_by_tiers: int = 0
    spikes_by_stock: int = 0
    # Of stock's samples in shadow mode, those that would have been read, changed and wrong.
    shadow_samples: int = 0
    shadow_reads: int = 0
    shadow_stored: int = 0
    shadow_wrong: int = 0
    # The same of the agent's sums of each meter.
    shadow_sums: int = 0
    shadow_wrong_sums: int = 0


@dataclass(frozen=True)
class PollerState:
    """A polling agent. `started` is by its node's clock."""

    host: str
    release: str
    run: str
    started: int
    tick: int
    counts: Counts = Counts()
    # The default interval of each meter.
    intervals: Mapping[str, int] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    batches: Feature = Feature()
    watch: Feature = Feature()
    fast: Feature = Feature()
    watched_series: int = 0
    unwatched_meters: tuple[str, ...] = ()
    # What the node itself has decided, which outranks the service.
    exports: bool = False
    skips_polls: bool = False
    forced_shadow: bool = False
    suspended: bool = False
    # Why it refused the service's last answer.
    refusal: str | None = None
    faults: tuple[Fault, ...] = ()

    @property
    def interval(self) -> int:
        """The shortest default interval."""
        return max(1, min(self.intervals.values(), default=self.tick))

    @property
    def uses_bus(self) -> bool:
        return self.batches.state != "off"


@dataclass(frozen=True)
class PublisherState:
    """A publisher of a sink. `url` has no address or password."""

    sink: str
    url: str
    feeds: tuple[tuple[str, ...], ...] = ()
    loaded: bool = True
    fault: str | None = None


@dataclass(frozen=True)
class Witness:
    resource_id: str
    meter: str
    timestamp: str


@dataclass(frozen=True)
class PipelineState:
    """A notification agent, which reports at least every `interval` seconds.

    `witness` is a reading that Gnocchi has just taken, for the service to ask it for.
    """

    host: str
    release: str
    started: int
    interval: int
    workers: int = 1
    publishers: tuple[PublisherState, ...] = ()
    faults: tuple[Fault, ...] = ()
    witness: Witness | None = None


@dataclass(frozen=True)
class Share:
    """How many of a batch's readings a publisher was offered, and took."""

    offered: int
    taken: int


@dataclass(frozen=True)
class BatchReceipt:
    """Of a batch that a notification agent published `age` seconds ago."""

    run: str
    number: int
    readings: int
    sinks: Mapping[str, Share] = field(default_factory=dict)
    age: int = 0


def decode(kind: type[_T], value: object) -> _T:
    """One of these classes, or a tuple of them, from what `asdict` made of it."""
    decoded: _T = _reader_of(cast(Any, kind))(Field(value, strict=False))
    return decoded


@cache
def _reader_of(kind: Any) -> Callable[[Field], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        read = _reader_of(arguments[0])
        return lambda value: read(value) if value else None
    if origin is tuple:
        read = _reader_of(arguments[0])
        return lambda value: tuple(map(read, _bounded(value).items()))
    if origin is Mapping:
        read = _reader_of(arguments[1])
        return lambda value: {_short(key): read(each) for key, each in _bounded(value).entries()}
    if is_dataclass(kind) and isinstance(kind, type):
        parts = [
            (
                each.name,
                _reader_of(cast(Any, each.type)),
                each.default is each.default_factory is MISSING,
            )
            for each in fields(kind)
        ]
        return lambda value: kind(
            **{name: read(part) for name, read, needed in parts if (part := value[name]) or needed}
        )
    if kind is str:
        return lambda value: _short(value.text("") if value else value.text())
    return Field.boolean if kind is bool else lambda value: value.integer(0, _LARGEST)


def _bounded(value: Field) -> Field:
    if isinstance(items := value.value, list | tuple | dict) and len(items) > MOST_ITEMS:
        value.fail(f"a part of it has over {MOST_ITEMS:,} entries", "Send fewer")
    return Field(list(items), value.location, False) if isinstance(items, tuple) else value


def _short(text: str) -> str:
    text = str(text)[:_LONGEST_TEXT]
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


@dataclass(frozen=True)
class SyncRequest:
    """`digest` and `plan` are what the agent holds, and `records` are packed poll records.

    `names` are those of the owners that have one. `state` is an encoded `PollerState`, which is
    read apart, so that an agent with a bad one still gets its plan.
    """

    agent: str
    nonce: str = "-"
    digest: str | None = None
    plan: int | None = None
    owners: tuple[str, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    records: tuple[str, ...] = ()
    state: object = None

    def encode(self) -> dict[str, object]:
        lists = {"owners": list(self.owners), "records": list(self.records)}
        return {"format": _FORMAT} | vars(self) | lists


def decode_request(value: object) -> SyncRequest:
    request = Field(value, strict=False)
    request.require_format(_FORMAT)
    for name, most in (("records", MOST_RECORDS), ("owners", MOST_OWNERS), ("names", MOST_OWNERS)):
        if isinstance(items := request[name].value, list | dict) and len(items) > most:
            request[name].fail(f"it has over {most:,} {name}", "Send fewer")
    return SyncRequest(
        agent=_name(request["agent"]),
        nonce=_name(request["nonce"]),
        digest=request["digest"].text() if request["digest"] else None,
        plan=request["plan"].integer(1, 2**31 - 1) if request["plan"] else None,
        owners=tuple(owner.text() for owner in request["owners"].items()),
        names={owner: name.text("") for owner, name in request["names"].entries()},
        records=tuple(record.text() for record in request["records"].items()),
        state=request["state"].value,
    )


def _name(value: Field) -> str:
    if len(name := value.text()) > _LONGEST_NAME or not name.isprintable():
        value.fail(f"a name must be up to {_LONGEST_NAME} printable characters", "Check the host's")
    return name
