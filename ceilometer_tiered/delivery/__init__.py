"""What the service and its agents say to each other, and how it is signed."""

from ceilometer_tiered.delivery._bus import (
    DEFAULT_TOPIC,
    USAGE_TOPIC,
    agents_target,
    rpc_transport,
    service_client,
    service_target,
)
from ceilometer_tiered.delivery._envelope import Lease, digest_of, seal, write_content
from ceilometer_tiered.delivery._keys import (
    new_signing_key,
    parse_public_key,
    public_key_of,
    rotation,
)
from ceilometer_tiered.delivery._lease_store import LeaseStore
from ceilometer_tiered.delivery._readings import SeenSeries, TrueReading, decode_seen
from ceilometer_tiered.delivery._request import (
    SyncRequest,
    decode_request,
    pack_record,
    unpack_record,
    unpack_records,
)
from ceilometer_tiered.delivery._running import (
    RunningPipeline,
    RunningPoller,
    RunningPublisher,
    decode_pipeline,
    decode_poller,
)

__all__ = [
    "DEFAULT_TOPIC",
    "USAGE_TOPIC",
    "Lease",
    "LeaseStore",
    "RunningPipeline",
    "RunningPoller",
    "RunningPublisher",
    "SeenSeries",
    "SyncRequest",
    "TrueReading",
    "agents_target",
    "decode_pipeline",
    "decode_poller",
    "decode_request",
    "decode_seen",
    "digest_of",
    "new_signing_key",
    "pack_record",
    "parse_public_key",
    "public_key_of",
    "rotation",
    "rpc_transport",
    "seal",
    "service_client",
    "service_target",
    "unpack_record",
    "unpack_records",
    "write_content",
]
