"""The service's signed answer to an agent.

The content, a slice of the plan with its overrides, seldom changes. The lease names the content by
its digest and is signed afresh at every sync, which is how the plan is renewed.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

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

_FORMAT = 1


@dataclass(frozen=True)
class Lease:
    """The nonce is the agent's own, so that an old answer cannot be played to it again."""

    agent: str
    nonce: str
    digest: str
    expires: int
    plan: int | None


def new_signing_key() -> str:
    return base64.b64encode(Ed25519PrivateKey.generate().private_bytes_raw()).decode()


def public_key_of(signing_key: str) -> str:
    return base64.b64encode(_private(signing_key).public_key().public_bytes_raw()).decode()


def digest_of(content: str) -> str:
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()


def write_content(
    plan: Mapping[str, object] | None,
    overrides: Iterable[Override],
    unplanned: RuleSet | None = None,
) -> str:
    """`unplanned` lets agents that have opted in save with no plan, under these rules."""
    content: dict[str, object] = {"plan": plan, "overrides": list(map(encode_override, overrides))}
    if unplanned:
        content["unplanned"] = encode_rule_set(unplanned)
    return json.dumps(content)


def read_content(content: str) -> EffectivePlan:
    document = Field(json.loads(content), strict=False)
    return EffectivePlan(
        decode_plan(document["plan"]) if document["plan"] else None,
        tuple(map(decode_override, document["overrides"].items())),
        decode_rule_set(document["unplanned"]) if document["unplanned"] else None,
    )


def seal(lease: Lease, content: str | None, signing_key: str) -> dict[str, object]:
    """The content is left out for an agent that has it already."""
    text = json.dumps(asdict(lease))
    signature = base64.b64encode(_private(signing_key).sign(text.encode())).decode()
    return {"format": _FORMAT, "lease": text, "signature": signature, "content": content}


def open_lease(envelope: Field, public_keys: Sequence[str]) -> Lease:
    envelope.require_format(_FORMAT)
    text, signature = envelope["lease"].text(), envelope["signature"].text()
    if not any(_is_signed(text, signature, key) for key in public_keys):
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


def _private(signing_key: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(base64.b64decode(signing_key))


def _is_signed(text: str, signature: str, public_key: str) -> bool:
    with suppress(InvalidSignature, ValueError):
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
        key.verify(base64.b64decode(signature), text.encode())
        return True
    return False
