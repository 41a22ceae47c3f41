"""What a sparse sample carries so that stock's points can be restored from it."""

from ceilometer_tiered.core.restore._heartbeat import (
    HEARTBEAT_KEY,
    HEARTBEAT_METER,
    CarriedSample,
    Heartbeat,
    decode_heartbeat,
)
from ceilometer_tiered.core.restore._heartbeat_log import HeartbeatLog
from ceilometer_tiered.core.restore._note import (
    NOTE_KEY,
    Gap,
    Note,
    Point,
    RestoreBuffer,
    decode_note,
    grid_points,
)
from ceilometer_tiered.core.restore._poll_record import PollRecord, decode_record, encode_record
from ceilometer_tiered.core.restore._sink import SCHEME, Sink, format_sink, parse_sink

__all__ = [
    "HEARTBEAT_KEY",
    "HEARTBEAT_METER",
    "NOTE_KEY",
    "SCHEME",
    "CarriedSample",
    "Gap",
    "Heartbeat",
    "HeartbeatLog",
    "Note",
    "Point",
    "PollRecord",
    "RestoreBuffer",
    "Sink",
    "decode_heartbeat",
    "decode_note",
    "decode_record",
    "encode_record",
    "format_sink",
    "grid_points",
    "parse_sink",
]
