"""What an agent sends with each sync."""

import base64
import json
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from ceilometer_tiered.core import Field, SeriesKey, TieredError
from ceilometer_tiered.core.restore import PollRecord, decode_record, encode_record

_FORMAT = 1
_LONGEST_NAME = 1024
_MOST_RECORDS = 64
_LARGEST_RECORD = 32 << 20
# Past a small size, a real record is far from packing this well.
_SMALL_RECORD = 1 << 20
_MOST_EXPANSION = 200


@dataclass(frozen=True)
class SyncRequest:
    """`digest` and `plan` are what the agent holds, and `records` are packed poll records.

    `running` is an encoded `RunningPoller`, and `seen` encoded `SeenSeries`. Release 0.1.0 sends
    neither.
    """

    agent: str
    nonce: str = "-"
    digest: str | None = None
    plan: int | None = None
    owners: tuple[str, ...] = ()
    drifting: tuple[SeriesKey, ...] = ()
    report: Mapping[str, object] = field(default_factory=dict)
    records: tuple[str, ...] = ()
    running: object = None
    seen: object = None

    def encode(self) -> dict[str, object]:
        return {
            "format": _FORMAT,
            "agent": self.agent,
            "nonce": self.nonce,
            "digest": self.digest,
            "plan": self.plan,
            "owners": list(self.owners),
            "drifting": [key._asdict() for key in self.drifting],
            "report": dict(self.report),
            "records": list(self.records),
            "running": self.running,
            "seen": self.seen,
        }


def decode_request(value: object) -> SyncRequest:
    request = Field(value, strict=False)
    request.require_format(_FORMAT)
    if len(request["records"].items()) > _MOST_RECORDS:
        request["records"].fail(f"it has over {_MOST_RECORDS} poll records", "Send fewer at a time")
    return SyncRequest(
        agent=_name(request["agent"]),
        nonce=_name(request["nonce"]),
        digest=request["digest"].text() if request["digest"] else None,
        plan=request["plan"].integer(1, 2**31 - 1) if request["plan"] else None,
        owners=tuple(owner.text() for owner in request["owners"].items()),
        drifting=tuple(
            SeriesKey(each["resource_id"].text(), each["meter"].text())
            for each in request["drifting"].items()
        ),
        report={key: each.value for key, each in request["report"].entries()},
        records=tuple(record.text() for record in request["records"].items()),
        running=request["running"].value,
        seen=request["seen"].value,
    )


def _name(value: Field) -> str:
    if len(name := value.text()) > _LONGEST_NAME or not name.isprintable():
        value.fail(f"a name must be up to {_LONGEST_NAME} printable characters", "Check the host's")
    return name


def pack_record(record: PollRecord) -> str:
    return base64.b64encode(zlib.compress(json.dumps(encode_record(record)).encode())).decode()


def unpack_record(packed: str) -> PollRecord:
    return decode_record(_document_in(packed))


def unpack_records(
    stored: Iterable[str], resources: Container[str] | None = None
) -> Iterator[PollRecord]:
    """The records that can be read, whole or with the series of these resources only.

    An agent that watches mostly says the same each hour, and such records share their `polled`.
    """
    said: object = {}
    polled: Mapping[SeriesKey, int] = {}
    for packed in stored:
        # An earlier release stored records that are past today's limits.
        with suppress(TieredError):
            document = _document_in(packed)
            if document["polled"].value == said:
                yield PollRecord(decode_record(document, ()).times, polled)
            else:
                record = decode_record(document, resources)
                said, polled = document["polled"].value, record.polled
                yield record


def _document_in(packed: str) -> Field:
    limit = min(max(_MOST_EXPANSION * len(packed), _SMALL_RECORD), _LARGEST_RECORD)
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(packed, validate=True), limit + 1)
        if len(data) > limit:
            raise ValueError(f"it unpacks to more than {limit} bytes")
        return Field(json.loads(data), strict=False)
    except (ValueError, RecursionError, zlib.error) as error:
        raise TieredError(f"a poll record is damaged: {error}", "Check what sent it") from None
