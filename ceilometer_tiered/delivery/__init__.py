"""What the service and its agents say to each other, and how it is signed."""

from ceilometer_tiered.delivery.bus import (
    DEFAULT_TOPIC,
    USAGE_TOPIC,
    agents_target,
    rpc_transport,
    service_client,
    service_target,
)
from ceilometer_tiered.delivery.envelope import Lease, digest_of, seal, write_content
from ceilometer_tiered.delivery.keys import (
    new_signing_key,
    parse_public_key,
    public_key_of,
    rotation,
)
from ceilometer_tiered.delivery.lease_store import LeaseStore
from ceilometer_tiered.delivery.request import SyncRequest, decode_request

__all__ = [
    "DEFAULT_TOPIC",
    "USAGE_TOPIC",
    "Lease",
    "LeaseStore",
    "SyncRequest",
    "agents_target",
    "decode_request",
    "digest_of",
    "new_signing_key",
    "parse_public_key",
    "public_key_of",
    "rotation",
    "rpc_transport",
    "seal",
    "service_client",
    "service_target",
    "write_content",
]
