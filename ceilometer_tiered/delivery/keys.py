"""Signing keys. When one is rotated, the old key signs the new, so that no node is touched."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ceilometer_tiered.core import Field, TieredError

# A lease is a JSON object, so neither signature can pass for the other.
_SUCCESSOR = "successor "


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
