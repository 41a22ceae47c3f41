"""Addresses and packing on oslo.messaging. Nodes call the service, and it casts `changed`."""

import base64
import json
import zlib
from typing import Any

import oslo_messaging
from oslo_config import cfg

from ceilometer_tiered.core import Field, TieredError

DEFAULT_TOPIC = "ceilometer-tiered"
USAGE_TOPIC = "ceilometer-tiered-usage"
_EXCHANGE = "ceilometer"
_VERSION = "1.0"
_CALL_TIMEOUT = 30


def service_target(topic: str, server: str | None = None) -> oslo_messaging.Target:
    return oslo_messaging.Target(_EXCHANGE, topic, version=_VERSION, server=server)


def agents_target(topic: str, server: str | None = None) -> oslo_messaging.Target:
    return oslo_messaging.Target(_EXCHANGE, f"{topic}.agents", version=_VERSION, server=server)


def rpc_transport(conf: cfg.ConfigOpts, url: str | None = None) -> Any:
    """With reply and fanout queues of its own.

    `use_queue_manager` names them after the host and the program. Every polling agent is the same
    program, so two on one host would take each other's replies.
    """
    parsed = oslo_messaging.TransportURL.parse(conf, url)
    if parsed.transport in ("rabbit", "kombu"):
        parsed.query["use_queue_manager"] = "false"
    return oslo_messaging.get_rpc_transport(conf, parsed)


def service_client(conf: cfg.ConfigOpts, timeout: float = _CALL_TIMEOUT) -> Any:
    """A node's client of the service."""
    transport = rpc_transport(conf, conf.tiered.transport_url)
    target = service_target(conf.tiered.topic)
    return oslo_messaging.get_rpc_client(transport, target, timeout=timeout, retry=0)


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
