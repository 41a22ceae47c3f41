"""The service's signed answer to an agent, and the keys that sign it.

The content, a slice of the plan with its overrides, seldom changes. The lease names the content by
its digest and is signed afresh at every sync, which is how the plan is renewed.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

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
from ceilometer_tiered.delivery.bus import pack, unpack

# RabbitMQ 4 takes messages of up to 16 MiB.
LARGEST_CONTENT = 12 << 20

_FORMAT = 1
_LARGEST_UNPACKED = 1 << 30

# A lease is a JSON object, so neither signature can pass for the other.
_SUCCESSOR = "successor "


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


def new_signing_key() -> str:
    return base64.b64encode(Ed25519PrivateKey.generate().private_bytes_raw()).decode()


def public_key_of(signing_key: str) -> str:
    return base64.b64encode(_private(signing_key).public_key().public_bytes_raw()).decode()


def parse_public_key(text: str) -> str:
    try:
        Ed25519PublicKey.from_public_bytes(base64.b64decode(text, validate=True))
    except ValueError:
        raise TieredError(
            f"{text[:60]!r} is not a service's key", "Give the one that 'tierctl status' shows"
        ) from None
    return text


def sign(text: str, signing_key: str) -> str:
    return base64.b64encode(_private(signing_key).sign(text.encode())).decode()


def is_signed(text: str, signature: str, public_key: str) -> bool:
    with suppress(InvalidSignature, ValueError):
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
        key.verify(base64.b64decode(signature), text.encode())
        return True
    return False


def rotation(old_signing_key: str, new_signing_key: str) -> Mapping[str, str]:
    new = public_key_of(new_signing_key)
    signature = sign(_SUCCESSOR + new, old_signing_key)
    return {"old": public_key_of(old_signing_key), "new": new, "signature": signature}


def rotated(public_keys: Sequence[str], rotations: Iterable[Field]) -> list[str]:
    """The keys, each replaced by the last successor that these rotations give it."""
    keys = list(public_keys)
    for each in rotations:
        old, new = each["old"].text(), each["new"].text()
        if old in keys and is_signed(_SUCCESSOR + new, each["signature"].text(), old):
            keys = [new if key == old else key for key in keys]
    return keys


def _private(signing_key: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(base64.b64decode(signing_key))
