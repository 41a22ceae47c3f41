"""What an agent sends with each sync."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ceilometer_tiered.core import Field

MOST_RECORDS = 64
# With their names, so many fit in one message of RabbitMQ 4.
MOST_OWNERS = 100_000

_FORMAT = 1
_LONGEST_NAME = 1024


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
