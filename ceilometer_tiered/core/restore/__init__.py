"""What a sparse sample carries so that stock's points can be restored from it."""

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
    "NOTE_KEY",
    "SCHEME",
    "Gap",
    "Note",
    "Point",
    "PollRecord",
    "RestoreBuffer",
    "Sink",
    "decode_note",
    "decode_record",
    "encode_record",
    "format_sink",
    "grid_points",
    "parse_sink",
]
