"""What the publisher tells the driver through Gnocchi's API, which carries only measures."""

from datetime import datetime, timedelta
from enum import IntFlag
from typing import NamedTuple

# Followed by the heartbeat's number in hexadecimal. A measure is a tick's time, and as its value
# the time since which that agent has been running. Its marker's keep-alive is the tick's length,
# and the flag FIRST says that Gnocchi refused some of the readings that came with it.
HEARTBEAT_METRIC = "tiered.heartbeat."
# Beside it, the control group's true readings, their tolerances, and how many samples were sent
# of them. Followed by METER@RESOURCE.
CONTROL_METRIC = "control."
TOLERANCE_METRIC = "tolerance."
SENT_METRIC = "sent."

# A query that starts at this time is a probe. The add-on answers with one point at this time,
# whose value is the last whole tick before the query's stop, or 0. Stock has no such point.
PROBE_TIME = "1970-01-01T00:00:01.234567"
# The value in place of a tick, if a metricd without the add-on took one within the last hour.
METRICD_IS_STOCK = -1

# A query whose start has one of these fractions of a second asks for something else.
# The stored points, and the first and last of each run of buckets without a gap:
STORED_POINTS = ".000000001"
# The start of each such run of a sparse metric, with its length, which is negative for a counter:
UNBROKEN_RUNS = ".000000002"
# One point, with the bytes that the range takes in all of the metric's aggregates and its journal:
BYTES_AT_REST = ".000000003"
# The measures of a metric that has a journal, stored and filled, before any aggregation:
RAW_MEASURES = ".000000004"

_FLAG_BITS, _KEEP_ALIVE_BITS, _TIME_BITS = 4, 17, 31
LONGEST_KEEP_ALIVE = (1 << _KEEP_ALIVE_BITS) - 1
MARKER_TIME_WRAP = 1 << _TIME_BITS
# In nanoseconds, and in February 1970.
END_OF_MARKERS = 1 << (_FLAG_BITS + _KEEP_ALIVE_BITS + _TIME_BITS)

_EPOCH = datetime.fromisoformat("1970-01-01")


class Flag(IntFlag):
    COUNTER = 1
    # Nothing is known to lead up to this reading.
    FIRST = 2
    # Nothing may be filled after this reading.
    LAST = 4
    # Taken between stock's ticks: filling goes by it, and no answer shows it.
    HIDDEN = 8


class Marker(NamedTuple):
    """A second measure, posted with a reading, that says the reading's series is watched.

    Its value is the heartbeat's number, and its timestamp holds the rest. That falls in early
    1970, so a Gnocchi without the add-on drops it as too old.
    """

    milliseconds: int
    keep_alive: int
    flags: int

    def timestamp(self) -> str:
        packed = (self.milliseconds % MARKER_TIME_WRAP) << _KEEP_ALIVE_BITS | self.keep_alive
        seconds, nanoseconds = divmod(packed << _FLAG_BITS | self.flags, 10**9)
        return f"{(_EPOCH + timedelta(seconds=seconds)).isoformat()}.{nanoseconds:09d}"


def unpack_marker(nanoseconds: int) -> Marker:
    """The marker with this timestamp. Its time is known only modulo MARKER_TIME_WRAP."""
    rest, flags = divmod(nanoseconds, 1 << _FLAG_BITS)
    return Marker(*divmod(rest, 1 << _KEEP_ALIVE_BITS), flags)
