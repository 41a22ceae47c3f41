"""The service's signed answer to an agent.

The content, a slice of the plan with its overrides, seldom changes. The lease names the content by
its digest and is signed afresh at every sync, which is how the plan is renewed.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.plan import (
    EffectivePlan,
    Override,
    decode_override,
    decode_plan,
    decode_rule_set,
    encode_override,
    encode_rule_set,
)
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.delivery.keys import is_signed, rotated, sign
from ceilometer_tiered.delivery.packing import pack, unpack

# RabbitMQ 4 takes messages of up to 16 MiB.
LARGEST_CONTENT = 12 << 20

_FORMAT = 1
_LARGEST_UNPACKED = 1 << 30


@dataclass(frozen=True)
class Lease:
    """The nonce is the agent's own, so that an old answer cannot be played to it again."""

    agent: str
    nonce: str
    digest: str
    expires: int
    plan: int | None


def digest_of(content: str) -> str:
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()


def write_content(
    plan: Mapping[str, Any] | None,
    overrides: Sequence[Override],
    unplanned: RuleSet | None = None,
    shadow: bool = False,
) -> str:
    """`unplanned` are the rules for series that the plan lacks.

    It is packed, so that a large plan fits in a message. An agent of release 0.2.0, which would
    thin its samples by any plan, finds none in it.
    """
    content = {
        "plan": plan,
        "overrides": list(map(encode_override, overrides)),
        "unplanned": unplanned and encode_rule_set(unplanned),
        "shadow": shadow,
    }
    packed = pack(content)
    if len(packed) > LARGEST_CONTENT and plan and plan["series"]:
        # The others get the general tier, which skips nothing.
        fewer = plan["series"][: len(plan["series"]) * LARGEST_CONTENT // len(packed) * 9 // 10]
        return write_content({**plan, "series": fewer}, overrides, unplanned, shadow)
    return json.dumps({"packed": packed})


def read_content(content: str) -> EffectivePlan:
    document = Field(json.loads(content), strict=False)
    # A service of 0.2.0 packs nothing, and its plans aggregate followers unasked.
    shadow = True
    if document["packed"]:
        document = unpack(document["packed"].text(), _LARGEST_UNPACKED)
        shadow = document["shadow"].boolean()
    return EffectivePlan(
        decode_plan(document["plan"]) if document["plan"] else None,
        tuple(map(decode_override, document["overrides"].items())),
        decode_rule_set(document["unplanned"]) if document["unplanned"] else None,
        shadow,
    )


def seal(
    lease: Lease, content: str | None, signing_key: str, rotations: Sequence[object] = ()
) -> dict[str, object]:
    """The content is left out for an agent that has it already."""
    text = json.dumps(asdict(lease))
    envelope = {"format": _FORMAT, "lease": text, "signature": sign(text, signing_key)}
    return envelope | {"content": content} | ({"rotations": list(rotations)} if rotations else {})


def trusted_keys(envelope: Field, public_keys: Sequence[str]) -> list[str]:
    return rotated(public_keys, envelope["rotations"].items())


def open_lease(envelope: Field, public_keys: Sequence[str]) -> Lease:
    envelope.require_format(_FORMAT)
    text, signature = envelope["lease"].text(), envelope["signature"].text()
    if not any(is_signed(text, signature, key) for key in trusted_keys(envelope, public_keys)):
        raise TieredError(
            "its signature matches no key in [tiered] service_keys",
            "Set that option to the key that 'tierctl status' shows",
        )
    lease = Field(json.loads(text), strict=False)
    return Lease(
        lease["agent"].text(),
        lease["nonce"].text(),
        lease["digest"].text(),
        lease["expires"].integer(0),
        lease["plan"].integer(1) if lease["plan"] else None,
    )
