"""Times as whole seconds since the epoch, and their written forms."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from zoneinfo import ZoneInfo, available_timezones

from ceilometer_tiered.core.errors import TieredError

__all__ = [
    "DAY",
    "HOUR",
    "MINUTE",
    "WEEK",
    "as_timestamp",
    "format_duration",
    "format_time",
    "parse_time",
    "parse_zone",
]

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_YEAR_10000 = 253_402_300_800
# ZoneInfo turns a name into a path and an import, so an odd one can fail in many ways.
_ZONE_NAME = re.compile(r"[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*){0,3}", re.ASCII)


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text: str) -> int:
    """Read an ISO 8601 time. Without a zone it is UTC, as everywhere in Ceilometer."""
    with suppress(ValueError):
        # Python 3.10 does not know the Z.
        moment = datetime.fromisoformat(re.sub("Z$", "+00:00", text.strip()))
        seconds = int(
            moment.replace(microsecond=0, tzinfo=moment.tzinfo or timezone.utc).timestamp()
        )
        if 0 <= seconds < _YEAR_10000:
            return seconds
    raise TieredError(f"{text!r} is not a time", "Write it like 2024-01-22T00:00:00Z")


def parse_zone(name: str) -> ZoneInfo:
    if _ZONE_NAME.fullmatch(name):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name)
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
    raise TieredError(
        f"{name!r} is not a time zone", "Use an IANA name such as UTC or Europe/Amsterdam"
    )


def format_duration(seconds: float) -> str:
    for size, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= size and (seconds % size == 0 or seconds >= 3 * size):
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:g} s"


def as_timestamp(seconds: float) -> str:
    """In UTC with no zone, as on every polled sample."""
    return datetime.fromtimestamp(seconds, timezone.utc).replace(tzinfo=None).isoformat()
