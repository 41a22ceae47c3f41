"""What the service and its agents say to each other, and how it is signed."""

from ceilometer_tiered.delivery._bus import (
    DEFAULT_TOPIC,
    USAGE_TOPIC,
    agents_target,
    rpc_transport,
    service_target,
)
from ceilometer_tiered.delivery._envelope import (
    Lease,
    digest_of,
    new_signing_key,
    public_key_of,
    seal,
    write_content,
)
from ceilometer_tiered.delivery._lease_store import LeaseStore
from ceilometer_tiered.delivery._request import (
    SyncRequest,
    decode_request,
    pack_record,
    unpack_record,
)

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
    "pack_record",
    "public_key_of",
    "rpc_transport",
    "seal",
    "service_target",
    "unpack_record",
    "write_content",
]
