"""JSON that is compressed, to go on the bus as text."""

import base64
import json
import zlib

from ceilometer_tiered.core import Field, TieredError


def pack(document: object) -> str:
    text = json.dumps(document, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpack(packed: str, most_bytes: int) -> Field:
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(packed), most_bytes + 1)
        if len(data) > most_bytes:
            raise ValueError(f"it unpacks to over {most_bytes >> 20} MiB")
        return Field(json.loads(data), strict=False)
    except (ValueError, RecursionError, zlib.error) as error:
        raise TieredError(f"it cannot be unpacked: {error}", "Check what sent it") from None
