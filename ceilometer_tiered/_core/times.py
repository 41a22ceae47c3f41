"""Times as whole seconds since the epoch, and their written forms."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from ceilometer_tiered._core.errors import TieredError

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text: str) -> int:
    """Read an ISO 8601 time. Without a zone it is UTC, as everywhere in Ceilometer."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise TieredError(f"{text!r} is not a time", "Write it like 2024-01-22T00:00:00Z") from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise TieredError(
            f"{name!r} is not a time zone", "Use an IANA name such as UTC or Europe/Amsterdam"
        ) from None


def format_duration(seconds: float) -> str:
    for size, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= size and (seconds % size == 0 or seconds >= 3 * size):
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:g} s"
